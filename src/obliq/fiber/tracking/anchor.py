"""Choosing the frame from which a series is followed, forwards and backwards.

One frame may be spoilt, or miscounted, or hide a grating under another. None is trusted alone.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np

from obliq.common.checks import Floats
from obliq.common.errors import InputError
from obliq.fiber.kernels.memory import APART, OVERLAP
from obliq.fiber.methods import offgrid
from obliq.fiber.pulses import Pulse
from obliq.fiber.result import Fit
from obliq.fiber.tracking.stack import Stack

#: So many frames vote on the count, unless the first two agree.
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

    @property
    def is_clear(self) -> bool:
        """Whether there are gratings, and each stands out from its neighbours and the noise."""
        return self.count > 0 and not self.fit.unresolved

    @property
    def gaps(self) -> Floats:
        """The distances between neighbours, in widths."""
        return 2 * np.diff(self.fit.centers) / (self.fit.widths[1:] + self.fit.widths[:-1])

    @property
    def roughness(self) -> float:
        """The residual over the gratings' heights; by the residual alone a dark frame is best."""
        return float(self.fit.residual().std() / (self.fit.heights.sum() or 1))


def first_anchor(stack: Stack) -> Anchor:
    """The first sound frame or, if gratings overlap in it, a frame in which they stand apart."""
    anchor = _first_sound(stack)
    # Overlapping gratings may share their heights out wrongly, and a given count may split a peak.
    gap = anchor.gaps.min(initial=np.inf)
    if gap < (OVERLAP if stack.problem.count is None else APART):
        rows = np.unique(np.linspace(0, len(stack) - 1, PROBES // 3 + 1).astype(int)[1:])
        for other in _fits(stack, rows.tolist()):
            alike = other.count == anchor.count and other.roughness < SPOILT**2 * anchor.roughness
            if other.is_clear and alike and other.gaps.min() > max(APART, 1.5 * gap):
                return other
    return anchor


def _first_sound(stack: Stack) -> Anchor:
    """The first frame that shows all its gratings clearly and agrees with the next ones."""
    early = range(min(len(stack), 2 * JURY))
    later = np.linspace(len(early), len(stack) - 1, min(PROBES, len(stack) - len(early)))
    seen, clear = [], []
    for anchor in _fits(stack, chain(early, later.astype(int).tolist())):
        seen.append(anchor)
        if anchor.is_clear:
            clear.append(anchor)
            if len(clear) == 1 and _is_seconded(stack, anchor):
                return anchor
        if len(clear) >= JURY and _has_majority(clear):
            break
    if not seen:
        seen = list(islice(_fits(stack, range(len(stack))), 1))
    if not seen:
        raise InputError("every frame is flat, or holds a value that is not finite")
    return _verdict(clear or seen)


def richer_anchor(stack: Stack, anchor: Anchor, centers: Floats, misfit: Floats) -> Anchor | None:
    """A frame with more gratings than `anchor`, looked for where the fit from it was worst."""
    if len(stack) < JURY:
        return None
    lasting = np.where(np.isnan(centers).all(axis=1), 0, misfit)
    row = int(np.lib.stride_tricks.sliding_window_view(lasting, JURY).min(axis=1).argmax())
    # A known shape makes for a quick first look, and may only overstate the count.
    if all(glance.count <= anchor.count for glance in _fits(stack, [row], anchor.fit.pulse)):
        return None
    jury = []
    for juror in _fits(stack, range(row, row + JURY)):
        # A poor shape also passes for more gratings, but for ones that overlap.
        if 1 + np.sum(juror.gaps > OVERLAP) <= anchor.count:
            return None
        jury.append(juror)
    return _verdict(jury) if len(jury) == JURY else None


def _fits(stack: Stack, rows: Iterable[int], pulse: Pulse | None = None) -> Iterator[Anchor]:
    for row in rows:
        if problem := stack.frame(row):
            yield Anchor(row, offgrid.solve(replace(problem, pulse=pulse or problem.pulse)))


def _is_seconded(stack: Stack, anchor: Anchor) -> bool:
    """Whether the next frame shows as many gratings of the same shape, and is not much cleaner."""
    for other in _fits(stack, range(len(stack))[anchor.row + 1 :][:1], anchor.fit.pulse):
        alike = other.is_clear and other.count == anchor.count
        return alike and anchor.roughness <= SPOILT * other.roughness
    return False


def _has_majority(jury: list[Anchor]) -> bool:
    return bool(2 * np.bincount([anchor.count for anchor in jury]).max() > len(jury))


def _verdict(jury: list[Anchor]) -> Anchor:
    """The first frame with the median count and a residual like the best such frame's."""
    count = sorted(anchor.count for anchor in jury)[len(jury) // 2]
    agreed = [anchor for anchor in jury if anchor.count == count]
    least = min(anchor.roughness for anchor in agreed)
    return next(anchor for anchor in agreed if anchor.roughness <= SPOILT * least)
