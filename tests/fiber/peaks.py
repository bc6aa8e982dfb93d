"""Traces for the tests of the off-grid fit, written without the package's own shapes."""

import numpy as np

AXIS = np.linspace(0, 10, 401)


def gaussian(center, width, axis=AXIS):
    return np.exp(-4 * np.log(2) * ((axis - center) / width) ** 2)


def noise(deviation, seed=0, size=None):
    return np.random.default_rng(seed).normal(0, deviation, size or len(AXIS))


def assert_finds(fit, centers, deviations=4):
    """The count is right, and each centre lies within so many of its own standard errors."""
    assert len(fit.centers) == len(centers), fit.centers
    assert np.all(np.abs(fit.centers - centers) <= deviations * fit.center_std), fit.centers
    assert np.all(fit.center_std < fit.widths / 5)
