"""What `infer` returns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from obliq.common.checks import Floats, Ints
from obliq.tomo.tree import Tree

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from obliq.common.summary import Summary

#: A clade with less support is weak.
STRONG_SUPPORT = 0.95


@dataclass(frozen=True, kw_only=True)
class Link:
    """The link into one node of the tree, or the chain of links that no receiver splits.

    Attributes
    ----------
    receivers
        The names below it.
    name
        The receiver at its end, or the given tree's name for the node there, or "".
    loss, interval
        The fraction of the probes offered to it that it drops, and a 95% interval.
    support
        The probability that just these receivers share a link. It is 1 for a receiver's own link
        and for the trunk.
    dependent
        Whether the branches below it lose dependently. `loss` is then at or just below its end.
    burstiness
        The factor by which bursts and slow changes widen the variance of `loss`; 1 if none.
    """

    receivers: frozenset[str]
    name: str
    loss: float
    interval: tuple[float, float]
    support: float
    dependent: bool
    burstiness: float

    @property
    def weak(self) -> bool:
        """Whether `support` is under 0.95."""
        return self.support < STRONG_SUPPORT


@dataclass(frozen=True, kw_only=True)
class Episode:
    """A stretch of the run in which one link lost far more than usual.

    Attributes
    ----------
    link, receivers
        The link's index in ``result.links``, and the names below it.
    probes, times
        Where the stretch starts and stops, to the nearest window. `times` is in the input's
        seconds, or None if it had none.
    loss, usual_loss
        The link's loss in the stretch, and outside its episodes.
    """

    link: int
    receivers: frozenset[str]
    probes: tuple[int, int]
    times: tuple[float, float] | None
    loss: float
    usual_loss: float


@dataclass(frozen=True, kw_only=True, eq=False)
class Timeline:
    """Loss over time, in up to 100 windows.

    Attributes
    ----------
    edges, times
        The probe at which each window starts, then the probe count; and the same in the input's
        seconds, or None if it had none.
    loss
        ``[link, window]``, in the order of ``result.links``. NaN where the link cannot be judged,
        since its receivers or all its siblings were absent or cut off.
    episodes
        In the order of time.
    """

    edges: Ints
    times: Floats | None
    loss: Floats
    episodes: tuple[Episode, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """What the data say of the topology that the caller gave.

    Attributes
    ----------
    contradicted
        Whether anything is `missing` or `refuted`.
    missing
        The clades that the data show, with support of 0.95 or more, and the given tree lacks.
    refuted
        The clades of the given tree that the data rule out.
    newick
        The tree that the data favour.
    """

    contradicted: bool
    missing: tuple[frozenset[str], ...]
    refuted: tuple[frozenset[str], ...]
    newick: str


@dataclass(frozen=True, kw_only=True, eq=False)
class Result:
    """A multicast tree and the loss on each of its links.

    Attributes
    ----------
    tree, newick
        The tree over the receivers that could be placed, and its Newick text.
    links
        The link into each node of `tree`: first the receivers' own, the trunk last.
    unplaced
        The receivers that the data cannot place. `doubts` says why.
    method
        The method's name, or ``"given"`` for the caller's tree.
    probes
        The length of the run.
    probes_needed
        Roughly how many more would settle the tree: 0 if these are enough, None if there is no
        loss to judge by.
    verdict
        On the caller's tree, or None if there was none.
    timeline
        Each link's loss over time.
    doubts
        Reasons not to trust the answer, a sentence each.
    """

    tree: Tree
    newick: str
    links: tuple[Link, ...]
    unplaced: tuple[str, ...]
    method: str
    probes: int
    probes_needed: int | None
    verdict: Verdict | None
    timeline: Timeline
    doubts: tuple[str, ...]

    @property
    def dot(self) -> str:
        """The tree and its losses in Graphviz's DOT language."""
        from obliq.tomo.dot import to_dot

        return to_dot(self.tree, self.links)

    def summary(self) -> Summary:
        """The answer in words."""
        from obliq.tomo.summaries import summarize

        return summarize(self)

    def draw(self, figure: Figure) -> None:
        """Fill `figure` with the tree and, beside each link, its loss over time."""
        from obliq.tomo.plots import draw_result

        draw_result(self, figure)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the tree on `ax`, or on new axes: links coloured by loss, and dashed where weak."""
        from obliq.common.figures import axes_or_new
        from obliq.tomo.plots import plot_tree

        return plot_tree(self, axes_or_new(ax))

    def plot_timeline(self, ax: Axes | None = None) -> Axes:
        """Draw each link's loss over time on `ax`, or on new axes."""
        from obliq.common.figures import axes_or_new
        from obliq.tomo.plots import plot_timeline

        return plot_timeline(self, axes_or_new(ax))

    def _repr_html_(self) -> str:
        from obliq.common.page import notebook_view

        return notebook_view(self)
