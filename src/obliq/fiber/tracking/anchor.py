"""Choosing the frame from which a series is followed, forwards and backwards.

One frame may be spoilt, or miscounted, or hide a grating under another. None is trusted alone.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from obliq.common.checks import Floats
from obliq.common.errors import InputError
from obliq.fiber.methods import offgrid
from obliq.fiber.result import Fit
from obliq.fiber.tracking.stack import Stack

#: So many frames vote on the count.
JURY = 3
#: A frame whose residual is this many times another's is not one to start from.
SPOILT = 1.5
#: A series that starts with no usable frame is searched at so many further places.
PROBES = 24


@dataclass(frozen=True)
class Anchor:
    """A frame, by its number, and its fit."""

    row: int
    fit: Fit

    @property
    def count(self) -> int:
        return len(self.fit.centers)


def first_anchor(stack: Stack) -> Anchor:
    """The first frame that shows all its gratings clearly and agrees with the next ones."""
    early = range(min(len(stack), 2 * JURY))
    later = np.linspace(len(early), len(stack) - 1, min(PROBES, len(stack) - len(early)))
    fits = _fits(stack, chain(early, later.astype(int).tolist()))
    seen, clear = [], []
    for anchor in fits:
        seen.append(anchor)
        if anchor.count and not anchor.fit.unresolved:
            clear.append(anchor)
        if len(clear) >= JURY and _has_majority(clear):
            break
    if not seen:
        seen = list(islice(_fits(stack, range(len(stack))), 1))
    if not seen:
        raise InputError("every frame is flat, or holds a value that is not finite")
    return _verdict(clear or seen)


def richer_anchor(stack: Stack, centers: Floats, misfit: Floats) -> Anchor | None:
    """A frame with more gratings than were followed, looked for where the fit was worst."""
    if len(stack) < JURY:
        return None
    lasting = np.where(np.isnan(centers).all(axis=1), 0, misfit)
    row = int(np.lib.stride_tricks.sliding_window_view(lasting, JURY).min(axis=1).argmax())
    jury = []
    for anchor in _fits(stack, range(row, row + JURY)):
        fit = anchor.fit
        # A poor shape also passes for more gratings, but for ones that overlap.
        apart = 1 + np.sum(np.diff(fit.centers) > 0.4 * (fit.widths[1:] + fit.widths[:-1]))
        if apart <= centers.shape[1]:
            return None
        jury.append(anchor)
    return _verdict(jury) if len(jury) == JURY else None


def _fits(stack: Stack, rows: Iterable[int]) -> Iterator[Anchor]:
    for row in rows:
        if problem := stack.frame(row):
            yield Anchor(row, offgrid.solve(problem))


def _has_majority(jury: list[Anchor]) -> bool:
    return bool(2 * np.bincount([anchor.count for anchor in jury]).max() > len(jury))


def _verdict(jury: list[Anchor]) -> Anchor:
    """The first frame with the median count and a residual like the best such frame's."""
    count = sorted(anchor.count for anchor in jury)[len(jury) // 2]
    agreed = [anchor for anchor in jury if anchor.count == count]
    # Against the gratings' height, or a dark frame would seem the best.
    noises = [a.fit.residual().std() / (a.fit.heights.sum() or 1) for a in agreed]
    return next(a for a, noise in zip(agreed, noises, strict=True) if noise <= SPOILT * min(noises))
