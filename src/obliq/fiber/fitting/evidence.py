"""Which of two models to believe.

A richer model must lower the sum of squares by the price of what it adds. A grating's price is what
noise could gain at its place, and more where it may be a mere flaw in a neighbour's shape.
"""

from collections.abc import Sequence

import numpy as np

from obliq.common.checks import Floats
from obliq.fiber.fitting.floor import floor_price
from obliq.fiber.fitting.model import Model
from obliq.fiber.fitting.noise import Noise, threshold
from obliq.fiber.kernels.profile import PIECES
from obliq.fiber.kernels.terms import LEANS

#: Gratings overlap when they are less than this many widths apart.
OVERLAP = 1.3
#: A grating that overlaps another was looked for in about this many places, not along the trace.
PLACES_IN_A_PEAK = 8
#: Overlapping gratings fewer than this many samples apart have more unknowns than samples.
CLOSEST = 2.0
#: Two gratings are seen as two where the level between them dips by this share.
DIP = 0.03
#: A real peak can depart from any ideal shape by this share of its height, rms. That much is asked
#: of a pair that coincides, and ever less as it parts.
SHAPE_TOLERANCE = 0.065
#: Its square grows by this factor if the shape is free, and no lone grating shows what it is.
UNANCHORED = 2.5
#: A uniform grating's side lobes reach LOBES / u**2 of its height, u widths away. Nearer, real
#: peaks have shoulders of up to SHOULDER; far off, instruments have ghosts of up to GHOST.
LOBES, SHOULDER, GHOST = 0.13, 0.12, 1e-3
#: Gratings below this share of the tallest are weak: ripple and lobes can be as high.
WEAK = 0.1
#: A weak grating is suspect if the strong ones are all wider, or all narrower, by this factor.
ODD_WIDTH = 3.0
#: What looks like a flaw is a grating after all if it leaves only white noise, and gains this many
#: times what noise could.
SURE = 25.0
#: The price, in noise variances, of a further width, of a grating's skew, and of a shape other
#: than the Gaussian.
WIDTH_PRICE, SKEW_PRICE, SHAPE_PRICE = 4.0, 5.0, 8.0
#: The price of unequal widths as such. It is waived where the count is to be found from a whole
#: spectrum, whose gratings differ more often than they coincide.
UNEQUAL_PRICE = 20.0
NEVER = 1e30


def best(models: Sequence[Model]) -> Model:
    """The model that beats the others, met from the plainest up."""
    winner, *rest = sorted(models, key=len)
    for model in rest:
        if advantage(model, winner) > 0:
            winner = model
    return winner


def advantage(model: Model, rival: Model) -> float:
    """By how many noise variances `model` is the better of the two; negative if `rival` is."""
    noise = (model if model.rss < rival.rss else rival).noise
    ours, theirs = unmatched(model, rival)
    widths = model.widths if len(model) else rival.widths
    variance = noise.clutter(widths.min()) if len(widths) else noise.white
    lead = rival.rss - model.rss + variance * (_style_price(rival) - _style_price(model))
    lead += sum(price(rival, k, noise) for k in theirs) - sum(price(model, k, noise) for k in ours)
    if lead > 0 and len(model) > len(rival):
        lead -= _gain_by_leaning(rival, model.centers[ours], noise)
    elif lead < 0 and len(model) < len(rival):
        lead += _gain_by_leaning(model, rival.centers[theirs], noise)
    return lead / noise.white


def price(model: Model, k: int, noise: Noise) -> float:
    """By how much grating k must lower the sum of squares."""
    height, center, width = model.heights[k], model.centers[k], model.widths[k]
    neighbours = overlapping(model, k)
    variance = noise.at(center, width)
    places = PLACES_IN_A_PEAK if neighbours else model.trace.points
    chance = variance * threshold(places, noise.freedom)
    sure = SURE * chance if noise.is_white(variance) else NEVER
    if is_suspect(model, height, center, width):
        return sure
    if any(abs(model.centers[j] - center) < CLOSEST * model.trace.step for j in neighbours):
        return NEVER
    merged = [j for j in neighbours if not _dips_between(model, j, k)]
    if not merged or (model.pulse.width_range and noise.is_white(variance)):
        return chance
    unanchored = model.bends and all(overlapping(model, j) for j in range(len(model)))
    if unanchored or (model.widths[merged] != width).any():
        sure = NEVER  # with a shape or widths to suit them, a few pulses can build up any peak
    parted = np.abs(model.centers[merged] - center).min() / (OVERLAP * model.widths[merged].max())
    peak = height + model.heights[merged].max()
    forgiven = tolerance(model, peak, center, width, parted) * (UNANCHORED if unanchored else 1)
    return chance + min(forgiven, sure)


