"""How far loss that comes in bursts inflates the variance of what is counted."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from obliq.common.checks import Floats, Ints
from obliq.tomo.kernels.series import autocorrelations, witnessed
from obliq.tomo.receptions import Bits, pack_row
from obliq.tomo.search.branches import Branch, Run, cover_levels

_LONG_EPOCH = 64


def trials(siblings: Sequence[Branch]) -> tuple[Bits, Bits]:
    """For each of `siblings`, the probes that it missed, among those that it was tried on.

    A trial is a probe that another of them saw while this one listened.
    """
    seen = np.array([sibling.seen for sibling in siblings])
    tried = witnessed(seen)
    for row, sibling in zip(tried, siblings, strict=True):
        if sibling.heard is not None:
            row &= sibling.heard
    return tried & ~seen, tried


def link_burstiness(run: Run, siblings: Sequence[Branch]) -> Floats:
    """The factor on the variance of each sibling's loss: its autocorrelation over all lags."""
    curves, widths = _curves(run, siblings)
    factors: Floats = 1 + 2 * curves @ widths
    return factors


def shared_burstiness(run: Run, siblings: Sequence[Branch]) -> float:
    """The factor on the variance of chance coincidences, for the worst pair of `siblings`.

    By Bartlett's formula it sums the product of the two autocorrelations. So it is about half of
    a link's own factor where both lose in bursts, and 1 where only one does.
    """
    curves, widths = _curves(run, siblings)
    if np.count_nonzero(curves[:, 0]) < 2:
        return 1.0
    return 1 + 2 * float(np.triu((curves * widths) @ curves.T, 1).max())


def _curves(run: Run, siblings: Sequence[Branch]) -> tuple[Floats, Floats]:
    """The autocorrelation of each sibling's misses, and how many lags each point stands for."""
    lost, tried = trials(siblings)
    for row, sibling in enumerate(siblings):
        if sibling.children and sibling.heard is not None:
            steady = _steady(run, sibling)
            lost[row] &= steady
            tried[row] &= steady
    lags, widths = _lags(run.receptions.probes)
    return autocorrelations(lost, tried, lags), widths


def _steady(run: Run, node: Branch) -> Bits:
    """The probes outside long epochs in which `node` has other than its usual cover.

    A node misses more while fewer of its receivers listen, which would pass for a long burst.
    """
    levels, lengths = cover_levels(node.cover), np.diff(run.edges)
    usual = np.bincount(levels, lengths * (node.cover > 0)).argmax()
    return pack_row(np.repeat((levels == usual) | (lengths < _LONG_EPOCH), lengths))


@lru_cache(maxsize=8)
def _lags(probes: int) -> tuple[Ints, Floats]:
    """Lags that grow by a third up to a quarter of the run, and how many each stands for."""
    lags = [1]
    while lags[-1] < probes // 4:
        lags.append(lags[-1] + max(lags[-1] // 3, 1))
    return np.array(lags), np.gradient(np.array([0.0, *lags]))[1:]
