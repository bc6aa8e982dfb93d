"""How sure each clade is, and whether the data contradict a given tree."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from obliq.common.checks import Floats
from obliq.tomo.newick import to_newick
from obliq.tomo.result import Verdict
from obliq.tomo.search.branches import Branch
from obliq.tomo.search.judge import Judge
from obliq.tomo.search.neighbourhoods import around_link
from obliq.tomo.tree import Tree

#: The support that a clade needs before it may contradict the caller.
_CONTRADICTS = 0.99


def clade_support(judge: Judge, branches: Sequence[Branch]) -> Floats:
    """For each of `branches`, its posterior probability against all the moves that undo it."""
    rivals: dict[Branch, list[float]] = defaultdict(list)
    for node in judge.run.top.forks():
        for child in node.children:
            for batch, place in enumerate(around_link(node, child)):
                # The first move dissolves the clade, and is the same in every batch.
                rivals[child] += judge.gains(place)[2 if batch else 1 :].tolist()
        for place in judge.flattenings(node):
            for fork in place.forks[:-1]:
                rivals[fork].append(judge.gains(place)[1])
    return np.exp([-np.logaddexp.reduce([0.0, *rivals[node]]) for node in branches])


def confront(tree: Tree, best: Tree, support: Floats) -> tuple[Floats, Verdict]:
    """Set `tree` against the `best` one over the same receivers, whose clades have `support`.

    Returns for each node of `tree` the greatest support of a clade that rules it out, and the
    verdict.
    """
    ours, theirs = _members(tree), _members(best)
    common = set(ours) & set(theirs)
    own = [node for node, members in enumerate(ours) if members not in common]
    against, missing = np.zeros(len(ours)), []
    for node, members in enumerate(theirs):
        if members not in common:
            crossed = [k for k in own if ours[k] & members not in (0, ours[k], members)]
            against[crossed] = np.maximum(against[crossed], support[node])
            if support[node] >= _CONTRADICTS:
                missing.append(best.below[node])
    refuted = tuple(tree.below[node] for node in np.flatnonzero(against >= _CONTRADICTS))
    return against, Verdict(
        contradicted=bool(missing), missing=tuple(missing), refuted=refuted, newick=to_newick(best)
    )


def _members(tree: Tree) -> list[int]:
    """The receivers below each node, as bits."""
    members = [1 << leaf for leaf in range(len(tree.names))]
    for children in tree.children[len(tree.names) :]:
        members.append(sum(members[child] for child in children))
    return members
