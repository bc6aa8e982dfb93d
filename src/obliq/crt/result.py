"""What `decode` returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from obliq.common.checks import Floats, Ints
from obliq.common.summary import Summary
from obliq.crt.problem import Problem

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

#: `Solution.confidence` is about an interval of this many standard errors either side.
CONFIDENCE_STDS = 4.0
#: A value with less confidence than this is named among the doubts.
DOUBTFUL = 0.9
#: A rival that is this probable, relative to the answer, makes the answer ambiguous.
AMBIGUOUS_ODDS = 0.1
#: Rivals are listed down to these odds, and up to this many.
LISTED_ODDS = 0.01
MAX_ALTERNATIVES = 10

RIVAL_DOUBT = (
    "Another set of values fits about as well or better; a further modulus or a narrower span "
    "would settle it."
)


@dataclass(frozen=True, kw_only=True)
class Solution:
    """The numbers behind some residues, and how far to trust them.

    Attributes
    ----------
    values
        Ascending. They are integers if the problem was solved exactly.
    std
        Each value's standard error, given the right fold.
    confidence
        For each value, the probability that a true number lies within 4 `std` of it.
    ambiguous
        Whether a rival set of values is at least a tenth as probable as `values`.
    alternatives
        The most probable rival sets, best first.
    alternative_odds
        The probability of each rival set, relative to that of `values`.
    assignment
        Per modulus, for each residue in the order given, the index of its value, or -1.
    moduli, span
        The problem's, with the default span filled in.
    sigma, miss, false_alarms
        The noise per modulus and the two rates, as given or as inferred.
    doubts
        Reasons not to trust the answer.
    """

    values: NDArray[Any]
    std: Floats
    confidence: Floats
    ambiguous: bool
    alternatives: tuple[NDArray[Any], ...]
    alternative_odds: tuple[float, ...]
    assignment: tuple[Ints, ...]
    moduli: NDArray[Any]
    span: tuple[float, float]
    sigma: Floats
    miss: float
    false_alarms: float
    doubts: tuple[str, ...] = ()
    problem: Problem = field(repr=False)

    def summary(self) -> Summary:
        """The answer in words."""
        from obliq.crt.summaries import summarize

        return summarize(self)

    def draw(self, figure: Figure) -> None:
        """Fill `figure` with the likelihood along the span and the assignment of the residues."""
        from obliq.crt.plots import draw_solution

        draw_solution(self, figure)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Plot the likelihood along the span, with the values and their rivals."""
        from obliq.common.figures import axes_or_new
        from obliq.crt.plots import plot_likelihood

        ax = axes_or_new(ax)
        plot_likelihood(self, ax)
        return ax

    def _repr_html_(self) -> str:
        from obliq.common.page import notebook_view

        return notebook_view(self)
