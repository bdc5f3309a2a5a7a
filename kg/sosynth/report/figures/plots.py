"""The kinds of plot. Margins are fixed, since matplotlib's own layout takes twice as long as the drawing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from sosynth.evaluation.statistics import Array
from sosynth.report.figures.svg import WIDE, WIDTH, Plot, canvas, to_plot
from sosynth.report.names import printable
from sosynth.report.palette import HIDDEN, INK, MUTED, REAL, SYNTHETIC

Origin = Literal["Real", "Synthetic"]
COLOURS: dict[Origin, str] = {"Real": REAL, "Synthetic": SYNTHETIC}
POINTS: dict[Origin, dict[str, Any]] = {
    "Real": {"color": REAL, "marker": "o", "markersize": 5},
    "Synthetic": {"color": SYNTHETIC, "marker": "D", "markersize": 4.5, "markerfacecolor": "white"},
}
_LINES: dict[Origin, dict[str, Any]] = {
    "Real": {"color": REAL, "linewidth": 1.8},
    "Synthetic": {"color": SYNTHETIC, "linewidth": 1.8, "dashes": (2.6, 1.4)},
}
_AREAS: dict[Origin, dict[str, Any]] = {
    "Real": {"facecolor": "#8cbfdc", "fill": True, "linewidth": 0},
    "Synthetic": {"edgecolor": SYNTHETIC, "fill": False, "linewidth": 1.5},
}
_HEIGHT = 210
_CHARACTER = 6.2
"""About how many pixels wide a character of 11 pixels is. The reader's font is not known."""
_MAX_MARKERS = 16
_CELL = 44


class Margins(NamedTuple):
    left: float = 54
    right: float = 16
    top: float = 28
    bottom: float = 40


@dataclass(frozen=True)
class Axis:
    title: str
    ticks: Mapping[float, str] | None = None
    """Round numbers, where none are given."""


@dataclass(frozen=True)
class Layers:
    """What is drawn of each data set. NaN is not drawn."""

    values: Mapping[Origin, Array]
    hidden: Array
    """The cells in which real data may not be shown."""

    @property
    def peak(self) -> float:
        return float(np.nan_to_num(list(self.values.values())).max(initial=0)) or 1.0


def round_numbers(low: float, high: float, most: int, whole: bool = False) -> Array:
    """Evenly spaced, in at most so many steps that cover the range."""
    locator = MaxNLocator(most, steps=[1, 2, 5, 10], integer=whole, min_n_ticks=min(2, most - 1))
    return np.round(locator.tick_values(low, high), 12) + 0.0


def shortened(text: str, pixels: float) -> str:
    """Cut in the middle, since names often differ only at their end."""
    text, room = " ".join(printable(text).split()), int(pixels / _CHARACTER)
    return text if len(text) <= room else f"{text[: room * 2 // 3 - 1]}…{text[-(room // 3) :]}"


def new_axes(title: str, width: float, height: float, margins: Margins, note: str = "") -> Axes:
    figure = canvas(width, height)
    inner = width - margins.left - margins.right, height - margins.top - margins.bottom
    axes = figure.add_axes((margins.left / width, margins.bottom / height, inner[0] / width, inner[1] / height))
    figure.text(2 / width, 1 - 14 / height, shortened(title, width * 0.86), size=12, weight="bold")
    if note:
        figure.text(1 - margins.right / width, 1 - 26 / height, note, size=10, color=MUTED, ha="right")
    return axes


def _label_axes(axes: Axes, x: Axis, y_title: str = "") -> None:
    box = axes.bbox
    axes.set_xlabel(shortened(x.title, box.width + 30))
    axes.xaxis.set_label_coords(0.5, -23 / box.height)
    axes.set_ylabel(shortened(y_title, box.height + 30))
    axes.yaxis.set_label_coords(-(box.x0 - 13) / box.width, 0.5)
    _set_ticks(axes.xaxis, x.ticks, 5)
    if y_title:
        _set_ticks(axes.yaxis, None, 5)
        axes.grid(axis="y")


def _set_ticks(axis: Any, ticks: Mapping[float, str] | None, most: int) -> None:
    low, high = sorted(axis.get_view_interval())
    if ticks is None:
        places = round_numbers(low, high, most)
        ticks = {each: _tick_text(each, max(-low, high)) for each in places}
    inside = {place: text for place, text in ticks.items() if low <= place <= high}
    axis.set_ticks(list(inside), list(inside.values()))


