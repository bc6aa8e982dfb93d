"""The fit of one frame of a series, with each parameter tied to what was expected of it.

A table of parameters has a row per term, the gratings and then the floor, and the columns HEIGHT,
CENTER and WIDTH. The Jacobian is kept from frame to frame for as long as it holds.
"""

from typing import NamedTuple

import numpy as np

from obliq.common.checks import Floats, Ints
from obliq.common.jit import REORDER, kernel
from obliq.fiber.kernels.skyline import factor, invert, solve
from obliq.fiber.kernels.terms import CENTER, HEIGHT, WIDTH, Setup, dot, jacobian, normal_equations

#: The columns of a table of parameters.
FITTED = 3
STEPS = 25
#: The largest step of a centre, and of a width, in widths.
LONGEST_STEP = 0.35
#: A linear model serves while its error, of second order, is about this share of the noise's ...
CURVATURE = 0.15
#: ... and for no step beyond this share of a width or a height.
LONGEST_LINEAR = 0.05
#: The weight that holds a parameter whose variance is zero.
PINNED = 1e100


class Scene(NamedTuple):
    """What stays the same throughout a series."""

    #: Its samples are the first frame's baseline, negated.
    setup: Setup
    #: The terms of the first frame.
    terms: Floats
    #: Each parameter's place among the unknowns, as `number_parameters` gives it.
    slots: Ints
    #: The running sums of the sampling matrix, for `box_scores`.
    sums: Floats
    #: For each grating, the least height and the largest error of its centre at which it counts.
    limits: Floats
    #: How many times its variance the residual weighs, as it is not white.
    colour: float
    #: The variance below which noise cannot be told from rounding.
    least_noise: float


class Linear(NamedTuple):
    """The model near the parameters `at`; the other fields are as in `linearize`."""

    at: Floats
    #: What turns a frame into its residual.
    offset: Floats
    columns: Floats
    layout: Ints
    normal: Floats
    first: Ints
    base: Ints


class Solution(NamedTuple):
    """A fitted frame."""

    values: Floats
    variances: Floats
    #: The variances that the data alone would leave, were all other parameters known.
    alone: Floats
    residual: Floats
    squares: float
    converged: bool


@kernel
def linear_model(scene: Scene, at: Floats) -> Linear:
    """The model near `at`."""
    terms, count = scene.terms.copy(), len(at) + 2 * len(scene.limits)
    for k in range(len(at)):
        for p in range(FITTED):
            terms[k, p] = at[k, p]
    columns, layout = jacobian(scene.setup, terms, scene.slots, count)
    offset, _, _, normal, first, base = normal_equations(
        scene.setup.samples, terms, scene.slots, columns, layout
    )
    return Linear(at.copy(), offset, columns, layout, normal, first, base)


@kernel(fastmath=REORDER)
def fit_tied(
    scene: Scene,
    linear: Linear,
    frame: Floats,
    start: Floats,
    mean: Floats,
    variance: Floats,
    noise: float,
) -> tuple[Linear, Solution]:
    """Minimise ``|residual|^2 / noise + sum (value - mean)^2 / variance`` by Gauss-Newton.

    `linear` may be from any earlier frame. A variance of zero holds a parameter at its mean.
    """
    slots, count = scene.slots, len(linear.first)
    values, best, variances, alone = start.copy(), start.copy(), start.copy(), start.copy()
    residual, right, no_damping = np.empty(len(frame)), np.empty(count), np.zeros(count)
    lower = change = no_damping
    least, retreats, converged = np.inf, 0, False
    for step in range(STEPS):
        if step or not _holds(scene, linear, values, noise):
            linear = linear_model(scene, values)
        at, normal = linear.at, linear.normal.copy()
        cost = _tie(slots, linear, frame, mean, variance, noise, residual, normal, right)
        if cost > least and retreats < 4 and step < STEPS - 1:
            retreats += 1
            for k in range(len(at)):
                for p in range(FITTED):
                    values[k, p] = best[k, p] + 0.3 * (at[k, p] - best[k, p])
            continue
        least, best, retreats = cost, at, 0
        lower = factor(normal, linear.first, linear.base, no_damping)
        change, gain = solve(lower, linear.first, linear.base, right)
        for k in range(len(at)):
            for p in range(FITTED):
                c, longest = slots[k, p], LONGEST_STEP * at[k, WIDTH]
                if c >= 0 and p != HEIGHT:
                    change[c] = min(max(change[c], -longest), longest)
                values[k, p] = at[k, p] + change[c] if c >= 0 and variance[k, p] else mean[k, p]
        converged = gain < 0.01 * noise or _holds(scene, linear, values, noise)
        if converged:
            break
    squares = _advance(linear, change, residual)
    inverse = invert(lower, linear.first, linear.base)
    for k in range(len(values)):
        for p in range(FITTED):
            c = max(slots[k, p], 0)
            variances[k, p] = noise * inverse[linear.base[c] + c]
            alone[k, p] = noise / linear.normal[linear.base[c] + c]
    return linear, Solution(values, variances, alone, residual, squares, converged)


@kernel(fastmath=REORDER, _nrt=False)
def _holds(scene: Scene, linear: Linear, values: Floats, noise: float) -> bool:
    """Whether the linear model is as good as the true one at `values`."""
    at = linear.at
    for k in range(len(scene.limits)):
        rise, width = abs(values[k, HEIGHT] - at[k, HEIGHT]), at[k, WIDTH]
        if rise == 0 and at[k, HEIGHT] == 0:
            continue
        shift = max(abs(values[k, CENTER] - at[k, CENTER]), abs(values[k, WIDTH] - width)) / width
        size, c = max(shift, rise / abs(at[k, HEIGHT])), scene.slots[k, CENTER]
        error = size * max(shift, 0.3 * size) * width
        if size > LONGEST_LINEAR:
            return False
        if error * error * linear.normal[linear.base[c] + c] > CURVATURE**2 * noise:
            return False
    return True


@kernel(fastmath=REORDER, _nrt=False)
def _tie(
    slots: Ints,
    linear: Linear,
    frame: Floats,
    mean: Floats,
    variance: Floats,
    noise: float,
    residual: Floats,
    normal: Floats,
    right: Floats,
) -> float:
    """Fill `residual` and `right`, add the ties to `normal`, and return the cost times `noise`."""
    layout, offset, cost = linear.layout, linear.offset, 0.0
    for i in range(len(frame)):
        residual[i] = frame[i] + offset[i]
        cost += residual[i] * residual[i]
    for k in range(len(mean)):
        for p in range(FITTED):
            c = slots[k, p]
            if c >= 0:
                low, high, start = layout[0, c], layout[1, c], layout[2, c]
                weight = noise / variance[k, p] if variance[k, p] else PINNED
                gap = mean[k, p] - linear.at[k, p]
                right[c] = (
                    dot(linear.columns, start + low, residual, low, high - low) + weight * gap
                )
                normal[linear.base[c] + c] += weight
                cost += weight * gap * gap
    return cost


@kernel(fastmath=REORDER, _nrt=False)
def _advance(linear: Linear, change: Floats, residual: Floats) -> float:
    """Take a step's effect off the residual, and return its sum of squares."""
    columns, layout, squares = linear.columns, linear.layout, 0.0
    for c in range(len(change)):
        low, at, step = np.uint64(layout[0, c]), np.uint64(layout[2, c] + layout[0, c]), change[c]
        for i in range(np.uint64(layout[1, c] - layout[0, c])):
            residual[low + i] -= step * columns[at + i]
    for i in range(len(residual)):
        squares += residual[i] * residual[i]
    return squares
