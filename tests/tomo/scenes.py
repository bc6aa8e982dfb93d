"""Random runs of probes, for the tests and the benchmarks of `tomo.infer`."""

import numpy as np

from obliq import tomo


def scene(
    seed,
    *,
    receivers=9,
    degree=4,
    probes=6000,
    model=tomo.classical_model,
    rates=(0.9, 0.99),
    burst=1,
    presence=None,
):
    """A model, what its receivers got, and when they listened."""
    rng = np.random.default_rng(seed)
    drawn = model(tomo.random_tree(receivers, degree, seed=rng), rates=rates, seed=rng)
    received = drawn.sample(probes, burst=burst, seed=rng)
    return drawn, received, presence and presence(probes, receivers, rng)


def two_absent(probes, receivers, rng):
    """One receiver misses the first half, and another the last 2,300 probes."""
    present = np.ones((probes, receivers), bool)
    late, early = rng.choice(receivers, 2, replace=False)
    present[: probes // 2, late] = present[-2300:, early] = False
    return present


def own_windows(probes, receivers, rng):
    """Each receiver misses up to 30% of the run at either end."""
    start, stop = rng.uniform(0, 0.3, (2, receivers))
    time = np.linspace(0, 1, probes)[:, None]
    return (time >= start) & (time <= 1 - stop)


def scattered(probes, receivers, rng):
    """Each receiver is absent for a random quarter of the probes."""
    return rng.random((probes, receivers)) < 0.75


def add_fault(received, tree, node, probes, loss):
    """Make the link into `node` also drop the share `loss` of `probes`."""
    dropped = np.array(probes)[np.random.default_rng(node).random(len(probes)) < loss]
    received[np.ix_(dropped, [name in tree.below[node] for name in tree.names])] = False


def planted(newick, losses, probes, seed=0):
    """A tree and a run on it. `losses` has the lossy links, by their receivers' letters."""
    tree = tomo.parse_newick(newick)
    rng = np.random.default_rng(seed)
    received = np.ones((probes, len(tree.names)), bool)
    for names, loss in losses.items():
        received[np.ix_(rng.random(probes) < loss, [name in names for name in tree.names])] = False
    return tree, received


def link_of(result, names):
    (link,) = (link for link in result.links if link.receivers == set(names))
    return link
