"""What `unwrap` returns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from obliq.common.checks import Floats
from obliq.common.summary import Summary

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True, kw_only=True)
class Unwrapped:
    """A number for each pixel, and how far to trust it.

    Attributes
    ----------
    values
        In the shape of the pixels; NaN where a pixel is dark or has no residue.
    confidence
        For each pixel, the probability that its value is on the right fold; 0 where it is NaN.
    moduli, span
        As given.
    sigma
        The noise of a typical pixel, per modulus, as given or as inferred.
    outliers
        The estimated share of pixels whose residues fit no value.
    linked_axes
        The axes along which neighbours were weighed; none if they proved unrelated.
    doubts
        Reasons not to trust the answer.
    """

    values: Floats
    confidence: Floats
    moduli: Floats
    span: tuple[float, float]
    sigma: Floats
    outliers: float
    linked_axes: tuple[int, ...]
    doubts: tuple[str, ...] = ()

    def summary(self) -> Summary:
        """The answer in words."""
        from obliq.crt.images.summaries import summarize

        return summarize(self)

    def draw(self, figure: Figure) -> None:
        """Fill `figure` with the maps of the values and of their confidence."""
        from obliq.crt.images.plots import draw_maps

        draw_maps(self, figure)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Plot the map of the values."""
        from obliq.common.figures import axes_or_new
        from obliq.crt.images.plots import plot_values

        ax = axes_or_new(ax)
        plot_values(self, ax)
        return ax

    def _repr_html_(self) -> str:
        from obliq.common.page import notebook_view

        return notebook_view(self)
