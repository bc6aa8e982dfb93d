"""What one receiver got of a stream, as runs of bits that know their place up to whole wraps."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from obliq.common.checks import Bools, Floats, Ints
from obliq.common.errors import InputError
from obliq.tomo.kernels.unwrapping import DROPOUT, MISORDER, STRAY, unwrap
from obliq.tomo.receptions import Bits, pack_row, unpack

#: RTP's sequence numbers have 16 bits.
CYCLE = 1 << 16
#: Positions from the first probe to the last. A restart of the sender takes up to a cycle more.
MAX_SPAN = 200_000_000
#: Restarts and long gaps at one receiver.
MAX_SEGMENTS = 250

# A shorter gap is always loss.
_LONG_GAP = 64
# A segment keeps the timestamps and times of about so many packets.
_MARKS = 1024
# A stream's rate may vary by this factor, and its packets bunch by so many seconds.
_RATE_FACTOR, _BUNCH_SECONDS = 2.0, 0.25
# RTP timestamps keep to the clock within so many seconds, and this share of the time that passed.
_STAMP_SECONDS, _STAMP_SHARE = 2.0, 0.2


@dataclass(frozen=True)
class Segment:
    """A stretch in which the sequence numbers run on without a break.

    Attributes
    ----------
    start, stop
        The positions of its first packet, and past its last. Modulo `CYCLE` a position is the
        sequence number.
    bits
        Set for each position from `start` whose packet arrived.
    marks, stamps, times
        The positions of some packets, which other receivers pick too, with their timestamps and
        arrival times if those are known.
    restarted
        Whether the gap before it is a jump in the numbering, as far as this receiver can tell.
    """

    start: int
    stop: int
    bits: Bits
    marks: Ints
    stamps: Ints | None
    times: Floats | None
    restarted: bool

    def flags(self) -> Bools:
        """Whether each packet from `start` to `stop` arrived."""
        return unpack(self.bits, self.stop - self.start)

    def moved(self, by: int) -> Self:
        """The same segment, so many positions later."""
        return replace(self, start=self.start + by, stop=self.stop + by, marks=self.marks + by)


@dataclass(frozen=True)
class Track:
    """One receiver's segments, in order.

    Attributes
    ----------
    packets, strays
        How many different packets arrived, and how many fitted nowhere.
    longest_loss
        The most packets lost in a row, short of a long gap.
    period
        The usual seconds from one packet to the next, or 0 if times are not known.
    dated
        Whether the times are of the calendar, and so comparable with another receiver's.
    stamped
        What the stamps are: RTP timestamps, or the sequence numbers themselves, which are "wide"
        if they go past 16 bits and "narrow" if they might have but never wrap.
    """

    segments: tuple[Segment, ...]
    packets: int
    strays: int
    longest_loss: int
    period: float
    dated: bool
    stamped: Literal["rtp", "wide", "narrow"] | None


def build_track(
    numbers: Ints,
    *,
    stamps: NDArray[Any] | None = None,
    times: Floats | None = None,
    dated: bool = False,
) -> Track:
    """The track of sequence `numbers`, in order of arrival, with any RTP timestamps and times."""
    wide = numbers.max() >= CYCLE
    positions = np.empty_like(numbers)
    unwrap(numbers, 1 << 32 if wide else CYCLE, positions)
    strays = int(np.count_nonzero(positions == STRAY))
    if strays > max(MISORDER, len(numbers) // 20):
        raise InputError(
            f"{strays:,} of its sequence numbers belong to another count than their neighbours; "
            "it seems to mix two streams"
        )
    if strays or (positions[1:] <= positions[:-1]).any():
        positions, first = np.unique(positions, return_index=True)
        positions, first = positions[bool(strays) :], first[bool(strays) :]
        numbers = numbers[first]
        stamps, times = (None if values is None else values[first] for values in (stamps, times))
    if stamps is not None and (stamps == stamps[0]).all():
        stamps = None
    stamped: Literal["rtp", "wide", "narrow"] | None = None if stamps is None else "rtp"

    steps = np.diff(positions)
    longest = _longest_stretch(steps)
    period = 0.0 if times is None or np.isnan(times).any() else _slope(positions, times, longest)
    times = times if period > 0 else None
    breaks = _find_breaks(positions, steps, stamps, times, period, longest, bool(wide))

    if stamps is None and (wide or (numbers == positions).all()):
        stamps, stamped = numbers, "wide" if wide else "narrow"
    return Track(
        _cut(positions, stamps, times, breaks),
        packets=len(positions),
        strays=strays,
        longest_loss=int(steps.max(initial=1, where=steps < _LONG_GAP)) - 1,
        period=max(period, 0.0),
        dated=dated and times is not None,
        stamped=stamped,
    )


def _longest_stretch(steps: Ints) -> Ints:
    """The indices of a few packets, spread over the longest stretch without a jump."""
    edges = np.concatenate([[0], np.flatnonzero(steps > DROPOUT) + 1, [len(steps) + 1]])
    best = np.diff(edges).argmax()
    return np.unique(np.linspace(edges[best], edges[best + 1] - 1, 17).astype(np.int64))


def _slope(positions: Ints, values: NDArray[Any], sample: Ints) -> float:
    """How much `values` usually grow from one position to the next."""
    slopes = np.diff(values[sample].astype(float)) / np.diff(positions[sample])
    return float(np.median(slopes)) if len(slopes) else 0.0


def _find_breaks(
    positions: Ints,
    steps: Ints,
    stamps: NDArray[Any] | None,
    times: Floats | None,
    period: float,
    sample: Ints,
    wide: bool,
) -> list[tuple[int, int, bool]]:
    """For each segment but the first: its first packet, positions to add, and `restarted`."""
    suspect = steps >= _LONG_GAP
    if times is not None and not wide:  # the numbers may have gone full circle during a pause
        suspect |= np.diff(times) > period * CYCLE / 2
    before = np.flatnonzero(suspect)
    gap = length = steps[before]
    split = restart = gap > DROPOUT
    if wide:  # no need to go all the way round 32 bits
        length = np.where(gap > MAX_SPAN // 10, gap % CYCLE + CYCLE, gap)
    if times is not None:
        elapsed = times[before + 1] - times[before]
        if not wide:
            wraps = np.rint((np.clip(elapsed, 0, period * MAX_SPAN / 10) / period - gap) / CYCLE)
            length = gap + CYCLE * np.maximum(wraps, 0).astype(np.int64) * (gap >= _LONG_GAP)
        restart = length * period > _RATE_FACTOR * elapsed + _BUNCH_SECONDS
        restart |= (length > DROPOUT) & (elapsed > _RATE_FACTOR * length * period)
        # Some number of wraps fits any long pause, so there the clock alone proves nothing.
        unproven = (length > CYCLE // 2) & (not wide)
        ticks = 0.0 if stamps is None else _slope(positions, stamps, sample) / period
        if stamps is not None and ticks > 0:
            advance = (stamps[before + 1].astype(np.int64) - stamps[before]).astype(np.int32)
            restart |= abs(advance / ticks - elapsed) > _STAMP_SECONDS + _STAMP_SHARE * elapsed
            unproven &= positions[before + 1] % CYCLE < MISORDER
        restart |= unproven
        split = split | restart | (elapsed > period * CYCLE / 2)
    if np.count_nonzero(split) >= MAX_SEGMENTS:
        raise InputError(
            f"its sequence numbers jump {np.count_nonzero(split):,} times; the limit is "
            f"{MAX_SEGMENTS - 1}"
        )
    added = np.cumsum((length - gap)[split])
    first = before[split] + 1
    return list(zip(first.tolist(), added.tolist(), restart[split].tolist(), strict=True))


def _cut(
    positions: Ints,
    stamps: NDArray[Any] | None,
    times: Floats | None,
    breaks: list[tuple[int, int, bool]],
) -> tuple[Segment, ...]:
    check_span(int(positions[-1] - positions[0]) + (breaks[-1][1] if breaks else 0))
    segments = []
    edges = [(0, 0, False), *breaks, (len(positions), 0, False)]
    for (first, added, restarted), (end, _, _) in pairwise(edges):
        own = positions[first:end]
        flags = np.zeros(own[-1] - own[0] + 1, bool)
        flags[own - own[0]] = True
        stride = min(1 << (len(flags) // _MARKS).bit_length(), CYCLE)
        marked = own & (stride - 1) == 0
        gaps = np.flatnonzero(np.diff(own) >= _LONG_GAP)
        marked[[0, -1]] = marked[gaps] = marked[gaps + 1] = True
        marks = first + np.flatnonzero(marked)
        segment = Segment(
            int(own[0]),
            int(own[-1]) + 1,
            pack_row(flags),
            positions[marks],
            None if stamps is None else stamps[marks].astype(np.int64),
            None if times is None else times[marks],
            restarted,
        )
        segments.append(segment.moved(added))
    return tuple(segments)


def check_span(span: int) -> None:
    """Refuse a run that is past the limit."""
    if span > MAX_SPAN:
        raise InputError(f"the sequence numbers span {span:,} probes; the limit is {MAX_SPAN:,}")
