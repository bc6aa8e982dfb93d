"""What a study is made of."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from numpy.random import Generator

    from obliq.common.study.results import Average, Results

#: One point of a study's grid, such as ``{"count": 4, "snr_db": -30}``.
Setting: TypeAlias = Mapping[str, Any]
#: What one trial measured: by method, then by metric. A metric may be left out, or NaN.
Outcome: TypeAlias = Mapping[str, Mapping[str, float]]


@dataclass(frozen=True, kw_only=True)
class Study:
    """Repeated trials on a grid of settings.

    Attributes
    ----------
    title
        What it reproduces, in a line.
    trials
        Per setting, in the publication.
    settings
        All with the same keys, and strings or numbers as values.
    metrics
        How each metric is averaged over the trials.
    trial
        A module-level function of the setting, the trial's own random generator, and what `load`
        returned. It draws one problem and gives it to every method.
    figures
        By file name, without suffix: a function that fills an empty figure.
    conclude
        The finding, in a sentence.
    load
        Reads ``--input``, if the study takes one. Without that option, trials get None.
    """

    title: str
    trials: int
    settings: Sequence[Setting]
    metrics: Mapping[str, Average]
    trial: Callable[[Setting, Generator, Any], Outcome]
    figures: Mapping[str, Callable[[Figure, Results], None]]
    conclude: Callable[[Results], str]
    load: Callable[[Path], Any] | None = None
