"""A result in words, with its tree drawn in characters."""

from collections.abc import Iterator
from datetime import UTC, datetime

from rich.cells import cell_len

from obliq.common.summary import Listing, Summary
from obliq.common.terminal import printable
from obliq.tomo.result import Episode, Link, Result
from obliq.tomo.wording import listed, percent, several

#: A tree with more links gets a table of its worst ones. No table has more rows.
_MANY_LINKS = 40
_WORST_LINKS = 10
#: Deeper levels are numbered instead of indented.
_MAX_INDENT = 30
#: Times from 1973 to 2286 are taken for clock times.
_UNIX_TIMES = (1e8, 1e10)
#: Bursts that widen the variance by less go unmentioned.
_BURSTY = 2.0


def summarize(result: Result) -> Summary:
    """The worst link in a sentence, the tree, any episodes, and the doubts."""
    if not result.links:
        return Summary("No receiver could be placed, so there is no tree.", doubts=result.doubts)
    listings = []
    if len(result.links) > _MANY_LINKS:
        worst = sorted(result.links, key=lambda link: -link.loss)[:_WORST_LINKS]
        rows = [(describe(result, link), percent(link.loss), _interval(link)) for link in worst]
        listings.append(Listing(("link", "loss", "95% interval"), rows, "The worst links"))
    if result.timeline.episodes:
        listings.append(_episode_table(result))
    headline = " ".join([*_verdict(result), *_worst_link(result), *_worst_episode(result)])
    return Summary(headline, listings, _diagram(result), result.doubts, list(_notes(result)))


def describe(result: Result, link: Link) -> str:
    """`link` as a noun, such as "the link shared by a and b"."""
    if len(link.receivers) == 1:
        return f"the last link to {link.name}"
    into = f" into {link.name}" if link.name else ""
    if link is result.links[-1]:
        return f"the trunk{into} from the source"
    return f"the link{into} shared by {listed(link.receivers)}"


def _verdict(result: Result) -> Iterator[str]:
    verdict = result.verdict
    if verdict and verdict.contradicted:
        findings = (("show", verdict.missing), ("rule out", verdict.refuted))
        found = ", and ".join(f"{verb} {several(clades)}" for verb, clades in findings if clades)
        yield f"The data contradict the given tree: they {found}."
    elif verdict:
        yield "The data do not contradict the given tree."


def _worst_link(result: Result) -> Iterator[str]:
    worst = max(result.links, key=lambda link: link.loss)
    if worst.loss * result.probes < 0.01:
        yield "No link lost anything."
    elif worst.dependent:
        place = describe(result, worst)
        yield f"The worst loss, {percent(worst.loss)}, is at or just below the end of {place}."
    else:
        yield (
            f"The worst link is {describe(result, worst)}, which loses {percent(worst.loss)}"
            f" ({_interval(worst)})."
        )


def _excess(episode: Episode) -> float:
    """About how many more probes than usual were lost."""
    return (episode.loss - episode.usual_loss) * (episode.probes[1] - episode.probes[0])


def _worst_episode(result: Result) -> Iterator[str]:
    if result.timeline.episodes:
        episode = max(result.timeline.episodes, key=_excess)
        start, stop = _span(result, episode)
        yield (
            f"From {start} to {stop}, {describe(result, result.links[episode.link])} lost"
            f" {percent(episode.loss)}, against {percent(episode.usual_loss)} otherwise."
        )


def _episode_table(result: Result) -> Listing:
    episodes = result.timeline.episodes
    worst = sorted(episodes, key=_excess)[-_MANY_LINKS:]
    rows = [
        (
            describe(result, result.links[episode.link]),
            *_span(result, episode),
            percent(episode.loss),
            percent(episode.usual_loss),
        )
        for episode in sorted(worst, key=lambda episode: episode.probes)
    ]
    part = f" (the worst {len(worst)} of {len(episodes):,})" if len(worst) < len(episodes) else ""
    return Listing(("link", "from", "to", "loss", "otherwise"), rows, f"Episodes{part}")


def _span(result: Result, episode: Episode) -> list[str]:
    """The start and end of `episode`, by the clock if there is one."""
    if episode.times is None or result.timeline.times is None:
        return [f"probe {probe:,}" for probe in episode.probes]
    if all(_UNIX_TIMES[0] < time < _UNIX_TIMES[1] for time in episode.times):
        return [f"{datetime.fromtimestamp(time, UTC):%F %T} UTC" for time in episode.times]
    return [f"{time - result.timeline.times[0]:,.1f} s" for time in episode.times]


def _notes(result: Result) -> Iterator[str]:
    if bursty := sum(link.burstiness >= _BURSTY for link in result.links):
        yield (
            f"Loss comes in bursts or changes over time on {bursty:,} of the {len(result.links):,}"
            " links; the intervals and the support allow for that."
        )
    if result.verdict and result.verdict.contradicted and len(result.links) <= _MANY_LINKS:
        yield f"The data favour the tree {result.verdict.newick}"


def _interval(link: Link) -> str:
    return f"{percent(link.interval[0])} to {percent(link.interval[1])}"


def _diagram(result: Result) -> list[str]:
    """A line per link, under a line for the source that heads the columns."""
    tree, links = result.tree, result.links
    refuted = set(result.verdict.refuted if result.verdict else ())
    rows = [("source", "loss", "95% interval", "support", "")]
    stems, depths = {-1: ""}, {-1: 0}
    for node in tree.walk():
        link, parent = links[node], tree.parents[node]
        last = parent < 0 or tree.children[parent][-1] == node
        depth = depths[node] = depths[parent] + 1
        stems[node] = stems[parent] + ("   " if last else "│  ") * (depth <= _MAX_INDENT)
        stem = stems[parent] + (f"[level {depth}] " if depth > _MAX_INDENT else "")
        label = printable(link.name) or f"({len(link.receivers):,} receivers)"
        marks = ["weak"] * link.weak + ["at or just below"] * link.dependent
        rows.append(
            (
                f"{stem}{'└' if last else '├'}{'╌' if link.weak else '─'} {label}",
                percent(link.loss),
                _interval(link),
                f"{link.support:.2f}" if tree.children[node] and parent >= 0 else "",
                "ruled out" if link.receivers in refuted else ", ".join(marks),
            )
        )
    name_width, *widths = (max(cell_len(row[k]) for row in rows) for k in range(4))
    return [
        "  ".join(
            [name + " " * (name_width - cell_len(name)), *map(str.rjust, cells, [*widths, 0])]
        ).rstrip()
        for name, *cells in rows
    ]
