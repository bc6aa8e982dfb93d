"""Explaining a frame that is not as expected: by a step, a fade, a jump, a return, or not at all.

Ties are loosened only where the frame objects to them, so that the other gratings keep theirs.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from obliq.common.checks import Bools, Floats, Ints
from obliq.fiber.kernels.following import FOUND, LEAST_HEIGHT, freedom, is_sound
from obliq.fiber.kernels.memory import LEVEL, Memory, surprise
from obliq.fiber.kernels.scan import BOX, box_scores
from obliq.fiber.kernels.terms import CENTER, HEIGHT, WIDTH
from obliq.fiber.kernels.tied import FITTED, Linear, Scene, Solution, fit_tied
from obliq.fiber.tracking.identity import identify
from obliq.fiber.tracking.start import loose_variances

#: A squared score of three deviations: enough to loosen a tie, or to keep a grating.
NOTABLE = 9.0
#: What a broken tie, a missing grating or a jump costs an explanation, in noise variances.
EVENT = 16.0
#: A frame whose residual has this many times the usual variance may be spoilt.
NOISY = 4.0


@dataclass(frozen=True, eq=False)
class Attempt:
    """One explanation of a frame: the ties `mean` and `variance`, and the fit under them.

    `found` marks the gratings that a search has placed.
    """

    scene: Scene
    memory: Memory
    frame: Floats
    linear: Linear
    mean: Floats
    variance: Floats
    found: Bools
    fit: Solution

    @property
    def noise(self) -> float:
        """The variance that weighs the residual against the ties."""
        return float(self.memory.noise[LEVEL] * self.scene.colour)

    @property
    def values(self) -> Floats:
        """The gratings' fitted parameters."""
        return self.fit.values[: len(self.found)]

    @property
    def present(self) -> Bools:
        return self.variance[: len(self.found), HEIGHT] > 0

    @cached_property
    def surprises(self) -> Floats:
        """Each parameter's squared score against its tie."""
        tables = (self.values, self.fit.variances, self.mean, self.variance)
        scores = map(surprise, *(table[: len(self.found)].ravel().tolist() for table in tables))
        return np.fromiter(scores, float).reshape(-1, FITTED) * self.present[:, None]

    @property
    def cost(self) -> float:
        """The sum of squares, and what the changes in height and width and the events cost."""
        stayed = np.flatnonzero(self.present & ~self.found)
        mean, variance = self.memory.mean[stayed], self.memory.variance[stayed]
        changes = ((self.values[stayed] - mean) ** 2 / variance)[:, [HEIGHT, WIDTH]]
        events = EVENT * (len(self.found) - len(stayed))
        return float(self.fit.squares / self.noise + np.minimum(changes, EVENT).sum() + events)

    def refit(
        self, rows: Ints, *, start: Floats, mean: Floats, variance: Floats, found: bool = False
    ) -> "Attempt":
        """The attempt in which the gratings `rows` have these starting values and ties."""
        tables = [table.copy() for table in (self.fit.values, self.mean, self.variance)]
        for table, new in zip(tables, (start, mean, variance), strict=True):
            table[rows] = new
        marks = self.found.copy()
        marks[rows] = (marks[rows] | found) & (variance[:, HEIGHT] > 0)
        start, mean, variance = tables
        linear, fit = fit_tied(
            self.scene, self.linear, self.frame, start, mean, variance, self.noise
        )
        return replace(self, linear=linear, mean=mean, variance=variance, found=marks, fit=fit)

    def without(self, rows: Ints) -> "Attempt":
        """The attempt in which the gratings `rows` are missing."""
        mean = self.scene.terms[rows, :FITTED] * (0, 0, 1) + self.memory.mean[rows] * (0, 1, 0)
        return self.refit(rows, start=mean, mean=mean, variance=loose_variances(mean))

    def placing(self, rows: Ints, start: Floats) -> "Attempt":
        """The attempt in which the gratings `rows` are looked for afresh, from `start`."""
        mean = self.scene.terms[rows, :FITTED]
        mean[:, CENTER] = start[:, CENTER]
        variance = loose_variances(np.maximum(mean, start))
        return self.refit(rows, start=start, mean=mean, variance=variance, found=True)


def explain(scene: Scene, linear: Linear, memory: Memory, frame: Floats) -> Attempt:
    """The best explanation of `frame`. `memory` is not changed."""
    mean, variance, noise = memory.mean, memory.variance, memory.noise[LEVEL] * scene.colour
    linear, fit = fit_tied(scene, linear, frame, mean, mean, variance, noise)
    tied = Attempt(scene, memory, frame, linear, mean, variance, np.zeros_like(memory.merged), fit)
    loose = _prune(_loosen(_mirror(tied)))
    best = _search(loose)
    rows = np.flatnonzero(loose.present & (loose.variance != variance)[: len(loose.found), HEIGHT])
    if len(rows) and not best.present.all():  # perhaps the missing one hides under a neighbour
        start = loose.values[rows] * (0, 1, 0) + mean[rows] * (1, 0, 1)
        free = np.maximum(variance[rows], loose_variances(start) * (0, 1, 0))
        hiding = _search(loose.refit(rows, start=start, mean=start, variance=free))
        best = hiding if hiding.cost < best.cost - NOTABLE else best
    return _distrust(_rename(best))