def _tick_text(value: float, largest: float) -> str:
    text = f"{value:.3g}" if largest >= 1e6 else f"{value / 1000:g}k" if value and largest >= 1e4 else f"{value:,g}"
    return text.replace("-", "\N{MINUS SIGN}")


def _shade(axes: Axes, edges: Array, hidden: Array, low: float, high: float) -> None:
    if hidden.any():
        axes.stairs(np.where(hidden, high, np.nan), edges, baseline=low, fill=True, color=HIDDEN, lw=0, zorder=0)


def histogram(title: str, x: Axis, edges: Array, layers: Layers, note: str = "") -> Plot:
    axes, top = new_axes(title, WIDTH, _HEIGHT, Margins(), note), 1.08 * layers.peak
    _shade(axes, edges, layers.hidden, 0, top)
    for origin, shares in layers.values.items():
        if np.isfinite(shares).any():
            axes.stairs(shares, edges, **_AREAS[origin])
    axes.set(xlim=edges[[0, -1]], ylim=(0, top))
    _label_axes(axes, x, "Share (%)")
    return to_plot(axes.figure, f"{title}: histogram of {x.title}")


def curves(
    title: str,
    x: Axis,
    places: Array,
    y_title: str,
    layers: Layers,
    errors: Mapping[Origin, Array],
    reach: Sequence[float],
) -> Plot:
    """Lines, with a band of `errors` to each side. The vertical axis also holds the values in `reach`."""
    axes, half = new_axes(title, WIDTH, _HEIGHT, Margins()), (places[1] - places[0]) / 2
    extent = [*reach]
    for origin, values in layers.values.items():
        alone = np.isfinite(values) & np.isnan(np.append(values[1:], np.nan)) & np.isnan(np.append(np.nan, values[:-1]))
        marked = np.isfinite(values) if len(places) <= _MAX_MARKERS else alone
        marker: dict[str, Any] = POINTS[origin] | {"markersize": 3.5, "markevery": list(marked)} if marked.any() else {}
        axes.plot(places, values, **_LINES[origin] | marker)
        error = np.nan_to_num(errors[origin]) if origin in errors else 0
        lower = np.maximum(values - error, 0 if np.nanmin(values) >= 0 else -np.inf)
        if np.any(error):
            axes.fill_between(places, lower, values + error, color=COLOURS[origin], alpha=0.14, linewidth=0)
        extent += [np.nanmin(lower), np.nanmax(values + error)]
    low, high = np.nanmin(extent), np.nanmax(extent)
    margin = 0.06 * (high - low) if high - low > 1e-6 * abs(high) else abs(high) / 10 or 1
    low, high = 0 if 0 <= low < margin else low - margin, high + margin
    edges = np.append(places - half, places[-1] + half)
    _shade(axes, edges, layers.hidden, low, high)
    axes.set(xlim=edges[[0, -1]], ylim=(low, high))
    _label_axes(axes, x, y_title)
    return to_plot(axes.figure, f"{title}: {y_title} by {x.title}")


def _name_rows(axes: Axes, names: Sequence[str]) -> None:
    """Row 0 is at the top."""
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.set_yticks(range(len(names)), [shortened(each, axes.bbox.x0 - 22) for each in names], color=INK)


def _room_for(names: Sequence[str], most: float) -> float:
    return min(most, 24 + _CHARACTER * max(map(len, names)))


def bars(title: str, names: Sequence[str], x_title: str, layers: Layers) -> Plot:
    margins = Margins(left=max(_room_for(names, 150), Margins().left))
    axes = new_axes(title, WIDTH, max(_HEIGHT, margins.top + margins.bottom + 18 * len(names)), margins)
    right, rows = 1.05 * layers.peak, np.arange(len(names))
    thickness = min(0.72, 22 * len(names) / axes.bbox.height)
    axes.barh(rows[layers.hidden], right, 1, color=HIDDEN, zorder=0)
    for origin, shares in layers.values.items():
        axes.barh(rows[np.isfinite(shares)], shares[np.isfinite(shares)], thickness, **_AREAS[origin])
    axes.set_xlim(0, right)
    _name_rows(axes, names)
    _label_axes(axes, Axis(x_title))
    axes.grid(axis="x")
    return to_plot(axes.figure, f"{title}: {x_title}")


