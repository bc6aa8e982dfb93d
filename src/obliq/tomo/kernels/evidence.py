"""The evidence (log marginal likelihood) for small trees, in the terms of `kernels.rates`.

Every count is divided by `burstiness`. A link's chance of being seen has the prior
``Beta(sharpness, 1)``, whose mean loss is ``1 / (sharpness + 1)``.
"""

import math

import numpy as np

from obliq.common.checks import Bools, Floats, Ints
from obliq.common.jit import kernel
from obliq.tomo.kernels.bits import add_joint_losses, count_row, popcount
from obliq.tomo.kernels.rates import count_reached, log_likelihood
from obliq.tomo.receptions import Bits

#: Dependence is sought among each set of siblings that listened for this share of the probes.
_MIN_SHARE = 0.02


@kernel
def count_seen(
    parents: Ints, first: int, units: int, rows: Bits, starts: Ints, counts: Floats
) -> None:
    """Fill the branching nodes' `rows` from the units', and `counts` from node `first` on.

    Stratum s lies in the words from ``starts[s]`` to ``starts[s + 1]``. The top is the same in
    every tree over the units, so it is filled only when `first` is 0.
    """
    stop = len(parents) - (first > 0)
    for node in range(units, stop):
        row = rows[node]
        for word in range(len(row)):
            row[word] = 0
    for node in range(stop):
        row = rows[node]
        if node >= first:
            for s in range(len(starts) - 1):
                counts[node, s] = count_row(row[starts[s] : starts[s + 1]])
        if 0 <= parents[node] < stop:
            above = rows[parents[node]]
            for word in range(len(row)):
                above[word] |= row[word]


@kernel
def weigh_layouts(
    layouts: Ints,
    free: Bools,
    rows: Bits,
    starts: Ints,
    cover: Floats,
    burstiness: float,
    sharpness: float,
) -> tuple[Floats, Floats]:
    """The evidence for each of the trees ``layouts[tree, node]`` over the same units.

    `rows` and `cover` have a row per node, of which the units' are filled.

    Returns
    -------
    independent
        ``[tree]``: the evidence if all links lose independently.
    dependent
        ``[tree, branching node]``: what is gained if that node's children may lose in any joint
        way. It is worked out where `free` is set, and is minus infinity elsewhere.
    """
    nodes = layouts.shape[1]
    units = nodes - free.shape[1]
    independent = np.empty(len(layouts))
    dependent = np.full(free.shape, -math.inf)
    counts, reached, rates = np.empty(cover.shape), np.empty(cover.shape), np.empty(nodes)
    for tree in range(len(layouts)):
        parents = layouts[tree]
        count_seen(parents, units if tree else 0, units, rows, starts, counts)
        count_reached(parents, units, counts, cover, rates, reached)
        independent[tree] = log_likelihood(parents, units, counts, cover, rates) / burstiness
        independent[tree] += _occam(parents, counts, cover, reached, burstiness, sharpness)
        for node in range(units, nodes):
            if free[tree, node - units]:
                dependent[tree, node - units] = _dependence(
                    parents, node, rows, starts, counts, cover, burstiness, sharpness
                )
    return independent, dependent


@kernel
def _occam(
    parents: Ints,
    counts: Floats,
    cover: Floats,
    reached: Floats,
    burstiness: float,
    sharpness: float,
) -> float:
    """The log of the likelihood's mean under the prior over its peak, link by link."""
    total = 0.0
    for node in range(len(parents) - 1):
        seen = missed = 0.0
        for s in range(counts.shape[1]):
            if cover[node, s] > 0:
                seen += counts[node, s] / burstiness
                missed += (reached[parents[node], s] - counts[node, s]) / burstiness
        if seen:
            total += _beta_binomial(seen, missed, sharpness)
            total -= seen * math.log(seen / (seen + missed))
            if missed > 0:
                total -= missed * math.log(missed / (seen + missed))
    return total


@kernel
def _beta_binomial(hits: float, misses: float, sharpness: float) -> float:
    """The log chance of a given sequence of hits and misses, under ``Beta(sharpness, 1)``."""
    joint = math.lgamma(hits + sharpness) + math.lgamma(misses + 1.0)
    return joint - math.lgamma(hits + misses + sharpness + 1.0) + math.log(sharpness)


