"""Running through frames in order: compiled while all is as expected, with care where it is not."""

import numpy as np

from obliq.common.checks import Floats
from obliq.fiber.kernels.following import accept, follow, freedom
from obliq.fiber.kernels.memory import LEVEL, Memory, coast
from obliq.fiber.kernels.terms import HEIGHT, WIDTH
from obliq.fiber.kernels.tied import Scene, linear_model
from obliq.fiber.tracking.recovery import NOISY, Attempt, explain
from obliq.fiber.tracking.start import first_memory

#: For so many frames, what happened in an odd one is forgotten if the next is as expected before.
PROBATION = 8


class Tracker:
    """Fits the frames that it is fed, from the scene's first on, into `record` and `misfit`."""

    def __init__(self, scene: Scene, noise: float, record: Floats, misfit: Floats) -> None:
        self._scene, self._record, self._misfit = scene, record, misfit
        self._memory = first_memory(scene, noise)
        self._linear = linear_model(scene, self._memory.mean)
        #: The memory from before the odd frames, and the row of the first of them.
        self._before: tuple[Memory, int] | None = None

    def feed(self, frames: Floats, row: int) -> None:
        """Fit the next frames, whose rows in the record start at `row`."""
        done = 0
        while done < len(frames):
            if self._before is None:
                done += self._follow(self._memory, frames[done:], row + done)
                if done == len(frames):
                    break
                self._before = Memory(*(array.copy() for array in self._memory)), row + done
                self._recover(frames[done], row + done)
            else:
                self._feed_on_probation(frames[done : done + 1], row + done)
            if self._before is not None:
                coast(self._before[0])
            done += 1

    def _feed_on_probation(self, frame: Floats, row: int) -> None:
        assert self._before is not None
        before, since = self._before
        if np.isfinite(frame).all() and self._follow(before, frame, row):
            self._memory, self._before = before, None
            return
        if not self._follow(self._memory, frame, row):
            self._recover(frame[0], row)
        if row - since >= PROBATION:
            self._before = None

    def _follow(self, memory: Memory, frames: Floats, row: int) -> int:
        self._linear, done = follow(
            self._scene, self._linear, memory, frames, self._record, self._misfit, row
        )
        return done

    def _recover(self, frame: Floats, row: int) -> None:
        scene, memory = self._scene, self._memory
        attempt = explain(scene, self._linear, memory, frame)
        self._linear, level = attempt.linear, attempt.fit.squares / freedom(scene)
        _adopt(attempt)
        accept(scene, memory, attempt.fit, self._linear.first, 0.0, self._record, self._misfit, row)
        if level > NOISY * memory.noise[LEVEL] or not attempt.present.any():
            usual = memory.noise[LEVEL]
            memory.noise[LEVEL] = (
                level if attempt.present.any() else np.clip(level, usual, 2 * usual)
            )


def _adopt(attempt: Attempt) -> None:
    """Make the attempt's ties the memory's, so that it can learn from the attempt's fit."""
    memory, count = attempt.memory, len(attempt.found)
    broken = (attempt.variance > memory.variance)[:count] & attempt.present[:, None]
    memory.drift[broken & ~attempt.found[:, None]] *= 4
    memory.mean[:count] = np.where(broken, attempt.values, attempt.mean[:count])
    memory.variance[:] = attempt.variance
    memory.age[attempt.found & (memory.age > 2)] = 0
    memory.age[~attempt.present] = 0
    memory.merged[broken[:, HEIGHT] | broken[:, WIDTH] | attempt.found] = False
