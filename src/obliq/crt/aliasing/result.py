"""What `tones` returns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from obliq.common.checks import Floats, Ints
from obliq.common.summary import Summary
from obliq.crt.aliasing.peaks import Peaks

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True, kw_only=True)
class Tones:
    """The tones in a signal, and how far to trust them. Frequencies are in the rates' unit.

    Attributes
    ----------
    frequencies, std
        Ascending, and their standard errors given the right fold.
    confidence
        For each tone, the probability that it is real and on the right fold.
    amplitudes
        In the unit of the samples.
    ambiguous, alternatives
        Whether a rival set of frequencies is at least a tenth as probable, and the best rivals.
    peaks
        What was found in each recording.
    assignment
        ``[L, K]``: for each recording and tone, the index of its peak, or -1. Tones may share one.
    span
        As given.
    doubts
        Reasons not to trust the answer.
    """

    frequencies: Floats
    std: Floats
    confidence: Floats
    amplitudes: Floats
    ambiguous: bool
    alternatives: tuple[Floats, ...]
    peaks: tuple[Peaks, ...]
    assignment: Ints
    span: tuple[float, float]
    doubts: tuple[str, ...] = ()

    def summary(self) -> Summary:
        """The answer in words."""
        from obliq.crt.aliasing.summaries import summarize

        return summarize(self)

    def draw(self, figure: Figure) -> None:
        """Fill `figure` with the tones, and each recording's spectrum with their aliases."""
        from obliq.crt.aliasing.plots import draw_tones

        draw_tones(self, figure)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Plot the tones along the span, with their rivals."""
        from obliq.common.figures import axes_or_new
        from obliq.crt.aliasing.plots import plot_tones

        ax = axes_or_new(ax)
        plot_tones(self, ax)
        return ax

    def _repr_html_(self) -> str:
        from obliq.common.page import notebook_view

        return notebook_view(self)
