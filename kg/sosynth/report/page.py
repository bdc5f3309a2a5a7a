"""The report: one HTML file with no script and no request."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from importlib.resources import files
from typing import Any

import jinja2

from sosynth.disclosure import MIN_GROUP_SIZE
from sosynth.evaluation.result import DIMENSIONS, Comparison, Evaluation
from sosynth.observations.frame import SERIES, Kind, is_phase, kind_of, series_name
from sosynth.observations.vocabulary import Vocabulary
from sosynth.report import charts, gait, home, names, tables
from sosynth.report.disclosure import Disclosure, Series, Side, common
from sosynth.report.figure import Figure
from sosynth.report.lineage import CARD_WIDTH, Step, lineage
from sosynth.report.scales import number
from sosynth.report.series import SeriesFigures
from sosynth.report.svg import printable

_FINDINGS = {
    "fidelity": {
        "pass": "It looks like the real data",
        "warn": "It differs from the real data in places",
        "fail": "It does not look like the real data",
        "unknown": "Its likeness could not be judged",
    },
    "utility": {
        "pass": "It can stand in for real data",
        "warn": "It is a weaker stand-in for real data",
        "fail": "It is a poor stand-in for real data",
        "unknown": "Its usefulness could not be judged",
    },
    "privacy": {
        "pass": "The tests found no leak",
        "warn": "Share it only with care",
        "fail": "It gives real people away: do not share it",
        "unknown": "The risk of sharing it could not be judged",
    },
}


@dataclass(frozen=True)
class About:
    """How the sample came about. Its text is printed as it is, so it must hold no real name or path."""

    lineage: Sequence[Step]
    command: str
    withheld: Sequence[str] = ()
    data_withheld: bool = False
    """The synthetic data was not written, because privacy failed."""


def render(comparison: Comparison, evaluation: Evaluation, about: About) -> str:
    """The page, which shows aggregates only. The same input gives the same text."""
    guarded = comparison.same_subjects or about.data_withheld or evaluation.verdict.get("privacy") == "fail"
    disclosure = Disclosure(comparison.real, comparison.synthetic, guarded, about.withheld)
    everything = sorted({*disclosure.real.series, *disclosure.synthetic.series})
    shown = [each for each in everything if disclosure.shows(each)]
    hidden = [each for each in everything if each not in shown]
    if hidden:
        titles = "; ".join(names.series_title(each, comparison.vocabulary) for each in hidden)
        disclosure.withheld.append(
            f"Series that rest on fewer than {MIN_GROUP_SIZE} real {disclosure.witness}: {titles}."
        )
    unscored = tuple(f" {series_name(*each)}" for each in hidden)
    metrics = [each for each in evaluation.metrics if not f" {each.series}".endswith(unscored)]
    kind = kind_of(comparison.real)
    return _template().render(
        about=about,
        evaluation=evaluation,
        disclosure=disclosure,
        kind=kind,
        same_subjects=comparison.same_subjects,
        unseen=0 if comparison.unseen is None else len(comparison.unseen),
        impossible=_impossible(comparison, disclosure.synthetic),
        figures=_figures(disclosure, comparison.vocabulary, kind, shown),
        tables={name: tables.tables([each for each in metrics if each.dimension == name]) for name in DIMENSIONS},
        confusions=partial(tables.confusions, private=_private(comparison, disclosure.real)),
        lineage=lineage(about.lineage),
    )


def _figures(disclosure: Disclosure, vocabulary: Vocabulary, kind: Kind, shown: list[Series]) -> list[Figure]:
    series = SeriesFigures(disclosure, vocabulary, shown)
    spread = series.distributions()
    if kind == "home":
        home.add_gaps(spread)
    if kind == "gait":
        gait.add_timing(spread)
    else:
        labelled = [side.rows.loc[(side.rows["label"] != "") & ~is_phase(side.rows)] for side in disclosure.sides]
        spread.categories("Activities", "Share of labelled rows (%)", labelled, "label")
    caption = "How often each value occurs, as a share of all. Thin tails are cut off."
    figures = spread.figures(caption, charts.legend(lines=False, withheld=True))
    if kind == "gait":
        return [*figures, *gait.curves(disclosure, vocabulary, shown)]
    if kind == "home":
        figures += [*home.events(disclosure), *home.timelines(disclosure)]
    return [*figures, *series.days(), *series.weeks(), *series.correlations(), *series.autocorrelations()]


def _private(comparison: Comparison, real: Side) -> set[str]:
    """Text of the data that the page may not print as the name of a class."""
    frames = [each for each in (comparison.real, comparison.unseen, comparison.synthetic) if each is not None]
    labels = {name for frame in frames for name in frame["label"].unique()}
    subjects = {name for frame in frames for name in frame["subject"].unique()}
    return (labels | subjects) - set(common(real.rows, "label"))


def _impossible(comparison: Comparison, synthetic: Side) -> dict[str, Any] | None:
    """How many of the synthetic values and records the gate flagged, and in which series."""
    if comparison.implausible is None or not comparison.implausible.any():
        return None
    rows = synthetic.rows.loc[comparison.implausible.to_numpy(bool)]
    counts = rows.groupby(SERIES).size().sort_values(ascending=False, kind="stable")
    series = [(names.series_title(each, comparison.vocabulary), count) for each, count in counts.items()]
    return {"count": len(rows), "records": rows["record"].nunique(), "series": series}


def templates(package: str, folder: str) -> jinja2.Environment:
    """HTML templates in which every value stays text."""
    return jinja2.Environment(
        loader=jinja2.PackageLoader(package, folder),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def style_sheet() -> str:
    """All of the page's style. With none in attributes, a Content-Security-Policy can allow it by its hash."""
    panels = (f".of-{width} {{ --panel: {width}px; }}\n" for width in (charts.WIDTH, charts.WIDE, CARD_WIDTH))
    return (files("sosynth.report") / "page.css").read_text("utf-8") + "".join(panels)


def _template() -> jinja2.Template:
    environment = templates("sosynth.report", ".")
    environment.filters |= {"number": number, "capitalised": names.capitalised, "details": tables.details}
    constants = {
        "findings": _FINDINGS,
        "minimum": MIN_GROUP_SIZE,
        "version": version("sosynth"),
        "style": style_sheet(),
    }
    return environment.get_template("page.html", globals=constants)
