"""Choosing the shape, the widths and the count together."""

from dataclasses import replace

import numpy as np

from obliq.fiber.fitting import counting
from obliq.fiber.fitting.evidence import SHAPE_PRICE, advantage
from obliq.fiber.fitting.floor import spline, with_best_floor
from obliq.fiber.fitting.model import NO_TERMS, Model, blocks
from obliq.fiber.fitting.noise import threshold
from obliq.fiber.fitting.survey import first_model
from obliq.fiber.fitting.trace import Trace
from obliq.fiber.kernels.search import search
from obliq.fiber.kernels.terms import CENTER, FORM, WIDTH
from obliq.fiber.problem import MAX_COMPRESSED_GRATINGS
from obliq.fiber.pulses import Family, FlatTop, Gaussian, LongTailed, Pulse, UniformGrating

#: The rivals of the Gaussian.
FAMILIES = (FlatTop(), UniformGrating(), LongTailed())
#: The search for gratings of one width runs on whole spectra with up to this many gratings.
MAX_SEARCHED = 12


def candidates(trace: Trace, pulse: Pulse | None, count: int | None) -> list[Model]:
    """The best fit of each style, for the trace's own count; with `count`, of the search too."""
    empty = Model(trace, Gaussian(), False, False, NO_TERMS, NO_TERMS, trace.samples)
    if pulse is not None:
        empty = replace(_reshaped(empty, pulse), shared=pulse.width_range is not None)
    first = counting.outline(_start(empty))
    outlines = [first]
    if pulse is None and len(first):
        outlines += _other_shape(first)
    models = []
    for outline in outlines:
        own = counting.complete(outline)
        models += [own, *_of_one_width(own, None)]
    if count is None:
        return models
    winner = best(models)
    wanted = count + len(outsiders(winner, count))
    counted = [counting.with_count(model, wanted) for model in models]
    counted += [counting.untied(model) for model in counted if not model.shared]
    for model in {
        model.pulse.name: model for model in counted if not model.shared or pulse
    }.values():
        counted += _of_one_width(model, wanted)
    return [winner, *counted]


def best(models: list[Model]) -> Model:
    """The model that beats the others, met from the plainest up."""
    winner, *rest = sorted(models, key=len)
    for model in rest:
        if advantage(model, winner) > 0:
            winner = model
    return winner


def outsiders(model: Model, count: int | None) -> list[int]:
    """The gratings whose centre lies beyond the axis, but for those that `count` must include."""
    axis = model.trace.axis
    beyond = np.maximum(axis[0] - model.centers, model.centers - axis[-1])
    farthest = np.argsort(-beyond)[: int((beyond > 0).sum())]
    return list(farthest[: max(len(model) - (count or 0), 0)].tolist())


def _start(empty: Model) -> Model:
    trace = empty.trace
    if not trace.compressed:
        return first_model(empty, trace.samples)
    # There is no trace to look at, so first a search that takes whatever it finds makes one.
    level = replace(empty, shared=True, floor=spline(trace.axis, 0))
    sketch = _searched(level, MAX_COMPRESSED_GRATINGS, thorough=False)
    return first_model(empty, sketch.levels(np.concatenate([sketch.gratings, sketch.floor])), 0.0)


def _reshaped(model: Model, pulse: Pulse) -> Model:
    """`model`, not yet fitted, with this shape. A family's open parameter is to be fitted."""
    gratings, bends = model.gratings.copy(), False
    gratings[:, FORM] = 0
    if isinstance(pulse, Family) and pulse.form is None:
        pulse, bends = pulse.with_form(pulse.limits[1]), True
    return replace(model, pulse=pulse, bends=bends, gratings=gratings)


def _other_shape(gaussian: Model) -> list[Model]:
    """The outline in the family that best fits the tallest gratings, if it beats the Gaussian."""
    block = max(blocks(gaussian), key=lambda block: block.heights.max())
    if not len(block.floor):
        block = block.fit(floor=spline(block.trace.axis, 0))
    fits = [counting.thin(_reshaped(block, family).fit()) for family in FAMILIES]
    winner = best(fits)
    if advantage(winner, block) < -SHAPE_PRICE / 2:
        return []
    return [counting.outline(replace(_reshaped(gaussian, winner.pulse), bends=True).fit())]


def _of_one_width(model: Model, count: int | None) -> list[Model]:
    """Rivals of `model` whose gratings all have one width."""
    if not len(model):
        return []
    shared = model if model.shared else counting.tied(model)
    rivals = [] if model.shared else [shared if count else counting.thin(shared)]
    if len(model) <= (MAX_COMPRESSED_GRATINGS if model.trace.compressed else MAX_SEARCHED):
        most = count or len(model) + MAX_SEARCHED // 2
        found = _searched(shared, most, thorough=True, exactly=count is not None)
        found = with_best_floor(found)
        variances = map(found.noise.at, found.centers, found.widths)
        if count or all(map(found.noise.is_white, variances)):
            rivals.append(found if count else counting.thin(found))
    return rivals


def _searched(model: Model, most: int, *, thorough: bool, exactly: bool = False) -> Model:
    """The compiled search's gratings of one width, in the model's shape and on its kind of floor."""
    trace, setup = model.trace, model.setup()
    setup.bounds[:, CENTER] = trace.axis[0], trace.axis[-1]
    if not model.pulse.width_range:
        widest = 2 * model.widths.max() if len(model) else trace.span / 4
        setup.bounds[1, WIDTH] = max(widest, 2 * setup.bounds[0, WIDTH])
    price = 0.0
    if not exactly:
        most = min(most, (len(trace.samples) - len(model.floor)) // 3)
        price = threshold(1, 1e9) / len(trace.samples)
    found = search(setup, trace.sums, model.floor, most, price, thorough)
    return model.holding(*found).fit()
