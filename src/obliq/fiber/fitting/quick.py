"""The short way for compressed samples of a known count: gratings of one width, and no floor.

That is the paper's model. Its answer stands only if the residual calls for nothing else.
"""

import math
from functools import lru_cache

import numpy as np

from obliq.common.checks import Floats
from obliq.fiber.fitting.doubts import about_answer
from obliq.fiber.fitting.floor import spline
from obliq.fiber.fitting.model import NO_TABLE, NO_TERMS, bend
from obliq.fiber.fitting.noise import by_chance, threshold, widening
from obliq.fiber.fitting.report import METHOD
from obliq.fiber.fitting.trace import FINEST, NARROWEST
from obliq.fiber.kernels.refine import refine, variances
from obliq.fiber.kernels.scan import BOX, box_scores, running_sums
from obliq.fiber.kernels.search import search
from obliq.fiber.kernels.terms import CENTER, FORM, GROUP, HEIGHT, WIDTH, Setup
from obliq.fiber.problem import Problem
from obliq.fiber.pulses import Family, FlatTop, Gaussian
from obliq.fiber.result import Fit

GAUSSIAN = Gaussian()
#: How a Gaussian changes on its way to a flat top, or, backwards, to long tails.
FLATTENING = bend(FlatTop(2.0))
#: A first answer is searched over again once it shows this share of what would refute it.
UNEASY = 0.6
#: The normal deviate that chance exceeds once in 50,000 times.
RARE = 4.1


def quick_fit(problem: Problem) -> Fit | None:
    """The fit, or None if the problem or its data call for the long way."""
    samples, axis, count, pulse = problem.samples, problem.axis, problem.count, problem.pulse
    if problem.phi is None or not count or (isinstance(pulse, Family) and pulse.form is None):
        return None
    freedom = len(samples) - 2 * count - 1
    if freedom < count + 5:
        return None
    pulse, low, high = pulse or GAUSSIAN, float(axis[0]), float(axis[-1])
    widths = pulse.width_range or (NARROWEST * (high - low) / len(axis), (high - low) / 4)
    bounds = np.array(((0, low, widths[0], 0, 0), (math.inf, high, widths[1], 0, 0)))
    mixing = problem.phi.T.copy()
    setup = Setup(samples, axis, mixing, pulse.table(), NO_TABLE, bounds)
    sums = running_sums(mixing)

    for thorough in (False, True):
        terms, residual, _, costs = search(setup, sums, NO_TERMS, count, 0.0, thorough)
        rss = float(costs[count])
        if not 1e-200 < rss < 1e200:  # the long way scales the samples first
            return None
        terms = terms[terms[:, CENTER].argsort()]
        spread, variance = variances(setup, terms), rss / freedom
        least = max(variance, FINEST**2 * float(samples @ samples)) * threshold(1, freedom)
        worths = (terms[:, HEIGHT] ** 2 / spread[:, HEIGHT]).tolist()
        unresolved = tuple(k for k, worth in enumerate(worths) if worth < least)
        if not unresolved and count > 1 and costs[count - 1] - rss < least:
            closest = int(np.diff(terms[:, CENTER]).argmin())  # Wald's test overrates a close pair
            unresolved = closest, closest + 1
        misfit = _misfit(problem, setup, sums, terms, residual, rss)
        if misfit < UNEASY and not unresolved:
            break
    given = problem.noise_std
    if (
        not misfit < 1
        or not max(worths) > 0
        or (given and variance > given**2 * by_chance(freedom))
    ):
        return None

    width, deviation = float(terms[0, WIDTH]), given or math.sqrt(variance * widening(freedom))
    fitted = terms.T.copy()
    return Fit(
        centers=fitted[CENTER],
        center_std=np.minimum(deviation * np.sqrt(spread[:, CENTER]), high - low),
        amplitudes=fitted[HEIGHT] / pulse.gain_at(width),
        widths=fitted[WIDTH],
        theta=pulse.theta_at(width),
        noise_std=given or math.sqrt(variance),
        pulse=pulse,
        method=METHOD,
        unresolved=unresolved,
        doubts=tuple(about_answer(pulse, fitted[WIDTH], unresolved)),
        problem=problem,
    )


def _misfit(
    problem: Problem, setup: Setup, sums: Floats, terms: Floats, residual: Floats, rss: float
) -> float:
    """What a richer model would gain, as a share of what noise could: at 1 or more it is needed.

    One test is for a further grating. The other, Rao's, is for a sloping floor, unequal widths and
    another shape together.
    """
    count, width = len(terms), float(terms[0, WIDTH])
    freedom = len(residual) - 2 * count - 1
    highest = max(box_scores(setup.axis, sums, residual, BOX * width, width / 3)[1].max(), 0.0)

    richer = np.concatenate((_slope(setup.axis[0], setup.axis[-1]), terms))
    bounds = setup.bounds.copy()
    table, added = NO_TABLE, 2
    if problem.pulse is None:
        table, added = FLATTENING, added + 1
        bounds[0, FORM], bounds[1, FORM] = -1, 1
    if problem.pulse is None or not problem.pulse.width_range:
        richer[2:, GROUP], added = range(count), added + count - 1
        bounds[0, WIDTH], bounds[1, WIDTH] = 0, math.inf
    forecast = refine(Setup(*setup[:4], table, bounds), richer, 0, 1.0)[3]

    # Each test's likelihood ratio, over the level that noise reaches once in 50,000 frames.
    grating = -freedom * math.log(max(1 - highest**2 / rss, 1e-300))
    others = -(freedom - added / 2) * math.log(max(forecast / rss, 1e-300))
    return max(
        grating / threshold(len(setup.axis), math.inf), others / (added * by_chance(added, RARE))
    )


@lru_cache(maxsize=8)
def _slope(low: float, high: float) -> Floats:
    return spline(np.array([low, high]), 1)
