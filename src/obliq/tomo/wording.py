"""Receivers and losses in words."""

from collections.abc import Iterable

from obliq.tomo.tree import name_order

#: A sentence names this many receivers, and counts the rest.
_NAMED = 5


def listed(names: Iterable[str]) -> str:
    """`names` in order, as in "a, b and c" or "a, b, c, d and 12 others"."""
    given = list(names)
    items = [given[k] for k in name_order(given)]
    if len(items) > _NAMED:
        items[_NAMED - 1 :] = [f"{len(items) - _NAMED + 1:,} others"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
