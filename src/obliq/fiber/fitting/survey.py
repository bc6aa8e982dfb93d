"""A first model, from the strong peaks that the eye would see."""

import bisect
import math
from dataclasses import replace

import numpy as np

from obliq.common.checks import Floats
from obliq.common.errors import InputError
from obliq.fiber.fitting import evidence
from obliq.fiber.fitting.floor import spline, with_best_floor
from obliq.fiber.fitting.model import Model, new_gratings
from obliq.fiber.fitting.trace import NARROWEST, quantile, roughness
from obliq.fiber.kernels.scan import turning_points
from obliq.fiber.kernels.terms import HEIGHT, WIDTH
from obliq.fiber.problem import MAX_GRATINGS

#: A peak stands out if it is this many of the trace's own deviations above the trace's median.
OUTSTANDING = 6.0
#: Peaks that do not stand out are gratings crowding the trace if they leave no more than this share
#: of its energy. Pulses fitted to the bumps of smooth noise leave more.
CROWD_MISFIT = 0.04
#: A hump this many times as wide as the usual peak is the light source, and part of the floor.
HUMP = 10.0


def first_model(empty: Model, levels: Floats, noise_std: float | None = None) -> Model:
    """`empty` with a floor, and with a grating for each strong peak of `levels`."""
    axis, bottom = empty.trace.axis, quantile(levels, 0.05)
    peaks, tops = _peaks(axis, levels, roughness(levels) if noise_std is None else noise_std)
    middle = quantile(levels, 0.5)
    outstanding = tops > middle + OUTSTANDING * (middle - quantile(levels, 0.16))
    if outstanding.sum() > MAX_GRATINGS:
        raise InputError(f"the trace has more than {MAX_GRATINGS:,} peaks, which is the limit")
    floor = spline(axis, 0)
    floor[:, HEIGHT] = bottom
    empty = replace(empty, floor=floor)
    sparse = _fitted(empty, peaks[outstanding])
    if outstanding.all() or len(peaks) > MAX_GRATINGS:
        return sparse
    crowd = _fitted(empty, peaks)
    explained = crowd.rss < CROWD_MISFIT * sparse.rss or crowd.noise.white < 1.2 * crowd.noise.fine
    return crowd if explained else sparse


def _fitted(empty: Model, peaks: Floats) -> Model:
    most = max((len(empty.residual) - 2) // 3, 0)
    peaks = peaks[np.argsort(-peaks[:, HEIGHT])[:most]]
    peaks[:, WIDTH] = np.maximum(peaks[:, WIDTH], NARROWEST * empty.trace.step)
    # Positions stay put until the floor is known, for they would run off to stand in for it.
    start = empty.adding(peaks, linear=True)
    return with_best_floor(start, linear=True).fit()


def _peaks(axis: Floats, levels: Floats, noise_std: float) -> tuple[Floats, Floats]:
    """The strong peaks as terms, and their top levels. It looks ever more coarsely for faint ones."""
    bottom, extent = quantile(levels, 0.05), float(np.ptp(levels))
    found: list[tuple[float, float, float, float]] = []  # centre, width, height and top
    while len(levels) >= 5 and extent > 0:
        swing = max(2 * math.sqrt(2 * math.log(len(levels))) * noise_std, evidence.DIP * extent)
        turns, steps = turning_points(levels, swing), np.gradient(axis)
        finer = sorted(found)
        for left, peak, right in zip(turns[:-2:2], turns[1::2], turns[2::2], strict=False):
            top, height = levels[peak], levels[peak] - max(levels[left], levels[right])
            upper = left + np.flatnonzero(levels[left:right] > top - height / 2)
            center, width = float(axis[upper].mean()), float(steps[upper].sum())
            at = bisect.bisect(finer, (center,))
            known = any(
                abs(center - c) < (width + w) / 2 for c, w, *_ in finer[max(at - 1, 0) : at + 1]
            )
            if not known and top - bottom > evidence.WEAK * extent:
                found.append((center, width, height, top))
        if swing <= evidence.DIP * extent:
            break
        axis, levels, noise_std = _halved(axis), _halved(levels), noise_std / math.sqrt(2)
    centers, widths, heights, tops = np.reshape(found, (-1, 4)).T
    if not found:
        return new_gratings(heights, centers, widths), tops
    narrow = widths <= HUMP * quantile(widths[heights >= evidence.WEAK * heights.max()], 0.5)
    return new_gratings(heights, centers, widths)[narrow], tops[narrow]


def _halved(values: Floats) -> Floats:
    return (values[:-1:2] + values[1::2]) / 2
