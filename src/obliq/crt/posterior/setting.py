"""One choice of the noise and the two rates, and the kernels' model for it."""

import math
from functools import lru_cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from obliq.common.checks import Floats
from obliq.crt.kernels.model import Model
from obliq.crt.problem import Problem

#: Stands for a rate of zero, so that every set of values has some probability.
NEVER = 1e-9
#: The share of true values that may cost more than `cost_limit`, and so be overlooked.
OVERLOOKED = 1e-5
# A place with odds below exp(-8) of holding a value is no rival to leaving it out.
_WORTHLESS = 8.0
_ROOT_TAU = math.sqrt(2 * math.pi)


class Setting(NamedTuple):
    """`scale` multiplies the given noise or, if none is given, is the noise."""

    scale: float
    miss: float
    false_alarms: float

    @property
    def clean(self) -> bool:
        """Whether every value has exactly one residue in every modulus, and there are no others."""
        return self.miss <= NEVER and self.false_alarms <= NEVER


def make_model(problem: Problem, sigma: Floats, setting: Setting, resolution: Floats) -> Model:
    """The model with the noise `sigma` and the rates of `setting`."""
    low, high = problem.span
    log_miss = math.log(setting.miss)
    sharpness = np.log(problem.moduli / sigma) - math.log(_ROOT_TAU * (1 + problem.mirrored))
    miss_cost = sharpness + (math.log((1 - setting.miss) / setting.false_alarms) - log_miss)
    gain = sum(miss_cost.tolist()) - math.log(high - low)
    if problem.count is None:
        gain += len(sigma) * log_miss
        choices = range(1, _most_values(problem, setting) + 1)
    else:  # a value that is left out is still there, and was missed by every modulus
        choices = range(problem.count, 0, -1)
    return Model(
        problem.moduli,
        problem.table,
        problem.sizes,
        0.5 / (sigma * sigma),
        sharpness,
        miss_cost,
        resolution,
        np.array([gain + math.log(choice) for choice in choices]),
        -log_miss,
        low,
        high,
        problem.circular,
        problem.mirrored,
    )


def _most_values(problem: Problem, setting: Setting) -> int:
    sizes: list[int] = problem.sizes.tolist()
    if setting.clean and min(sizes) == max(sizes):
        return sizes[0]
    seen = max(max(sizes), sum(sizes) / len(sizes) / (1 - setting.miss))
    return min(math.ceil(seen) + 2, sum(sizes))


def cost_limit(model: Model, setting: Setting, std: float) -> float:
    """The cost above which a place holds no true value, or none worth reporting."""
    costs = sorted(model.miss_cost.tolist(), reverse=True)
    usual = max(sum(costs[:misses]) + fit for misses, fit in _worst_fits(len(costs), setting.miss))
    worthwhile = max(model.arrival.tolist()) + math.log(std * _ROOT_TAU) + _WORTHLESS
    return float(min(usual, worthwhile, sum(costs) - 1e-3))


@lru_cache(maxsize=256)
def _worst_fits(moduli: int, miss: float) -> list[tuple[int, float]]:
    """For each number of misses that happens, the highest cost of the other residues that does."""
    fits = []
    for misses in range(moduli):
        chance = math.comb(moduli, misses) * miss**misses * (1 - miss) ** (moduli - misses)
        if chance > 2 * OVERLOOKED or not misses:
            tail = OVERLOOKED / max(chance, 2 * OVERLOOKED)
            fits.append((misses, chi_square_above(moduli - misses, tail) / 2))
    return fits


@lru_cache(maxsize=256)
def chi_square_above(freedom: int, tail: float) -> float:
    """The chi-square that is passed with probability `tail`, after Wilson and Hilferty."""
    spread = 2 / (9 * max(freedom, 1))
    return max(freedom, 1) * (1 - spread - NormalDist().inv_cdf(tail) * math.sqrt(spread)) ** 3
