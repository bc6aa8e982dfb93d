"""Tones with known frequencies, and recordings of them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from obliq.common.checks import Floats, Seed, generator
from obliq.crt.aliasing.lines import Complexes


def colliding_tones(count: int, rate: float, highest: float, *, seed: Seed = None) -> Floats:
    """`count` frequencies up to `highest`, ascending, of which two have one alias at `rate`."""
    rng = generator(seed)
    frequencies = rng.uniform(0, highest, count)
    frequencies[:2] = rate * (rng.choice(int(highest / rate), 2, replace=False) + rng.random())
    return np.sort(frequencies)


def record(
    frequencies: ArrayLike,
    amplitudes: ArrayLike,
    rates: Sequence[float],
    *,
    seconds: float = 1.0,
    noise: float = 0.0,
    real: bool = True,
    seed: Seed = None,
) -> list[Floats | Complexes]:
    """The sum of the tones at each rate, with random phases and Gaussian `noise` on each part."""
    rng, cycles = generator(seed), np.atleast_1d(frequencies)
    recordings = []
    for rate in rates:
        times = np.arange(round(seconds * rate)) / rate
        waves = np.exp(2j * np.pi * (np.outer(times, cycles) + rng.random(len(cycles))))
        samples = (waves * amplitudes).sum(axis=1) + rng.normal(0, noise, (len(times), 2)) @ [1, 1j]
        recordings.append(samples.real if real else samples)
    return recordings
