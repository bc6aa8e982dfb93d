"""The default method: a search for the tree of greatest posterior probability.

Given that a probe reaches a node, its children may lose it independently or in any joint way. The
law of a probe is then a product over nodes, so a move changes only a few factors. `search` climbs
from an average-linkage tree, and allows for bursts and for receivers that come and go.
"""

from obliq.tomo.assessment import assess_best
from obliq.tomo.problem import Problem
from obliq.tomo.receptions import Receptions, Selection
from obliq.tomo.result import Result
from obliq.tomo.search.climb import search
from obliq.tomo.tree import Tree


def solve(problem: Problem) -> Result:
    """The likeliest tree, with its links."""
    return assess_best(problem, search(problem.placed), "likelihood")


def find_tree(receptions: Receptions) -> Tree:
    """The likeliest tree alone, over all the receivers."""
    return search(Selection.whole(receptions)).run.tree()
