"""What `design` returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from obliq.common.checks import Floats
from obliq.common.summary import Summary
from obliq.crt.planning.goal import Goal

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True, kw_only=True)
class PaperBounds:
    """What arXiv 1811.11339 says of moduli with a common factor.

    Attributes
    ----------
    factor
        The moduli's greatest common factor.
    error_span
        The deterministic method needs each number's errors within this of one another.
    covers_span
        Whether the span is short enough for that condition to settle the numbers.
    equation_3, equation_4
        The chance that the condition holds, and an upper bound on that chance.
    voters, voter_success
        How many disjoint subsets of the moduli cover the span, and the simulated chance that
        Algorithm 1 finds a number from one of them.
    lemma_4, majority
        The lemma's lower bound on the chance that most subsets find a number, and the simulated
        chance. The lemma takes the subsets to be independent, which holds for one number only.
    """

    factor: float
    error_span: float
    covers_span: bool
    equation_3: float | None = None
    equation_4: float | None = None
    voters: int | None = None
    voter_success: float | None = None
    lemma_4: float | None = None
    majority: float | None = None


@dataclass(frozen=True, kw_only=True)
class Design:
    """What a set of moduli can do. A figure that is not known is None.

    Attributes
    ----------
    moduli
        Ascending; `sigma` and `noise_limit` have a value for each.
    span, count, sigma, tolerance
        What was asked for, with the default span filled in.
    period
        The moduli's least common multiple, or infinity.
    unambiguous_span
        Within a span this long, no two sets of `count` numbers have the same residues. It is the
        period for one number, and a proven lower bound for more.
    margin
        Errors below this, in every residue, cannot move one number to a wrong fold.
    noise_limit
        The noise at which the formula falls to 99% of the numbers found.
    std
        The standard error of a value in the right fold.
    success
        The share of numbers that `decode` is expected to find: `predicted`, unless that lies
        outside `interval`, and then `simulated`.
    predicted
        That share by formula, from the chances of wrong folds and of traded residues.
    simulated, interval, trials
        That share on `trials` simulated problems, and its 95% confidence interval.
    paper
        The paper's own bounds, if the moduli have a common factor.
    alternatives
        If the moduli were proposed, the next best sets.
    doubts
        Reasons not to use these moduli, or not to trust these figures.
    """

    moduli: Floats
    span: tuple[float, float]
    count: int
    sigma: Floats | None
    tolerance: float | None
    period: float
    unambiguous_span: float
    margin: float
    noise_limit: Floats | None
    std: float | None = None
    success: float | None = None
    predicted: float | None = None
    simulated: float | None = None
    interval: tuple[float, float] | None = None
    trials: int = 0
    paper: PaperBounds | None = None
    alternatives: tuple[Design, ...] = ()
    doubts: tuple[str, ...] = ()
    goal: Goal = field(repr=False)

    def summary(self) -> Summary:
        """The figures in words."""
        from obliq.crt.planning.summaries import summarize

        return summarize(self)

    def draw(self, figure: Figure) -> None:
        """Fill `figure` with the success against the noise, and the margin against the span."""
        from obliq.crt.planning.plots import draw_design

        draw_design(self, figure)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Plot the share of numbers found against the noise."""
        from obliq.common.figures import axes_or_new
        from obliq.crt.planning.plots import plot_success

        ax = axes_or_new(ax)
        plot_success(self, ax)
        return ax

    def _repr_html_(self) -> str:
        from obliq.common.page import notebook_view

        return notebook_view(self)
