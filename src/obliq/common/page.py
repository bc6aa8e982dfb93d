"""Self-contained HTML: the report page, and a result's view in a notebook."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import jinja2
from matplotlib.figure import Figure

from obliq import __version__
from obliq.common.figures import render
from obliq.common.summary import Presentable, Summary
from obliq.common.terminal import printable

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("obliq.common"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["printable"] = printable


@dataclass(frozen=True)
class Section:
    """One answer on a page: its words, and its pictures as SVG elements."""

    summary: Summary
    pictures: Sequence[str] = ()
    title: str = ""

    @classmethod
    def of(cls, summary: Summary, *draws: Callable[[Figure], None], title: str = "") -> Self:
        """The section with a picture from each of `draws`."""
        files = [render(draw, "svg").decode() for draw in draws]
        return cls(summary, [svg[svg.index("<svg") :] for svg in files], title)


def page(title: str, sections: Sequence[Section], made_with: Mapping[str, str]) -> str:
    """A page that opens offline and ends with the inputs, options and version that made it."""
    return _TEMPLATES.get_template("page.html").render(
        title=title, sections=sections, made_with={**made_with, "obliq version": __version__}
    )


def notebook_view(result: Presentable) -> str:
    """The HTML for a result's ``_repr_html_``."""
    section = Section.of(result.summary(), result.draw)
    return _TEMPLATES.get_template("section.html").render(section=section)