@kernel
def _dependence(
    parents: Ints,
    node: int,
    rows: Bits,
    starts: Ints,
    counts: Floats,
    cover: Floats,
    burstiness: float,
    sharpness: float,
) -> float:
    """The evidence gained by freeing the joint law of the children of `node`.

    Strata are pooled by which children listened. The largest pool counts in full, and the others
    where they favour dependence, since each pays for a law of its own.
    """
    children, degree = np.empty(node, np.int64), 0
    listening = np.zeros(len(starts) - 1, np.int64)
    for child in range(node):
        if parents[child] == node:
            for s in range(len(listening)):
                listening[s] |= (cover[child, s] > 0) << degree
            children[degree] = child
            degree += 1
    sizes, largest, probes = np.zeros(1 << degree), 0, 0.0
    for s in range(len(listening)):
        if popcount(listening[s]) >= 3:
            sizes[listening[s]] += counts[node, s]
            probes += counts[node, s]
            if sizes[listening[s]] > sizes[largest]:
                largest = listening[s]

    total = 0.0
    for pool in range(len(sizes)):
        if sizes[pool] == 0 or (pool != largest and sizes[pool] < _MIN_SHARE * probes):
            continue
        members = np.empty(popcount(pool), np.int64)
        for j in range(degree):
            if pool >> j & 1:
                members[popcount(pool & ((1 << j) - 1))] = children[j]
        joint = np.zeros(1 << len(members))
        joint[0] = sizes[pool]
        for s in range(len(listening)):
            if listening[s] == pool:
                add_joint_losses(rows, node, members, starts[s], starts[s + 1], joint)
        gain = _pattern_gain(joint, len(members), burstiness, sharpness)
        total += gain if pool == largest else max(gain, 0.0)
    return total


@kernel
def _pattern_gain(joint: Floats, degree: int, burstiness: float, sharpness: float) -> float:
    """The evidence for a free law over the siblings' patterns of loss, less that for independence.

    ``joint[T]`` counts the probes that all of the set T lost, and is overwritten. The free law's
    prior is an even mixture of four: two that spread loss over all patterns, evenly or in lumps,
    and two that stay near the independent fit, loosely or closely.
    """
    star, counts = np.full(degree + 1, degree), np.full((degree + 1, 1), joint[0])
    cover, reached = np.full(counts.shape, 1.0), np.empty(counts.shape)
    rates = np.empty(degree + 1)
    for j in range(degree):
        counts[j, 0] -= joint[1 << j]
    count_reached(star, degree, counts, cover, rates, reached)
    likelihood = log_likelihood(star, degree, counts, cover, rates) / burstiness
    occam = _occam(star, counts, cover, reached, burstiness, sharpness)

    probes = joint[0] / burstiness
    fitted = np.full(len(joint), 1.0 / cover[degree, 0])
    for j in range(degree):
        for pattern in range(len(joint)):
            if pattern >> j & 1:
                fitted[pattern] *= 1.0 - rates[j]
            else:
                fitted[pattern] *= rates[j]
                joint[pattern] -= joint[pattern | 1 << j]  # ends as "lost by exactly these"
    whole = joint[0] / burstiness
    split = _beta_binomial(whole, probes - whole, max(sharpness / math.sqrt(degree), 1.0))
    even = split + _dirichlet(joint[1:-1], np.full(len(joint) - 2, 1.0), 1.0, burstiness)
    lumpy = split + _dirichlet(joint[1:-1], np.full(len(joint) - 2, 1.0), 0.25, burstiness)
    loose = occam + _dirichlet(joint[:-1], fitted[:-1], 30.0, burstiness)
    close = occam + _dirichlet(joint[:-1], fitted[:-1], 300.0, burstiness)
    best = max(even, lumpy, loose, close)
    sum_exp = 0.0
    for evidence in (even, lumpy, loose, close):
        sum_exp += math.exp(evidence - best)
    return best + math.log(sum_exp / 4) - likelihood - occam


@kernel
def _dirichlet(counts: Floats, shares: Floats, weight: float, burstiness: float) -> float:
    """The log chance of a sequence with these `counts`, under ``Dirichlet(weight * shares)``."""
    total = prior = probes = 0.0
    for pattern in range(len(counts)):
        mass, count = weight * shares[pattern], counts[pattern] / burstiness
        prior += mass
        if count:
            total += math.lgamma(mass + count) - math.lgamma(mass)
            probes += count
    return total + math.lgamma(prior) - math.lgamma(prior + probes)
