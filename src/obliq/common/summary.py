"""What a result has to say, apart from where it is shown: terminal, page or notebook."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Listing:
    """A table whose cells are already formatted."""

    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    title: str = ""


@dataclass(frozen=True)
class Summary:
    """A result in words. Every string is plain text; whoever shows it escapes it.

    Attributes
    ----------
    headline
        The answer, in a sentence.
    listings
        Its tables.
    diagram
        Lines to show in a fixed-width font, such as a tree.
    doubts
        Reasons not to trust the answer, a sentence each.
    notes
        Decisions made on the user's behalf, a sentence each.
    """

    headline: str
    listings: Sequence[Listing] = ()
    diagram: Sequence[str] = ()
    doubts: Sequence[str] = ()
    notes: Sequence[str] = ()


class Presentable(Protocol):
    """A result that can be put in words and in a picture."""

    def summary(self) -> Summary:
        """The result in words."""

    def draw(self, figure: Figure) -> None:
        """Fill an empty figure with the result's whole picture, and size it."""
