"""What `infer` returns."""

from __future__ import annotations

from dataclasses import dataclass

from obliq.tomo.tree import Tree


@dataclass(frozen=True, kw_only=True)
class Link:
    """The link into one node of the tree."""

    receivers: frozenset[str]
    loss: float
    interval: tuple[float, float]
    support: float


@dataclass(frozen=True, kw_only=True, eq=False)
class Result:
    """A multicast tree and the loss on each of its links."""

    tree: Tree
    newick: str
    links: tuple[Link, ...]
    unplaced: tuple[str, ...]
    method: str