def _mirror(attempt: Attempt) -> Attempt:
    """Try each merged pair the other way round, which fits alike but for the pair's skew."""
    merged = np.flatnonzero(attempt.memory.merged & attempt.present)
    merged = merged[np.argsort(attempt.values[merged, CENTER])]
    for pair in np.column_stack([merged[:-1], merged[1:]]):
        mean, variance, start = attempt.mean[pair], attempt.variance[pair], attempt.mean[pair]
        centers, areas = attempt.values[pair, CENTER], mean[:, HEIGHT] * mean[:, WIDTH]
        if np.ptp(centers) > mean[:, WIDTH].sum():
            continue
        variance[:, CENTER] = loose_variances(mean)[:, CENTER]
        start[:, CENTER] = centers
        straight = attempt.refit(pair, start=start, mean=mean, variance=variance)
        start[:, CENTER] = 2 * np.average(centers, weights=areas) - centers
        turned = attempt.refit(pair, start=start, mean=mean, variance=variance)
        if turned.cost < straight.cost - NOTABLE:
            attempt = turned
    return attempt


def _loosen(attempt: Attempt) -> Attempt:
    """Free the tied parameters that the frame objects to, one kind at a time."""
    count = len(attempt.found)
    loose = loose_variances(attempt.mean[:count])
    for _ in range(2 * FITTED):
        scores = attempt.surprises * (attempt.variance[:count] < loose)
        if scores.max() < NOTABLE:
            break
        kind = scores.max(axis=0).argmax()
        rows = np.flatnonzero(scores[:, kind] >= NOTABLE)
        variance = attempt.variance[rows]
        variance[:, kind] = loose[rows, kind]
        mean = attempt.mean[rows]
        attempt = attempt.refit(rows, start=mean, mean=mean, variance=variance)
    return attempt


def _prune(attempt: Attempt) -> Attempt:
    """Drop the gratings that the frame does not show, or shows only by sharing another's peak."""
    while len(rows := np.flatnonzero(attempt.present)):
        fit, heights = attempt.fit, attempt.values[rows, HEIGHT]
        sound = np.array([is_sound(attempt.scene, fit.values, fit.alone, k) for k in rows.tolist()])
        sound &= ~attempt.found[rows] | (heights**2 > FOUND * fit.alone[rows, HEIGHT])
        scores = heights**2 / fit.variances[rows, HEIGHT]
        if sound.all() and scores.min() > NOTABLE:
            break
        attempt = attempt.without(rows[[scores.argmin()]] if sound.all() else rows[~sound])
    return attempt


def _search(attempt: Attempt) -> Attempt:
    """Put missing gratings on the peaks of the residual, for as long as that pays."""
    while len(missing := np.flatnonzero(~attempt.present).tolist()):
        rows, starts = [], []
        for place, height in _peaks(attempt, missing):
            k = missing.pop(int(np.argmin(np.abs(attempt.memory.mean[missing, CENTER] - place))))
            rows.append(k)
            starts.append((height, place, attempt.scene.terms[k, WIDTH]))
        if not rows:
            break
        trial = _prune(attempt.placing(np.array(rows), np.array(starts)))
        gain = (attempt.fit.squares - trial.fit.squares) / attempt.noise
        if not (gain > FOUND and trial.present.sum() > attempt.present.sum()):
            break
        attempt = trial
    return attempt


def _peaks(attempt: Attempt, missing: list[int]) -> list[tuple[float, float]]:
    """The places and heights of the residual's clearest peaks, at most one per missing grating."""
    scene = attempt.scene
    width, least = scene.terms[missing, WIDTH].min(), scene.limits[missing, LEAST_HEIGHT].min()
    places, scores, heights = box_scores(
        scene.setup.axis, scene.sums, attempt.fit.residual, BOX * width, width / 4
    )
    scores = np.where(heights > least, scores, 0)
    # Under compression a strong peak raises false ones, so the weak wait for the next round.
    lowest = max(np.sqrt(EVENT * attempt.noise), 0.6 * scores.max())
    peaks: list[tuple[float, float]] = []
    while len(peaks) < len(missing) and scores[top := scores.argmax()] >= lowest:
        peaks.append((places[top], heights[top]))
        scores[np.abs(places - places[top]) < 2 * scene.terms[missing, WIDTH].max()] = 0
    return peaks


def _rename(attempt: Attempt) -> Attempt:
    """Give each peak to the grating that it most likely is."""
    rows = np.flatnonzero(attempt.present)
    owners = identify(attempt.scene, attempt.memory, attempt.values[rows], rows)
    renamed = owners != rows
    if not renamed.any():
        return attempt
    start, left = attempt.values[rows[renamed]], np.setdiff1d(rows, owners)
    return _prune(attempt.placing(owners[renamed], start).without(left))


def _distrust(attempt: Attempt) -> Attempt:
    """In a frame that fits badly, keep only the gratings that stand out of its own residual."""
    fit, rows = attempt.fit, np.flatnonzero(attempt.present)
    ratio = fit.squares / freedom(attempt.scene) / attempt.memory.noise[LEVEL]
    if ratio < NOISY or not len(rows):
        return attempt
    energies = fit.values[rows, HEIGHT] ** 2 / fit.alone[rows, HEIGHT]
    weak = (energies < FOUND * ratio) | ~(energies.sum() * attempt.noise > fit.squares)
    return attempt.without(rows[weak]) if weak.any() else attempt
