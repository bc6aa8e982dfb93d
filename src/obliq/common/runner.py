"""Running many independent tasks: on the local cores, or on a Dask cluster."""

import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import TypeVar

from cyclopts import Parameter

from obliq.common.errors import InputError
from obliq.common.threads import limit_threads, thread_count

T = TypeVar("T")
R = TypeVar("R")

MAX_JOBS = 1024
# Starting worker processes takes about this long, so less work than twice that stays in this one.
_START_SECONDS = 1.0
# The most tasks in a local batch, and about the fewest batches for a worker.
_BATCH = 32
_CONNECT_SECONDS = 10
# Few enough for a Dask scheduler, and enough to keep a large cluster busy.
_CLUSTER_CHUNKS = 2000


@Parameter(name="*", group="Workers")
@dataclass(frozen=True, kw_only=True)
class Workers:
    """Where tasks run.

    Parameters
    ----------
    jobs
        How many local processes to use. By default, one per core.
    scheduler
        The address of a Dask scheduler to use instead, such as tcp://127.0.0.1:8786.
    """

    jobs: int | None = None
    scheduler: str | None = None

    def run(self, function: Callable[[T], R], tasks: Sequence[T]) -> Iterator[tuple[int, R]]:
        """Yield each task's index and result, as they finish. Every task gets one thread.

        `function` and the tasks must be picklable.
        """
        if self.jobs is not None and not 1 <= self.jobs <= MAX_JOBS:
            raise InputError(f"--jobs must be from 1 to {MAX_JOBS}, not {self.jobs}")
        if self.scheduler is None:
            return _run_locally(function, tasks, self.jobs)
        if self.jobs is not None:
            raise InputError("give --jobs or --scheduler, not both")
        return _run_on_cluster(function, tasks, self.scheduler)


#: The default of a command's ``workers`` parameter.
LOCAL = Workers()


def _run_one(function: Callable[[T], R], index: int, task: T) -> tuple[int, R]:
    with limit_threads(1):
        return index, function(task)


def _run_locally(
    function: Callable[[T], R], tasks: Sequence[T], jobs: int | None
) -> Iterator[tuple[int, R]]:
    from threadpoolctl import threadpool_limits

    count = jobs or thread_count()
    done, started = 0, 0.0
    with threadpool_limits(1):
        # The first task always runs here, so that the workers find its kernels compiled.
        for index, task in enumerate(tasks):
            if done and count > 1 and len(tasks) - done > 1:
                spent = time.perf_counter() - started
                left = spent / max(done - 1, 1) * (len(tasks) - done)
                if jobs or (spent > 0.05 and left > 2 * _START_SECONDS):
                    break
            yield _run_one(function, index, task)
            done, started = done + 1, started or time.perf_counter()
        else:
            return

    from joblib import Parallel, delayed, parallel_config

    # joblib's own batches grow to seconds, for which one core would wait at the end.
    size = min(len(tasks) // (count * _BATCH) + 1, _BATCH)
    calls = (delayed(_run_one)(function, index, tasks[index]) for index in range(done, len(tasks)))
    config = parallel_config("loky", inner_max_num_threads=1, initializer=_end_with_parent)
    with config, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="joblib")  # of tasks dropped after Ctrl-C
        yield from Parallel(
            count, batch_size=size, return_as="generator_unordered", max_nbytes=None
        )(calls)


def _end_with_parent() -> None:
    """Keep a worker from outliving a command that is killed, and leave Ctrl-C to that command."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _run_chunk(
    function: Callable[[T], R], start: int, tasks: Callable[[], Sequence[T]]
) -> list[tuple[int, R]]:
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        return [_run_one(function, index, task) for index, task in enumerate(tasks(), start)]


def _run_on_cluster(
    function: Callable[[T], R], tasks: Sequence[T], address: str
) -> Iterator[tuple[int, R]]:
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise InputError(
            '--scheduler needs the extra "cluster": pip install ".[cluster]"'
        ) from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    size = len(tasks) // _CLUSTER_CHUNKS + 1
    with client:
        # Hidden in a method, a chunk is not searched by Dask for things that look like its keys.
        futures = [
            client.submit(
                _run_chunk, function, start, list(tasks[start : start + size]).copy, pure=False
            )
            for start in range(0, len(tasks), size)
        ]
        for future in as_completed(futures, loop=client.loop):
            try:
                yield from future.result()
            except (KilledWorker, CancelledError) as error:
                raise InputError(f"the cluster at {address} gave up on a task: {error}") from None
            future.release()
