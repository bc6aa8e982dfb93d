"""From the chosen model to a `Fit`: standard errors, and the reasons for doubt."""

import math
from dataclasses import replace

import numpy as np

from obliq.common.checks import Bools, Floats
from obliq.fiber.fitting import counting, evidence
from obliq.fiber.fitting.model import Model
from obliq.fiber.fitting.noise import threshold
from obliq.fiber.fitting.selection import outsiders
from obliq.fiber.kernels.search import FINE
from obliq.fiber.kernels.terms import CENTER, FORM
from obliq.fiber.problem import Problem
from obliq.fiber.pulses import Pulse
from obliq.fiber.result import Fit

METHOD = "offgrid"
#: A rival count is worth a word if it is within this many noise variances: odds of about 10 to 1.
CLOSE_CALL = 4.6
#: A misfit is worth a word once it reaches this share of the tallest grating's height.
POOR_FIT = 0.15


def report(
    problem: Problem, model: Model, rivals: list[Model], clipped: Bools, glitches: Bools
) -> Fit:
    """The result for `problem`, whose fit is `model`."""
    doubts = _count_doubts(problem, model, rivals)
    model = model.retabulated(1e-9).fit(tolerance=FINE).retabulated(1e-9)
    variances = model.variances[:, CENTER]
    model.gratings[:, FORM] = 0
    noise, trace = model.noise, model.trace
    beyond = outsiders(model, problem.count)
    kept = np.delete(np.arange(len(model)), beyond)
    heights, centers, widths = model.gratings[kept, :3].T.copy()
    local = np.array(list(map(noise.at, centers, widths)))
    errors = np.sqrt(variances[kept] * local * widening(noise.freedom))
    doubted = _unresolved(model) if problem.count else set()
    unresolved = tuple(index for index, k in enumerate(kept) if k in doubted)
    tops = problem.axis[clipped] if clipped.any() else np.empty(0)
    on_top = np.diff(np.searchsorted(tops, (centers - widths / 2, centers + widths / 2)), axis=0)
    saturated = tuple(np.flatnonzero(on_top).tolist())

    doubts += unresolved_doubts(unresolved, len(kept)) + range_doubts(model.pulse, widths)
    if saturated:
        doubts.append(
            f"The detector saturated on {_named(saturated)}; the flanks alone were fitted."
        )
    if glitches.any():
        place = problem.axis[glitches][0]
        doubts.append(
            f"{glitches.sum()} lone sample(s), the first at {place:.8g}, were left out as glitches."
        )
    if beyond:
        doubts.append(
            "A peak rises at an end of the trace; its centre lies outside and is not listed."
        )
    doubts += _fit_doubts(problem, model)

    baseline = None
    if len(model.floor) or beyond:
        whole = replace(model, trace=replace(trace, axis=problem.axis))
        baseline = trace.scale * whole.levels(np.concatenate([model.floor, model.gratings[beyond]]))
    return Fit(
        centers=centers,
        center_std=np.minimum(errors, trace.span),
        amplitudes=trace.scale * heights / np.array([model.pulse.gain_at(w) for w in widths]),
        widths=widths,
        theta=model.pulse.theta_at(widths[0]) if len(widths) else None,
        noise_std=problem.noise_std or trace.scale * math.sqrt(model.rss / max(model.freedom, 1)),
        pulse=model.pulse,
        method=METHOD,
        saturated=saturated,
        unresolved=unresolved,
        doubts=tuple(doubts),
        baseline=baseline,
        problem=problem,
    )


def widening(freedom: float) -> float:
    """The factor on a variance for not knowing the noise exactly: that of Student's t."""
    return 1 / (1 - 2 / freedom) if freedom > 3 else 3.0


def unresolved_doubts(unresolved: tuple[int, ...], count: int) -> list[str]:
    """The sentence for these gratings, if there are any."""
    if not unresolved:
        return []
    return [
        f"{count} grating{'s are' if count > 1 else ' is'} not resolved: the data do not tell "
        f"{_named(unresolved)} from a neighbour or from the noise."
    ]


def range_doubts(pulse: Pulse, widths: Floats) -> list[str]:
    """The sentence for a width that ran into the end of its range, if it did."""
    ends = pulse.width_range
    if ends and len(widths) and ends[0] < ends[1] and widths[0] in ends:
        return [
            "theta lies at an end of its range, so the pulse may be wider or narrower than fitted."
        ]
    return []


def _named(indices: tuple[int, ...]) -> str:
    numbers = ", ".join(str(index + 1) for index in indices)
    return f"gratings {numbers}" if len(indices) > 1 else f"grating {numbers}"


def _unresolved(model: Model) -> set[int]:
    """The gratings that are not worth their price, and those that they overlap."""
    noise = model.noise
    faint = counting.worths(model) < noise.white * threshold(1, noise.freedom)
    doubted = {*np.flatnonzero(faint).tolist(), *evidence.unmatched(model, counting.thin(model))[0]}
    return doubted.union(*(evidence.overlapping(model, k) for k in doubted))


def _count_doubts(problem: Problem, model: Model, rivals: list[Model]) -> list[str]:
    for rival in rivals:
        count = len(rival) - len(outsiders(rival, None))
        if problem.count is not None and count > problem.count:
            return [f"The data seem to hold {count} gratings, not {problem.count}."]
        differs = problem.count is None and len(rival) != len(model)
        if differs and evidence.advantage(model, rival) < CLOSE_CALL:
            return [
                f"{count} grating(s) fit almost as well; give the count or the shape if you can."
            ]
    return []


def _fit_doubts(problem: Problem, model: Model) -> list[str]:
    noise, trace, doubts = model.noise, model.trace, []
    if trace.given_variance and noise.white > max(trace.given_variance, trace.least_variance):
        found = trace.scale * math.sqrt(noise.white)
        doubts.append(
            f"The residual, {found:.3g} rms, exceeds the given noise; the errors follow it."
        )
    if not len(model):
        return doubts
    width = model.widths.min()
    places, scores, heights = trace.scan(model.residual, width / 2, width / 6)
    worst = np.argmax(np.abs(scores))
    clear = scores[worst] ** 2 > 2 * threshold(trace.points, noise.freedom) * noise.clutter(width)
    if clear and abs(heights[worst]) > POOR_FIT * model.heights.max():
        doubts.append(f"The fit is poor near {places[worst]:.8g}; look at the residual.")
    if problem.count is None and len(model) > 2 and len(model.floor):
        floor, lift = model.levels(model.floor), model.levels(model.gratings)
        if np.mean(lift > 0.05 * model.heights.min()) > 0.8 and lift.max() < 3 * floor.mean():
            doubts.append("No bare floor is in view, so these peaks may be ripple.")
    return doubts
