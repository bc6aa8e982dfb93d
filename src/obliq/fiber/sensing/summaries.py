"""Readings in words."""

import math

import numpy as np

from obliq.common.checks import Floats
from obliq.common.summary import Listing, Summary
from obliq.fiber.sensing.result import Readings

#: How each unit is shown to people.
SYMBOLS = {"microstrain": "microstrain", "degC": "°C", "K": "K"}


def summarize(readings: Readings) -> Summary:
    """The sensor that varies most in a sentence, and each sensor's range in a table."""
    frames, count = readings.values.shape
    rows, swings = [], []
    for index, (name, unit) in enumerate(zip(readings.names, readings.units, strict=True)):
        known = np.isfinite(readings.values[:, index])
        values, column = readings.values[known, index], readings.columns[index]
        row = [name, "-" if column is None else str(column + 1), SYMBOLS[unit], *"-" * 5]
        if known.any():
            std = float(np.median(readings.std[known, index]))
            figures = values[0], values[-1], values.min(), values.max()
            row[3:] = *(_rounded(figure, std) for figure in figures), f"{std:.2g}"
            swings.append((unit == "microstrain", np.ptp(values), index))
        rows.append(row)
    headline = f"Read {count:,} sensor{'s' * (count > 1)} in {frames_over(frames, readings.time)}"
    if swings:
        name, _, unit, _, _, low, high, _ = rows[max(swings)[2]]
        verb = "varies most," if count > 1 else "ranges"
        headline += f"; {name!r} {verb} from {low} to {high} {unit}"
    columns = ["sensor", "grating", "unit", "first", "last", "lowest", "highest", "std"]
    return Summary(f"{headline}.", [Listing(columns, rows)], (), readings.doubts, readings.notes)


def frames_over(frames: int, time: Floats | None) -> str:
    """So many frames, and how long they last if that is known."""
    words = f"{frames:,} frame{'s' * (frames > 1)}"
    known = np.empty(0) if time is None else time[np.isfinite(time)]
    return f"{words} over {np.ptp(known):,.6g} s" if len(known) > 1 else words


def _rounded(value: float, std: float) -> str:
    """A reading to the second digit of its standard error."""
    decimals = min(max(1 - math.floor(math.log10(std)), 0), 4) if 0 < std < math.inf else 2
    return f"{value:z.{decimals}f}"
