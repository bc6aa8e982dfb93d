"""What `track` returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from obliq.common.checks import Floats
from obliq.fiber.pulses import Pulse
from obliq.fiber.tracking.preview import Preview

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from obliq.common.summary import Summary
    from obliq.fiber.sensing.result import Readings


@dataclass(frozen=True, kw_only=True, eq=False)
class Series:
    """The gratings of each frame. Column k is one grating throughout, in the first frame's order.

    Attributes
    ----------
    centers, center_std
        Positions and their standard errors, ``[T, K]``; NaN where a grating is missing.
    amplitudes
        As in `Fit`, ``[T, K]``, and smoothed over a few frames.
    widths
        Each grating's full width at half maximum where the fit starts, ``[K]``.
    noise_std
        The rms residual of the median frame.
    pulse
        The shape that the gratings share.
    doubts
        Reasons not to trust the answer, a sentence each. They count frames and gratings from 1.
    unit, time, readings
        What `obliq fiber track` adds: the axis's unit, each frame's time in seconds from the first,
        and the sensors' readings.
    """

    centers: Floats
    center_std: Floats
    amplitudes: Floats
    widths: Floats
    noise_std: float
    pulse: Pulse
    doubts: tuple[str, ...] = ()
    unit: str = ""
    time: Floats | None = None
    readings: Readings | None = None
    preview: Preview = field(repr=False)

    def summary(self) -> Summary:
        """The answer in words."""
        from obliq.fiber.tracking.summaries import summarize

        return summarize(self)

    def draw(self, figure: Figure) -> None:
        """Fill `figure` with the waterfall and its tracks, and with the shifts or the readings."""
        from obliq.fiber.tracking.plots import draw_series

        draw_series(self, figure)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the waterfall and its tracks on `ax`, or on new axes."""
        from obliq.common.figures import axes_or_new
        from obliq.fiber.tracking.plots import plot_waterfall

        return plot_waterfall(self, axes_or_new(ax))

    def _repr_html_(self) -> str:
        from obliq.common.page import notebook_view

        return notebook_view(self)
