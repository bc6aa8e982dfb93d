"""What `convert` returns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from obliq.common.checks import Floats
from obliq.common.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from obliq.common.summary import Summary


@dataclass(frozen=True, kw_only=True, eq=False)
class Readings:
    """Strain and temperature over time. ``readings["beam"]`` is one sensor's column of `values`.

    Attributes
    ----------
    names, units
        Of each sensor. A unit is ``"microstrain"``, ``"degC"``, or ``"K"`` for a change.
    values, std
        The readings and their standard errors, ``[T, S]``; NaN where there is none.
    time
        Of each frame, in seconds, or None.
    columns
        The index of each sensor's grating, or None if it was not found.
    references
        The wavelength from which each sensor's shifts were counted.
    doubts, notes
        Reasons not to trust the answer, and what was assumed, a sentence each.
    """

    names: tuple[str, ...]
    units: tuple[str, ...]
    values: Floats
    std: Floats
    time: Floats | None
    columns: tuple[int | None, ...]
    references: Floats
    doubts: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def __getitem__(self, name: str) -> Floats:
        if name not in self.names:
            raise InputError(f"no sensor is called {name!r}")
        return self.values[:, self.names.index(name)]

    def summary(self) -> Summary:
        """The answer in words."""
        from obliq.fiber.sensing.summaries import summarize

        return summarize(self)

    def draw(self, figure: Figure) -> None:
        """Fill `figure` with the readings against time, a panel for each unit."""
        from obliq.fiber.sensing.plots import draw_readings

        draw_readings(self, figure)

    def plot(self, ax: Axes | None = None, *, unit: str | None = None) -> Axes:
        """Draw the readings in one `unit`, by default the first sensor's, on `ax` or new axes."""
        from obliq.common.figures import axes_or_new
        from obliq.fiber.sensing.plots import plot_readings

        return plot_readings(self, unit or self.units[0], axes_or_new(ax))

    def _repr_html_(self) -> str:
        from obliq.common.page import notebook_view

        return notebook_view(self)
