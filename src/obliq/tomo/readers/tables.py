"""Receptions from tables: one receiver's sequence numbers, or every receiver's 0 and 1."""

import re
from pathlib import Path

import numpy as np

from obliq.common.checks import Floats, Ints
from obliq.common.errors import InputError, blame
from obliq.common.table import NoRowsError, Table, read_table
from obliq.tomo.kernels.unwrapping import MISORDER
from obliq.tomo.readers.track import CYCLE, Track, build_track
from obliq.tomo.receptions import Receptions, check_size, pack_row, word_count

#: Below this, a float holds every whole number.
MAX_SEQUENCE_NUMBER = 10**15

_SEQUENCE = ("seq", "sequence", "sequence number", "seq no", "seq num", "rtp.seq", "icmp_seq")
_TIME = ("time", "time_s", "time_ms", "time_us", "time_ns", "frame.time_epoch", "arrival")
_INDEX = (*_SEQUENCE, *_TIME, "probe", "index", "packet", "timestamp", "#")
_UNITS = {"ms": 1e-3, "us": 1e-6, "\N{MICRO SIGN}s": 1e-6, "ns": 1e-9}
# Seconds since 1970 have had ten digits from 2001 on.
_DATED_SECONDS = 1e9
# A table with words in it, no `seq` column and fewer rows is rather a list of hosts or settings.
_LIST_ROWS = 64


class NoSequenceError(InputError):
    """A file that was not meant to hold sequence numbers."""


def read_sequences(path: Path) -> tuple[Track | None, tuple[str, ...]]:
    """One receiver's track, None if it got nothing, and notes."""
    try:
        table = read_table(path, columns=1)
    except NoRowsError:
        return None, ()
    with blame(path):
        column = _sequence_column(table)
        numbers = _sequence_numbers(table, column)
        _refuse_several_streams(table)
        times = _times(table, column)
        rows = _arrival_order(numbers, times)
        if (got := _arrived(table)) is not None:
            rows = np.arange(len(numbers))[rows]
            rows = rows[got[rows] == 1]
        stamp = table.find("rtp.timestamp")
        stamps = None if stamp is None else _sequence_numbers(table, stamp)[rows]
        numbers = np.ascontiguousarray(numbers[rows])
        if not len(numbers):
            return None, table.notes
        times = None if times is None else times[rows]
        dated = times is not None and bool(times.min() > _DATED_SECONDS)
        return build_track(numbers, stamps=stamps, times=times, dated=dated), table.notes


def _sequence_column(table: Table) -> int:
    named = table.find(*_SEQUENCE)
    if named is not None:
        return named
    is_list = len(table) < _LIST_ROWS and not all(map(table.is_numeric, range(table.width)))
    if not is_list and table.is_numeric(0) and table.find(*_TIME) != 0:
        sample = table.numbers(0, missing=True)[:1000]
        if len(sample) > 4 and _is_flags(sample):
            raise InputError("a table of 0 and 1 holds all the receivers, so it must come alone")
        if 2 * np.count_nonzero(sample == np.rint(sample)) >= len(sample):
            return 0
    raise NoSequenceError("neither its first column nor one named `seq` holds sequence numbers")


def _sequence_numbers(table: Table, column: int) -> Ints:
    values = table.numbers(column)
    bad = (values < 0) | (values > MAX_SEQUENCE_NUMBER) | (values != np.rint(values))
    if bad.any():
        row = int(bad.argmax())
        raise table.error(
            row,
            f"{table.text(column)[row][:40]} is not a sequence number, which is a whole number "
            "from 0 to the limit of 10^15",
        )
    return values.astype(np.int64)


def _refuse_several_streams(table: Table) -> None:
    column = table.find("ssrc", "rtp.ssrc")
    if column is not None and len(found := set(table.text(column))) > 1:
        raise InputError(f"it mixes {len(found)} streams, by their SSRC; keep the rows of one")


def _arrived(table: Table) -> Floats | None:
    """1 for each row that arrived, if the table lists lost probes as well."""
    for names, lost in ((("received", "got", "arrived"), False), (("lost", "dropped"), True)):
        column = table.find(*names)
        if column is not None and table.is_numeric(column) and _is_flags(table.numbers(column)):
            flags = _flags(table, column)
            return 1 - flags if lost else flags
    return None


def _times(table: Table, taken: int | None) -> Floats | None:
    """The arrival times in seconds, if the table has them as numbers."""
    column = next((c for name in _TIME if (c := table.find(name)) is not None), None)
    if column is None or column == taken or not table.is_numeric(column):
        return None
    times = table.numbers(column)
    if (abs(times) > 1e20).any():
        raise table.error(int(abs(times).argmax()), "this is not a time")
    if unit := re.search(rf"[\W_]({'|'.join(_UNITS)})\W*$", table.names[column].lower()):
        return times * _UNITS[unit[1]]
    while np.median(times) > 1000 * _DATED_SECONDS:  # since 1970, in a smaller unit
        times /= 1000
    return times


