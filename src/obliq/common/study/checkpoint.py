"""A study's finished trials on disk: a line of settings, then a line of JSON per trial."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from obliq.common.errors import InputError
from obliq.common.files import whole_file
from obliq.common.study.definition import Outcome

FORMAT_VERSION = 1


class Plan(msgspec.Struct, frozen=True):
    """Everything that decides a study's table."""

    study: str
    trials: int
    seed: int
    input_sha256: str | None
    settings: list[dict[str, Any]]
    format_version: int = FORMAT_VERSION


class _Trial(msgspec.Struct, frozen=True):
    setting: int
    trial: int
    outcome: dict[str, dict[str, float | None]]


def read_checkpoint(path: Path, plan: Plan) -> dict[tuple[int, int], Outcome]:
    """The stored outcomes by (setting, trial). A line cut short by a kill counts as not there."""
    header, *lines = path.read_bytes().split(b"\n")
    number = 1
    try:
        _check_plan(msgspec.json.decode(header, type=Plan), plan, path)
        outcomes: dict[tuple[int, int], Outcome] = {}
        for line in lines[:-1]:
            number += 1
            stored = msgspec.json.decode(line, type=_Trial)
            outcomes[stored.setting, stored.trial] = {
                method: {name: math.nan if x is None else x for name, x in metrics.items()}
                for method, metrics in stored.outcome.items()
            }
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"the checkpoint is damaged ({error})", path, number) from None
    return outcomes


def _check_plan(stored: Plan, plan: Plan, path: Path) -> None:
    if stored.format_version > FORMAT_VERSION:
        raise InputError(f"format version {stored.format_version} needs a newer obliq", path)
    for field in ("study", "trials", "seed", "input_sha256", "settings"):
        was, now = getattr(stored, field), getattr(plan, field)
        if was != now:
            change = f"{field} {was}, not {now}" if isinstance(was, int | str) else f"other {field}"
            raise InputError(
                f"this folder was made with other settings ({change}); repeat those to resume, "
                "or choose another folder",
                path.parent,
            )


def start_checkpoint(path: Path, plan: Plan) -> None:
    """Write a checkpoint that holds no trial yet."""
    with whole_file(path) as stream:
        stream.write(msgspec.json.encode(plan) + b"\n")


@contextmanager
def extend_checkpoint(path: Path) -> Iterator[Callable[[int, int, Outcome], None]]:
    """Yield a function that stores one (setting, trial, outcome) at once."""
    with path.open("ab") as stream:
        stream.truncate(path.read_bytes().rindex(b"\n") + 1)

        def store(setting: int, trial: int, outcome: Outcome) -> None:
            numbers: dict[str, dict[str, float | None]] = {
                method: {name: float(x) for name, x in metrics.items()}
                for method, metrics in outcome.items()
            }
            stream.write(msgspec.json.encode(_Trial(setting, trial, numbers)) + b"\n")
            stream.flush()

        yield store
