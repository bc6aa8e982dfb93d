"""The look of every picture, and its rendering to PNG or SVG."""

import io
import warnings
from collections.abc import Callable

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from obliq.common.terminal import printable

#: Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
GREY = "#8a8a8a"

_STYLE = {
    "axes.prop_cycle": cycler(color=COLORS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.formatter.useoffset": False,
    "font.size": 9,
    "legend.frameon": False,
    "lines.linewidth": 1.3,
    "svg.fonttype": "none",
    "svg.hashsalt": "obliq",
}


def literal(text: str) -> str:
    """A user's text as a label that matplotlib will not read as mathematics."""
    return printable(text).replace("$", r"\$")


def axes_or_new(ax: Axes | None) -> Axes:
    """`ax`, or the axes of a new pyplot figure."""
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.figure(layout="constrained").add_subplot()


def render(draw: Callable[[Figure], None], kind: str) -> bytes:
    """The picture that `draw` makes on an empty figure, as ``"png"`` or ``"svg"``."""
    image = io.BytesIO()
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # an SVG leaves glyphs to the viewer
        figure = Figure(figsize=(8.5, 5), layout="constrained")
        draw(figure)
        blank = dict.fromkeys(("Date", "Creator", "Format", "Type") if kind == "svg" else ())
        figure.savefig(image, format=kind, dpi=150, metadata=blank)
    return image.getvalue()