def tolerance(model: Model, height: float, center: float, width: float, parted: float) -> float:
    """The sum of squares of a forgivable flaw in a peak of two gratings, `parted` from 0 to 1."""
    ends = np.searchsorted(model.trace.axis, (center - width / 2, center + width / 2))
    energy = 0.6 * height**2 * (ends[1] - ends[0]) * model.trace.gain  # near enough for any shape
    return float(energy * (SHAPE_TOLERANCE * max(1 - parted, 0)) ** 2)


def is_suspect(model: Model, height: float, center: float, width: float) -> bool:
    """Whether such a peak could be a lobe, shoulder or ghost of taller ones, or the floor."""
    taller = model.heights > height
    if not taller.any():
        return False
    heights, tallest = model.heights[taller], model.heights.max()
    squares = ((model.centers[taller] - center) / model.widths[taller]) ** 2
    if height < max(heights @ (LOBES / np.maximum(squares, LOBES / SHOULDER)), GHOST * tallest):
        return True
    widths = model.widths[model.heights >= WEAK * tallest]
    return not widths.min() / ODD_WIDTH <= width <= widths.max() * ODD_WIDTH


def overlapping(model: Model, k: int) -> list[int]:
    """Those of grating k's two neighbours that overlap it."""
    centers, widths = model.centers, model.widths
    return [
        j
        for j in (k - 1, k + 1)
        if 0 <= j < len(model)
        and abs(centers[j] - centers[k]) < OVERLAP * (widths[j] + widths[k]) / 2
    ]


def unmatched(model: Model, rival: Model) -> tuple[list[int], list[int]]:
    """The gratings of each that the other lacks. Where two stand for one, that is the lower."""
    free, spare = np.ones(len(model), np.bool_), []
    reach = OVERLAP / 2 * rival.widths
    starts, stops = np.searchsorted(model.centers, (rival.centers - reach, rival.centers + reach))
    for j in np.argsort(-rival.heights).tolist():
        near = [k for k in range(starts[j], stops[j]) if free[k]]
        if near:
            offsets = np.abs(model.centers[near] - rival.centers[j]) / rival.widths[j]
            free[near[np.argmax(model.heights[near] * (1 - offsets))]] = False
        else:
            spare.append(j)
    return np.flatnonzero(free).tolist(), spare


def _dips_between(model: Model, j: int, k: int) -> bool:
    heights, centers, widths = model.gratings[[j, k], :3].T
    table, u = model.pulse.table(), (np.linspace(*centers, 9)[:, None] - centers) / widths
    rows = np.rint(u * PIECES).astype(np.int64) + len(table) // 2
    levels = table[:, 0].take(rows, mode="clip") @ heights
    return bool(levels.min() < (1 - DIP) * min(levels[0], levels[-1]))


def _style_price(model: Model) -> float:
    """What all but the model's gratings must gain, in noise variances."""
    total = floor_price(model) + SHAPE_PRICE * model.bends + WIDTH_PRICE * model.groups
    if model.groups > 1 and (model.trace.compressed or model.trace.counted):
        total += UNEQUAL_PRICE
    return total


def _gain_by_leaning(model: Model, places: Floats, noise: Noise) -> float:
    """What `model` gains, less the price, if its gratings next to these places may be lopsided."""
    if model.pulse.width_range or not len(places):
        return 0.0
    reach = OVERLAP * model.widths
    before, after = np.searchsorted(np.sort(places), (model.centers - reach, model.centers + reach))
    gratings = model.gratings.copy()
    gratings[:, LEANS] = leans = after > before
    if not leans.any():
        return 0.0
    gain = model.rss - model.fit(gratings).rss - SKEW_PRICE * noise.white * int(leans.sum())
    return max(gain, 0.0)
