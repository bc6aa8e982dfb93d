"""Algorithm 1 of arXiv 1811.11339: the most probable grouping of the residues.

Cut the small circle at a residue, and let group i be the i-th residue after the cut in every
modulus. The cut with the least weighted spread within groups gives the most probable grouping, if
some point of the circle is clear of every number's noise (the paper's Theorem 1).
"""

from obliq.common.checks import generator
from obliq.crt.assessment import assess
from obliq.crt.kernels.grouping import group_by_cut
from obliq.crt.problem import Problem
from obliq.crt.robust.result import VotedSolution
from obliq.crt.robust.scaled import scale
from obliq.crt.robust.subsets import choose_subsets
from obliq.crt.robust.voting import Elected, Tally, elect


def solve(
    problem: Problem,
    *,
    subset_size: int | None = None,
    subsets: int | None = None,
    disjoint: bool = False,
    correct: bool = True,
    tally: Tally = "window",
) -> VotedSolution:
    """Group and unfold the residues in subsets of the moduli, and let the subsets vote.

    Parameters
    ----------
    subset_size
        Moduli in a subset. By default two, or as many more as it takes to cover the span. With
        all of them there is one subset, and no vote.
    subsets
        How many subsets to draw at random. By default all that cover the span vote.
    disjoint
        Use only subsets that share no modulus, as the paper's Lemma 4 does.
    correct
        Repair wrong members of a group, where a subset has two or more moduli to spare.
    tally
        ``"window"`` pools estimates within a common factor of one another. ``"quotient"`` is the
        paper's count, which splits the votes of a number near a multiple of the factor.
    """
    elected = find(problem, subset_size, subsets, disjoint, correct, tally)
    return assess(
        problem, elected.values, VotedSolution, votes=elected.votes, voters=elected.voters
    )


def find(
    problem: Problem,
    subset_size: int | None = None,
    subsets: int | None = None,
    disjoint: bool = False,
    correct: bool = True,
    tally: Tally = "window",
) -> Elected:
    """The values of `solve`, without the cost of judging them."""
    scaled = scale(problem)
    chosen = choose_subsets(scaled, subset_size, subsets, disjoint, generator(problem.seed))
    shifts = group_by_cut(scaled.residues % 1, scaled.weights, chosen)
    return elect(scaled, chosen, shifts, correct=correct, tally=tally)