def ridges(title: str, names: Sequence[str], x: Axis, layers: Layers) -> Plot:
    """A row of steps for each name, against the row's own peak. The layers are (row, step)."""
    margins = Margins(left=_room_for(names, 170))
    axes = new_axes(title, WIDE, margins.top + margins.bottom + 30 * len(names), margins)
    edges = np.arange(layers.hidden.shape[1] + 1)
    peaks = np.nan_to_num(list(layers.values.values())).max(axis=(0, 2))
    for row, peak in enumerate(peaks):
        floor = row + 0.42
        _shade(axes, edges, layers.hidden[row], floor, floor - 0.84)
        for origin, table in layers.values.items():
            if np.isfinite(table[row]).any():
                axes.stairs(floor - 0.84 * table[row] / (peak or 1), edges, baseline=floor, **_AREAS[origin])
    axes.set_xlim(0, edges[-1])
    _name_rows(axes, names)
    _label_axes(axes, x)
    return to_plot(axes.figure, f"{title}, by {x.title}")


def heatmap(
    title: str,
    rows: Sequence[str],
    columns: Sequence[str],
    table: Array,
    signed: bool,
    titles: tuple[str, str] = ("", ""),
) -> Plot:
    """Of shares from 0 to 1 or, if `signed`, of correlations below the diagonal. Every cell carries its number."""
    left = _room_for(rows, 170) + 14 * bool(titles[1])
    slant = min(_room_for(columns, 170), left + 20)
    width = WIDTH if left + _CELL * len(columns) < WIDTH else WIDE
    cell = min(_CELL, (width - left - 8) / len(columns))
    margins = Margins(left, width - left - cell * len(columns), 26, 0.72 * slant + 8 + 16 * bool(titles[0]))
    axes = new_axes(title, width, margins.top + margins.bottom + min(cell, 28) * len(rows), margins)
    shades = colormaps["PRGn"]((table + 1) / 2) if signed else colormaps["Purples"](table)
    shades[np.isnan(table)] = to_rgba(HIDDEN)
    if signed:
        shades[np.triu_indices(len(rows), 1)] = 1
    axes.pcolormesh(np.arange(len(columns) + 1) - 0.5, np.arange(len(rows) + 1) - 0.5, shades, edgecolor="white", lw=1)
    for row, column in zip(*np.nonzero(np.isfinite(table) if signed else table >= 0.005), strict=True):
        value = table[row, column]
        text = (
            f"{round(value, 2) + 0:.2f}".replace("0.", ".").replace("-", "\N{MINUS SIGN}")
            if signed
            else f"{100 * value:.0f}"
        )
        axes.text(column, row, text, size=10, ha="center", va="center", color="white" if abs(value) > 0.6 else INK)
    _name_rows(axes, rows)
    labels = [shortened(each, slant - 14) for each in columns]
    axes.set_xticks(range(len(columns)), labels, rotation=45, ha="right", rotation_mode="anchor", color=INK)
    axes.tick_params(bottom=False, pad=0, axis="x")
    axes.spines["bottom"].set_visible(False)
    axes.set(xlabel=titles[0], ylabel=titles[1])
    axes.xaxis.set_label_coords(0.5, -(margins.bottom - 16) / axes.bbox.height)
    axes.yaxis.set_label_coords(-(left - 13) / axes.bbox.width, 0.5)
    return to_plot(axes.figure, title)


@cache
def legend(mark: Literal["area", "line", "point"], origins: tuple[Origin, ...], hidden: str = "") -> Plot:
    styles = {"line": _LINES, "point": POINTS}
    handles = [Patch(**_AREAS[each]) if mark == "area" else Line2D([], [], **styles[mark][each]) for each in origins]
    labels: list[str] = [*origins]
    if hidden:
        handles.append(Patch(facecolor=HIDDEN))
        labels.append(hidden)
    # The columns are set by hand, as matplotlib would measure the text in another font than the reader's.
    figure, left = canvas(WIDTH + (90 if hidden else 0), 20), 0.0
    for handle, text in zip(handles, labels, strict=True):
        figure.legend(
            [handle], [text], loc=(left / figure.bbox.width, 0), frameon=False, handlelength=1.8, handletextpad=0.5
        )
        left += 42 + _CHARACTER * len(text)
    return to_plot(figure, f"Legend: {', '.join(labels)}")
