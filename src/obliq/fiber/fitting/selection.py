"""Choosing the shape, the widths and the count together."""

from dataclasses import replace

import numpy as np

from obliq.fiber.fitting import counting
from obliq.fiber.fitting.evidence import SHAPE_PRICE, advantage
from obliq.fiber.fitting.floor import spline, with_best_floor
from obliq.fiber.fitting.model import NO_TERMS, Model, blocks
from obliq.fiber.fitting.noise import CHANCE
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
#: It looks for at most this many more than make peaks of their own.
MAX_HIDDEN = 5
#: Below this many entries of the sampling matrix, even the first search can afford to be thorough.
SMALL = 20_000


def candidates(trace: Trace, pulse: Pulse | None, count: int | None) -> list[Model]:
    """The best fit of each style, for the trace's own count; with `count`, of the search too."""
    empty = Model(trace, Gaussian(), False, False, NO_TERMS, NO_TERMS, trace.samples)
    if pulse is not None:
        empty = replace(_reshaped(empty, pulse), shared=pulse.width_range is not None)
    first = _start(empty)
    first = counting.outline(
        _in_family(first, pulse) if isinstance(pulse, Family) and first.bends else first
    )
    models = _completions(first)
    if pulse is None and len(first) and (others := _other_shapes(first)):
        # Gaussians can build up any peak. They are believed if they leave nothing; else only as a
        # plainer shape for the gratings that a suppler one has found.
        supple = [model for outline in others for model in _completions(outline)]
        models = [model for model in models if model.leaves_white_noise]
        models += [*supple, counting.thin(_reshaped(best(supple), Gaussian()).fit())]
    if count is None:
        return models
    winner = best(models)
    wanted = count + len(outsiders(winner, count))
    counted = [counting.untied(counting.with_count(model, wanted)) for model in models]
    for model in {model.pulse.name: model for model in counted}.values():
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


def _completions(outline: Model) -> list[Model]:
    return [counting.complete(outline), *_of_one_width(outline, None)]


def _start(empty: Model) -> Model:
    trace = empty.trace
    if not trace.compressed:
        return first_model(empty, trace.samples)
    # There is no trace to look at, so first a search that takes whatever it finds makes one.
    level = replace(empty, shared=True, floor=spline(trace.axis, 0))
    sketch = _searched(level, MAX_COMPRESSED_GRATINGS, thorough=trace.mixing.size < SMALL)[-1]
    return first_model(empty, sketch.levels(np.concatenate([sketch.gratings, sketch.floor])), 0.0)


def _reshaped(model: Model, pulse: Pulse) -> Model:
    """`model`, not yet fitted, with this shape. A family's open parameter is to be fitted."""
    gratings, bends = model.gratings.copy(), False
    gratings[:, FORM] = 0
    if isinstance(pulse, Family) and pulse.form is None:
        pulse, bends = pulse.with_form(pulse.limits[1]), True
    return replace(model, pulse=pulse, bends=bends, gratings=gratings)


def _other_shapes(gaussian: Model) -> list[Model]:
    """The outline in each family that may beat the Gaussian, to judge by the tallest gratings."""
    block = max(blocks(gaussian), key=lambda block: block.heights.max())
    if not len(block.floor):
        block = block.fit(floor=spline(block.trace.axis, 0))
    fits = [counting.thin(_in_family(block, family)) for family in FAMILIES]
    hopeful = [fit for fit in [best(fits)] if advantage(fit, block) > -SHAPE_PRICE / 2]
    if not block.leaves_white_noise and fits[0] not in hopeful:
        hopeful.append(fits[0])  # a merged pair disguises flat tops, which Gaussians then build up
    starts = [replace(_reshaped(gaussian, fit.pulse), bends=True) for fit in hopeful]
    return [counting.outline(start.fit()) for start in starts]


def _in_family(model: Model, family: Family) -> Model:
    """The fit in this family, from the best of a few members. Side lobes lead a fit astray."""
    usual, highest = family.limits[1:]
    forms = np.geomspace(usual, highest, 5)[:-1] if isinstance(family, UniformGrating) else [usual]
    starts = [_reshaped(model, family.with_form(float(form))).fit(linear=True) for form in forms]
    return replace(min(starts, key=lambda start: start.rss), bends=True).fit()


def _of_one_width(model: Model, count: int | None) -> list[Model]:
    """Rivals of `model` whose gratings all have one width, or start from that."""
    if not len(model):
        return []
    shared = model if model.shared else counting.tied(model)
    if len(model) > (MAX_COMPRESSED_GRATINGS if model.trace.compressed else MAX_SEARCHED):
        return [shared]
    settled = model.shared or not model.leaves_white_noise or advantage(shared, model) >= 0
    if not count and settled and not counting.ill_fitted(model) and not model.trace.compressed:
        return [shared]
    if isinstance(model.pulse, Family) and model.bends:  # merged gratings have misled the fit
        shared = replace(_reshaped(shared, type(model.pulse)()), floor=model.floor)
    if count:
        return [_searched(shared, count, exactly=True)[-1]]
    path = _searched(shared, len(model) + MAX_HIDDEN)
    found = counting.thin(with_best_floor(best(path[min(len(model), len(path)) // 2 :])))
    if model.shared or found.leaves_white_noise:
        return [found]
    return [found, counting.outline(counting.loosened(found))]


def _searched(
    model: Model, most: int, *, thorough: bool = True, exactly: bool = False
) -> list[Model]:
    """The compiled search's best gratings of one width, from none up, on the model's kind of floor."""
    trace, setup = model.trace, model.setup()
    setup.bounds[:, CENTER] = trace.axis[0], trace.axis[-1]
    if not model.pulse.width_range:
        widest = 2 * model.widths.max() if len(model) else trace.span / 4
        setup.bounds[1, WIDTH] = max(widest, 2 * setup.bounds[0, WIDTH])
    price, floors = 0.0, len(model.floor)
    if not exactly:
        most = min(most, (len(trace.samples) - floors) // 3)
        price = CHANCE / len(trace.samples)
    terms, _, _, path = search(setup, trace.sums, model.floor, most, price, thorough)
    fewer = [path[k, : floors + k] for k in range(len(terms) - floors) if thorough and not exactly]
    return [model.fit(terms[floors:], terms[:floors]) for terms in (*fewer, terms)]
