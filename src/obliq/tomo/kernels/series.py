"""Each link's losses as a series in time."""

import math

import numpy as np

from obliq.common.checks import Floats, Ints
from obliq.common.jit import kernel
from obliq.tomo.kernels.bits import count_lagged, count_row
from obliq.tomo.receptions import Bits

#: An autocorrelation counts until it falls below this many standard errors.
_SIGNIFICANT = 2.0


@kernel
def witnessed(rows: Bits) -> Bits:
    """For each of the siblings `rows`, the probes that one of the others saw."""
    others = np.zeros(rows.shape, np.uint64)
    for row in range(1, len(rows)):
        for word in range(rows.shape[1]):
            others[row, word] = others[row - 1, word] | rows[row - 1, word]
    later = np.zeros(rows.shape[1], np.uint64)
    for step in range(len(rows)):
        own, seen = rows[len(rows) - 1 - step], others[len(rows) - 1 - step]
        for word in range(len(later)):
            seen[word] |= later[word]
            later[word] |= own[word]
    return others


@kernel
def autocorrelations(lost: Bits, tried: Bits, lags: Ints) -> Floats:
    """Of each row of `lost` among the probes `tried`, at `lags`, until it sinks into the noise."""
    curves = np.zeros((len(lost), len(lags)))
    for row in range(len(lost)):
        misses, trials = lost[row], tried[row]
        count, probes = count_row(misses), count_row(trials)
        if count == 0 or count == probes:
            continue
        loss = count / probes
        for step in range(len(lags)):
            lag = lags[step]
            mixed = count_lagged(misses, trials, lag) + count_lagged(trials, misses, lag)
            product = count_lagged(misses, misses, lag) - loss * mixed
            product += loss * loss * count_lagged(trials, trials, lag)
            correlation = product / (count * (1.0 - loss))
            if correlation < _SIGNIFICANT / math.sqrt(probes):
                break
            curves[row, step] = correlation
    return curves


@kernel
def worst_stretch(lost: Floats, expected: Floats, tried: Floats) -> tuple[int, int, float]:
    """The run of windows whose losses most exceed those `expected`: start, stop and log odds.

    No run crosses a window whose `lost` is NaN.
    """
    best_start, best_stop, best = 0, 0, 0.0
    for start in range(len(lost)):
        misses = mean = trials = 0.0
        for last in range(start, len(lost) if lost[start] > expected[start] else 0):
            misses += lost[last]
            mean += expected[last]
            trials += tried[last]
            if not misses > mean:
                break
            # Pearson's statistic bounds the log odds, and spares most of the logarithms.
            if (misses - mean) ** 2 * trials > best * mean * (trials - mean):
                odds = misses * math.log(misses / mean)
                if trials > misses:
                    odds += (trials - misses) * math.log((trials - misses) / (trials - mean))
                if odds > best:
                    best_start, best_stop, best = start, last + 1, odds
    return best_start, best_stop, best
