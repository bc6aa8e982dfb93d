"""What `estimate` returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from obliq.common.checks import Floats
from obliq.fiber.problem import Problem
from obliq.fiber.pulses import Pulse

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from obliq.common.summary import Summary


@dataclass(frozen=True, kw_only=True, eq=False)
class Fit:
    """The gratings of one frame, in the units of its axis and its samples.

    Attributes
    ----------
    centers, center_std
        Each grating's position, ascending, and its standard error.
    amplitudes
        Each grating's height above the baseline; for a `FilteredGaussian`, before the low-pass.
    widths
        Each grating's full width at half maximum.
    theta
        The receiver's bandwidth, or None unless the pulse has one.
    noise_std
        The noise of one sample, as given or as found.
    pulse
        The shape that the gratings share, with its parameter filled in.
    method
        The method's name.
    saturated
        The indices of the gratings whose top the detector clipped.
    unresolved
        The indices of the gratings that the data do not tell from a neighbour or from the noise.
    doubts
        Reasons not to trust the answer, a sentence each.
    unit, reading
        For samples from a file: the axis's unit, and what was decided in reading it.
    baseline
        The floor under the gratings along ``problem.axis``, or None if the data call for none.
    problem
        The input, with its axis ascending.
    """

    centers: Floats
    center_std: Floats
    amplitudes: Floats
    widths: Floats
    theta: float | None
    noise_std: float
    pulse: Pulse
    method: str
    saturated: tuple[int, ...] = ()
    unresolved: tuple[int, ...] = ()
    doubts: tuple[str, ...] = ()
    unit: str = ""
    reading: tuple[str, ...] = field(default=(), repr=False)
    baseline: Floats | None = field(default=None, repr=False)
    problem: Problem = field(repr=False)

    @property
    def heights(self) -> Floats:
        """Each grating's height above the baseline, as the detector sees it."""
        gains: Floats = np.array([self.pulse.gain_at(width) for width in self.widths])
        return self.amplitudes * gains

    def grating(self, index: int) -> tuple[slice, Floats]:
        """The part of ``problem.axis`` that one grating reaches, and its levels there."""
        axis, center, width = self.problem.axis, self.centers[index], self.widths[index]
        part = slice(*np.searchsorted(axis, center + self.pulse.reach * width * np.array([-1, 1])))
        height = self.amplitudes[index] * self.pulse.gain_at(width)
        return part, height * self.pulse.profile((axis[part] - center) / width)

    def trace(self) -> Floats:
        """The fitted trace along ``problem.axis``: baseline and gratings, before any `phi`."""
        total = np.zeros(len(self.problem.axis)) if self.baseline is None else self.baseline.copy()
        for part, levels in map(self.grating, range(len(self.centers))):
            total[part] += levels
        return total

    def residual(self) -> Floats:
        """What the fit leaves of ``problem.samples``."""
        phi = self.problem.phi
        return self.problem.samples - (self.trace() if phi is None else phi @ self.trace())

    def summary(self) -> Summary:
        """The answer in words."""
        from obliq.fiber.summaries import summarize

        return summarize(self)

    def draw(self, figure: Figure) -> None:
        """Fill `figure` with the data, the fit and each grating, and the residual below."""
        from obliq.fiber.plots import draw_fit

        draw_fit(self, figure)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the data, the fit and each grating on `ax`, or on new axes."""
        from obliq.common.figures import axes_or_new
        from obliq.fiber.plots import plot_fit

        return plot_fit(self, axes_or_new(ax))

    def _repr_html_(self) -> str:
        from obliq.common.page import notebook_view

        return notebook_view(self)
