"""The checked input that every method takes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from obliq.common.checks import Seed, generator
from obliq.common.errors import InputError
from obliq.tomo.newick import parse_newick
from obliq.tomo.receptions import Receptions
from obliq.tomo.tree import Tree, name_order
from obliq.tomo.wording import listed


@dataclass(frozen=True, kw_only=True, eq=False)
class Problem:
    """A run of probes, without the receivers that it cannot place.

    Attributes
    ----------
    receptions
        The other receivers, in the order of their names: row k is node k of any tree over them.
    unplaced
        For each receiver left out, the reason, as in "got nothing".
    tree
        The topology that the caller believes in, over the receivers of `receptions`, or None.
    unheard
        The receivers of the caller's topology for which there are no data.
    rng
        For the methods that draw random numbers.
    """

    receptions: Receptions
    unplaced: Mapping[str, str]
    tree: Tree | None
    unheard: tuple[str, ...]
    rng: np.random.Generator


def pose(
    received: ArrayLike | Receptions,
    *,
    names: Iterable[Any] | None = None,
    present: ArrayLike | None = None,
    tree: str | Tree | None = None,
    seed: Seed = None,
) -> Problem:
    """Check the arguments of `infer`, and set aside the receivers that have no place."""
    if not isinstance(received, Receptions):
        receptions = Receptions.from_matrix(received, names, present)
    elif names is None and present is None:
        receptions = received
    else:
        raise InputError("packed receptions carry their own names and presence")
    believed = None if tree is None else _believed(tree, receptions.names)

    got, listened = receptions.got(), receptions.listened()
    rows, unplaced = [], {}
    for row in name_order(receptions.names):
        if got[row] == 0:
            unplaced[receptions.names[row]] = "got nothing" if listened[row] else "never listened"
        elif got[row] == listened[row] and believed is None:
            unplaced[receptions.names[row]] = "lost nothing"
        else:
            rows.append(row)
    known = set(receptions.names)
    receptions = receptions.select(rows)
    return Problem(
        receptions=receptions,
        unplaced=unplaced,
        tree=believed and believed.restricted(receptions.names),
        unheard=tuple(name for name in believed.names if name not in known) if believed else (),
        rng=generator(seed),
    )


def _believed(tree: str | Tree, names: tuple[str, ...]) -> Tree:
    """The caller's topology, which must hold every receiver."""
    if not isinstance(tree, str | Tree):
        raise InputError(f"tree must be Newick text, not {type(tree).__name__}")
    believed = parse_newick(tree) if isinstance(tree, str) else tree
    if missing := set(names) - set(believed.names):
        strangers = set(believed.names) - set(names)
        instead = f"; it has {listed(strangers)}, for which there are no data" if strangers else ""
        raise InputError(f"the tree lacks {listed(missing)}{instead}")
    return believed