def _arrival_order(numbers: Ints, times: Floats | None) -> Ints | slice:
    """The rows in the order in which they arrived, even if the table was sorted or shuffled."""
    wide = numbers.max() >= CYCLE
    signed = np.int64 if wide else np.int16
    sample = numbers[:4096]
    # Two rows apart, so that a second copy of the stream that lags behind is not disorder.
    steps = (sample[2:] - sample[:-2]).astype(signed)
    ascending = bool((numbers[1:] >= numbers[:-1]).all())
    descending = len(steps) > 8 and np.mean(steps < 0) > 0.9
    shuffled = len(steps) > 8 and np.mean(steps < -MISORDER // 2) > 0.2
    if times is not None and (ascending or descending or shuffled):
        return _reversed(times) if descending else np.argsort(times, kind="stable")
    if descending:
        return np.arange(len(numbers))[::-1][_arrival_order(numbers[::-1], None)]
    if not (ascending or shuffled):
        return slice(None)
    order = np.argsort(numbers, kind="stable")
    gaps = np.diff(numbers[order], prepend=numbers[order[0]])
    if shuffled and len(np.unique(np.unique_counts(numbers).counts)) > 1:
        raise InputError(
            "the rows are not in the order of arrival, and some sequence numbers repeat; restore "
            "that order or add a `time` column"
        )
    # Sorting put what came after a wrap first.
    return np.roll(order, -int(gaps.argmax())) if not wide and gaps.max() > CYCLE // 2 else order


def _reversed(times: Floats) -> Ints:
    """The order of the times, with equal ones from the last row up."""
    return len(times) - 1 - np.argsort(times[::-1], kind="stable")


def read_flag_table(path: Path) -> tuple[Receptions, list[str]]:
    """The receptions in a table of 0 and 1 with a column per receiver, and notes."""
    table = read_table(path, columns=2)
    with blame(path):
        labels = [c for c in range(table.width) if _labels_rows(table, c)]
        columns = [c for c in range(table.width) if c not in labels]
        if len(columns) < 2:
            raise InputError(
                "one file must be a table of 0 and 1 with a column per receiver; sequence numbers "
                "need a file for each receiver"
            )
        check_size(len(columns), len(table))
        named = all(table.names[c] for c in columns)
        if table.has_header and not named:
            unnamed = next(c for c in columns if not table.names[c])
            raise InputError(f"column {unnamed + 1} has no receiver's name above it")
        names = tuple(table.names[c] if named else str(k) for k, c in enumerate(columns))
        times = _times(table, None) if labels else None
        order = slice(None) if times is None else np.argsort(times, kind="stable")
        received, present = np.empty((2, len(columns), word_count(len(table))), np.uint64)
        absent = 0
        for row, column in enumerate(columns):
            flags = _flags(table, column)[order]
            received[row], present[row] = pack_row(flags == 1), pack_row(~np.isnan(flags))
            absent += np.count_nonzero(np.isnan(flags))
        times = None if times is None or np.ptp(times) == 0 else times[order]
        receptions = Receptions(names, len(table), received, present if absent else None, times)
    notes = list(table.notes)
    if labels:
        spelled = ", ".join(repr(table.names[c]) if table.names[c] else str(c + 1) for c in labels)
        notes.append(f"Column {spelled} labels the probes, and is no receiver.")
    if absent:
        notes.append(f"{absent:,} empty cell(s) were taken to mean that nobody listened there.")
    return receptions, notes


def _labels_rows(table: Table, column: int) -> bool:
    """Whether a column numbers or dates the probes: by its name, or as the first and no flags."""
    named = re.sub(r"\s*[(\[].*", "", table.names[column]).casefold() in _INDEX
    if column > 0 and not named:
        return False
    if not table.is_numeric(column):
        return named or len(set(table.text(column))) > 3
    return not _is_flags(table.numbers(column, missing=True)[:1000])


def _is_flags(values: Floats) -> bool:
    """Whether the values are 0 and 1, but for a few slips or a count that only starts so."""
    return 3 * np.count_nonzero((values > 0) & (values != 1)) < max(len(values) - 1, 1)


def _flags(table: Table, column: int) -> Floats:
    """A column of 0 and 1, with NaN for an empty cell."""
    values = table.numbers(column, missing=True)
    bad = (values != 0) & (values != 1) & ~np.isnan(values)
    if bad.any():
        row = int(bad.argmax())
        name = repr(table.names[column]) if table.names[column] else column + 1
        raise table.error(row, f"column {name} holds {table.text(column)[row][:40]}, not 0 or 1")
    return values
