"""Which grating a peak is, after several were lost or have moved."""

import numpy as np

from obliq.common.checks import Floats, Ints
from obliq.fiber.kernels.memory import ERROR, Memory
from obliq.fiber.kernels.terms import CENTER, HEIGHT, WIDTH
from obliq.fiber.kernels.tied import FITTED, Scene

# Costs, as twice the negative logarithm of a probability. Two jumps cost more than one change of
# height, so that a grating which fades where it stands stays itself.
JUMP, RETURN, CHANGE = 10.0, 6.0, 12.0
#: The usual length of a jump, in widths. Its cost is convex, so that like gratings keep their order.
LEAP = 8.0
#: The usual change of the logarithms of a height and of a width, in a frame where something happens.
HEIGHT_CHANGE, WIDTH_CHANGE = 0.1, 0.08


def identify(scene: Scene, memory: Memory, peaks: Floats, guesses: Ints) -> Ints:
    """The grating that each row of `peaks` belongs to. `guesses` win where all else is equal."""
    from scipy.optimize import linear_sum_assignment

    count = len(memory.age)
    missing = memory.variance[:count, HEIGHT] == 0
    known = np.where(missing[:, None], scene.terms[:count, :FITTED], memory.mean[:count])
    widths, distances = known[:, WIDTH], np.abs(peaks[:, [CENTER]] - memory.mean[:count, CENTER])
    usual = np.clip(4 * np.sqrt(memory.motion[:, :, ERROR].min(axis=1)), 0.15 * widths, widths)
    stayed = distances < np.where(missing | memory.merged, widths, usual)
    costs = JUMP * ~stayed + RETURN * missing + (distances / (LEAP * widths)) ** 2
    for kind, change in (HEIGHT, HEIGHT_CHANGE), (WIDTH, WIDTH_CHANGE):
        costs += np.minimum((np.log(peaks[:, [kind]] / known[:, kind]) / change) ** 2, CHANGE)
    costs[np.arange(len(peaks)), guesses] -= np.where(memory.merged[guesses], 1.0, 1e-6)
    owners: Ints = linear_sum_assignment(costs)[1]
    return owners
