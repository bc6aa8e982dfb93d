"""The four kinds of benchmark. Each is a decorator for a function that sets one up.

A module in ``benchmarks/PART/`` is found by itself. It imports its peer inside the function.
"""

import time
import tracemalloc
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from obliq.common.threads import limit_threads

# Timing repeats each call until both are reached, or the budget is, and keeps the best.
_REPEATS, _SECONDS, _BUDGET_SECONDS = 5, 1.0, 8.0
# What a tenfold size may cost beyond its due, as it leaves the processor's caches.
_GROWTH_SLACK = 1.6


@dataclass(frozen=True)
class Figure:
    """One measurement, and the range that its target allows, if it has one."""

    name: str
    value: float
    at_least: float | None = None
    at_most: float | None = None
    detail: str = ""

    @property
    def met(self) -> bool:
        """Whether the value is within its target. NaN is not."""
        above = self.at_least is None or self.value >= self.at_least
        return above and (self.at_most is None or self.value <= self.at_most)


@dataclass(frozen=True)
class Heat:
    """One input, ready for both sides of a race.

    `judge` takes our answer and the peer's, and gives the figure which shows that ours is at least
    as good. `work` gives how much an answer is worth, where that differs, as for effective samples.
    """

    ours: Callable[[], Any]
    peer: Callable[[], Any]
    judge: Callable[[Any, Any], Figure]
    work: Callable[[Any], float] = lambda _: 1.0


#: Every benchmark, by ``kind/name``.
BENCHMARKS: dict[str, Callable[[], Iterable[Figure]]] = {}


def accuracy(name: str) -> Callable[[Callable[[], Iterable[Figure]]], Any]:
    """Register a function that yields figures."""
    return lambda measure: BENCHMARKS.setdefault(f"accuracy/{name}", measure)


def memory(name: str) -> Callable[[Callable[[], Iterable[Figure]]], Any]:
    """Register a function that yields figures of a whole process's memory."""
    return lambda measure: BENCHMARKS.setdefault(f"memory/{name}", measure)


def race(name: str, *, peer: str, at_least: float) -> Callable[[Callable[[], Heat]], Any]:
    """Register a `Heat`, to be timed on one thread after warm-up."""

    def measure(prepare: Callable[[], Heat]) -> Iterator[Figure]:
        heat = prepare()
        with limit_threads(1):
            (our_time, ours), (peer_time, theirs) = best_times(heat.ours, heat.peer)
        ratio = (heat.work(ours) / our_time) / (heat.work(theirs) / peer_time)
        detail = f"{our_time:.3g} s against {peer_time:.3g} s for {peer}"
        yield Figure("times as fast", ratio, at_least=at_least, detail=detail)
        yield heat.judge(ours, theirs)

    return _register(f"race/{name}", measure)


def growth(name: str, *, power: int = 1) -> Callable[[Callable[[int], Callable[[], Any]]], Any]:
    """Register a function from a scale, 1 or 10, to a call on that many times the usual size.

    Time and peak memory may grow with the scale to this `power`.
    """

    def measure(prepare: Callable[[int], Callable[[], Any]]) -> Iterator[Figure]:
        calls = prepare(1), prepare(10)
        most = _GROWTH_SLACK * 10**power
        with limit_threads(1):
            small, large = (seconds for seconds, _ in best_times(*calls))
            yield Figure("time, x", large / small, None, most, f"{small:.3g} s to {large:.3g} s")
            small, large = (peak_bytes(call) / 1e6 for call in calls)
            yield Figure("memory, x", large / small, None, most, f"{small:.3g} to {large:.3g} MB")

    return _register(f"growth/{name}", measure)


def cores(
    name: str, *, at_least: float | None = 1.6
) -> Callable[[Callable[[], Callable[[], Any]]], Any]:
    """Register a function that returns a call which should use all cores by default."""

    def measure(prepare: Callable[[], Callable[[], Any]]) -> Iterator[Figure]:
        call = prepare()
        (one, _), (two, _) = best_times(limit_threads(1)(call), limit_threads(2)(call))
        yield Figure(
            "two cores over one", one / two, at_least, detail=f"{one:.3g} s to {two:.3g} s"
        )

    return _register(f"cores/{name}", measure)


def _register(key: str, measure: Callable[[Any], Iterable[Figure]]) -> Callable[[Any], Any]:
    def register(prepare: Any) -> Any:
        BENCHMARKS[key] = lambda: measure(prepare)
        return prepare

    return register


def best_times(*calls: Callable[[], Any]) -> list[tuple[float, Any]]:
    """Each call's least time and its answer. The calls take turns, after one warm-up each."""
    answers = [call() for call in calls]
    times: list[list[float]] = [[] for _ in calls]
    while True:
        for call, taken in zip(calls, times, strict=True):
            start = time.perf_counter()
            call()
            taken.append(time.perf_counter() - start)
        spent = sum(map(sum, times))
        if spent > _BUDGET_SECONDS or (spent > _SECONDS and len(times[0]) >= _REPEATS):
            return list(zip(map(min, times), answers, strict=True))


def peak_bytes(call: Callable[[], Any]) -> int:
    """The most memory that a call holds at once, in Python, NumPy and the kernels."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
