"""Turns matplotlib drawings into inline SVG, and sets several side by side in one file."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from io import StringIO
from typing import Any
from urllib.parse import quote
from xml.etree import ElementTree

import matplotlib
import matplotlib.figure
from markupsafe import Markup, escape
from matplotlib.backends.backend_svg import FigureCanvasSVG

from sosynth.evaluation.numerics import quietly
from sosynth.report.names import printable
from sosynth.report.palette import INK, MUTED, RULE

WIDTH, WIDE = 340, 510
"""Of a plot, in pixels. Three of the one or two of the other fill a row."""
_ROW, _GAP = 1020, 8
_POINTS_PER_INCH = 72
_STYLE = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "text.color": INK,
    "font.size": 11,
    "axes.edgecolor": "#aab4be",
    "axes.labelcolor": MUTED,
    "axes.facecolor": "none",
    "axes.axisbelow": True,
    "axes.titley": 1.0,  # Saves measuring every axis to place a title that is never used.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "figure.frameon": False,
    "grid.color": RULE,
    "xtick.color": "#aab4be",
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": MUTED,
    "ytick.left": False,
    "ytick.major.pad": 1,
}
_UNUSED_TAGS = ("metadata", "style", "clipPath")
_UNUSED_ATTRIBUTES = ("clip-path", "font-family")


@dataclass(frozen=True)
class Plot:
    """Styles are attributes, so it needs no style sheet and looks the same in any editor."""

    description: str
    width: float
    height: float
    body: Markup

    def __html__(self) -> Markup:
        return self._element(f'role="img" aria-label="{escape(printable(self.description))}"')

    def _element(self, attributes: str) -> Markup:
        size = f'viewBox="0 0 {self.width:g} {self.height:g}" width="{self.width:g}" height="{self.height:g}"'
        return Markup(f'<svg {size} font-family="Helvetica, Arial, sans-serif" {attributes}>{self.body}</svg>')

    def address(self) -> str:
        """A data URL of the plot as a file of its own."""
        file = self._element('xmlns="http://www.w3.org/2000/svg"')
        return "data:image/svg+xml," + quote(file, safe=" /=,.:()")


@dataclass(frozen=True)
class Figure:
    title: str
    caption: str
    legend: Plot | None
    plots: Sequence[Plot]
    in_pairs: bool = False
    """Each two plots belong side by side."""

    @property
    def file_name(self) -> str:
        return "-".join(re.findall(r"[a-z0-9]+", self.title.lower())) + ".svg"

    @property
    def is_wide(self) -> bool:
        return any(each.width > WIDTH for each in self.plots)

    def sheet(self) -> Plot:
        """The plots in rows under the legend, on white."""
        columns = 2 if self.in_pairs else int(_ROW // self.plots[0].width)
        rows = [self.plots[start : start + columns] for start in range(0, len(self.plots), columns)]
        parts, width, top = [], 0.0, float(_GAP)
        for row in [[self.legend], *rows] if self.legend else rows:
            left = float(_GAP)
            for plot in row:
                parts.append(f'<g transform="translate({left:g} {top:g})">{plot.body}</g>')
                left += plot.width + _GAP
            width, top = max(width, left), top + max(plot.height for plot in row) + _GAP
        background = f'<rect width="{width:g}" height="{top:g}" fill="#fff"/>'
        return Plot(self.title, width, top, Markup(background + "".join(parts)))


@contextmanager
def drawing() -> Iterator[None]:
    """All figures are made inside this, so that the user's own matplotlib settings neither apply nor change."""
    defaults = {name: value for name, value in matplotlib.rcParamsDefault.items() if name != "backend"}
    with matplotlib.rc_context(defaults | _STYLE), quietly():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # Text stays text, for the reader's own fonts.
        yield


def canvas(width: float, height: float) -> matplotlib.figure.Figure:
    """One of its points is one pixel of the page."""
    return matplotlib.figure.Figure((width / _POINTS_PER_INCH, height / _POINTS_PER_INCH), dpi=_POINTS_PER_INCH)


def to_plot(figure: Any, description: str) -> Plot:
    text = StringIO()
    with matplotlib.rc_context({"svg.hashsalt": printable(description)}):  # Otherwise the ids are random.
        FigureCanvasSVG(figure).print_svg(text, metadata={"Date": None})
    elements = [each for child in ElementTree.fromstring(text.getvalue()) for each in _simplified(child)]
    body = "".join(ElementTree.tostring(each, encoding="unicode") for each in elements)
    return Plot(description, round(figure.bbox.width), round(figure.bbox.height), Markup(body))


def _simplified(element: ElementTree.Element) -> Iterator[ElementTree.Element]:
    """With styles as attributes and with short numbers, and without namespaces, clipping and groups that do nothing."""
    tag = element.tag.rpartition("}")[2]
    if tag in _UNUSED_TAGS:
        return
    attributes = {name.rpartition("}")[2]: value for name, value in element.attrib.items()}
    attributes |= dict(re.findall(r"([\w-]+): ([^;]+)", attributes.pop("style", "")))
    for name in (*_UNUSED_ATTRIBUTES, *(["id"] if tag == "g" else [])):
        attributes.pop(name, None)
    for name in attributes.keys() & {"d", "x", "y", "transform"}:
        attributes[name] = " ".join(re.sub(r"(\.\d)\d+", r"\1", attributes[name]).split())
    children = [each for child in element for each in _simplified(child)]
    if tag == "g" and not attributes:
        yield from children
    elif children or tag not in ("g", "defs"):
        simple = ElementTree.Element(tag, attributes)
        simple.text = element.text if tag == "text" else None
        simple.extend(children)
        yield simple
