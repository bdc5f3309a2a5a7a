"""The report: one HTML file with no script and no request."""

import re
from importlib.metadata import version
from importlib.resources import files
from typing import Any, NamedTuple

import jinja2

from sosynth.disclosure import in_words
from sosynth.evaluation import wording
from sosynth.evaluation.reasons import severity
from sosynth.evaluation.result import DIMENSIONS, Comparison, Evaluation, Finding
from sosynth.observations.batches import SubjectBatches
from sosynth.observations.frame import SERIES, UNKNOWN_PREFIX, count_people, kind_of, people_of
from sosynth.report import names, tables
from sosynth.report.about import About
from sosynth.report.uses import uses

_SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z0-9])")
_COURSE_TOPIC = "change over time by "


class Size(NamedTuple):
    """Medians, since totals would tell how long the longest recording is."""

    people: int | None
    records: float
    observations: float
    series: int


def render(comparison: Comparison, evaluation: Evaluation, about: About) -> str:
    """The page. It shows bounded, rounded aggregates only, and the same input gives the same text."""
    bounded, published = comparison.bounded, evaluation.published(comparison.min_group)
    few = count_people(bounded.real["subject"]) < comparison.min_group
    context: dict[str, Any] = {
        "about": about,
        "evaluation": published,
        "kind": kind_of(bounded.real),
        "minimum": in_words(comparison.min_group),
        "few": few,
        # Any figure of so few people describes them, and the report of a run that wrote no data may be handed on.
        "decision_only": few and about.data_withheld,
    }
    if not context["decision_only"]:
        guarded = comparison.same_subjects or about.data_withheld or evaluation.verdict.get("privacy") == "fail"
        context |= _figures(bounded, published, guarded) | {
            "guarded": guarded,
            "uses": uses(published),
            "sizes": {"Real": size_of(bounded.batches.real), "Synthetic": size_of(bounded.batches.synthetic)},
            "impossible": _impossible(comparison),
            "tables": {
                name: tables.tables([each for each in published.metrics if each.dimension == name])
                for name in DIMENSIONS
            },
        }
    return environment().get_template("page.html").render(context)


def _figures(bounded: Comparison, evaluation: Evaluation, guarded: bool) -> dict[str, Any]:
    # matplotlib and scikit-learn take a second to load.
    from sosynth.report.figures.data import data_figures
    from sosynth.report.figures.results import confusion_figures, findings_figures
    from sosynth.report.figures.sources import Sources
    from sosynth.report.figures.svg import drawing

    topics = _topics(evaluation)
    group_by = next((each.removeprefix(_COURSE_TOPIC) for each in topics if each.startswith(_COURSE_TOPIC)), None)
    tasks = [each.series for each in evaluation.metrics if each.name == "tstr" and each.series]
    with drawing():
        sources = Sources.of_comparison(bounded, guarded)
        return {
            "findings_figures": findings_figures(evaluation.findings, topics),
            "data_figures": data_figures(sources, group_by),
            "confusion_figures": [
                figure
                for task in tasks
                for figure in confusion_figures(task, [each for each in evaluation.metrics if each.series == task])
            ],
            "omitted": sources.omitted,
            "contributors": sources.contributors,
        }


def _topics(evaluation: Evaluation) -> list[str]:
    """Those with findings: the worst first, and among equals those with a primary finding that compare groups."""
    verdicts = {each.series: each.verdict for each in evaluation.metrics if each.name == "findings"}
    largest: dict[str, Finding] = {}
    for each in evaluation.findings:
        largest.setdefault(each.topic, each)

    def rank(topic: str) -> tuple[int, bool, bool]:
        return severity(verdicts.get(topic)), not largest[topic].primary, " by " not in topic

    return sorted(largest, key=rank)


def size_of(data: SubjectBatches) -> Size:
    known = not (people_of(data.subjects) == UNKNOWN_PREFIX).any()
    medians = data.sizes.median().fillna(0)
    return Size(
        len(data.sizes) if known else None, medians["records"], medians["rows"], data.holders.groupby(SERIES).ngroups
    )


def _impossible(comparison: Comparison) -> dict[str, int]:
    """How many synthetic values the gate flagged in each series that the page may name."""
    bounded = comparison.bounded
    if bounded.implausible is None:
        return {}
    counts = bounded.batches.synthetic.map(lambda frame: frame[frame["implausible"]]).whole().groupby(SERIES).size()
    ordered = counts.sort_values(ascending=False, kind="stable").items()
    return {names.series_title(name, period, comparison.vocabulary): count for (name, period), count in ordered}


def templates(package: str, folder: str) -> jinja2.Environment:
    """HTML templates in which every value stays text."""
    return jinja2.Environment(
        loader=jinja2.PackageLoader(package, folder),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: names.printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def style_sheet() -> str:
    """All of the page's style. With none in attributes, a Content-Security-Policy can allow it by its hash."""
    return (files("sosynth.report") / "page.css").read_text("utf-8")


def environment() -> jinja2.Environment:
    """For pages that extend `layout.html` and use the sections in `sections.html`."""
    found = templates("sosynth.report", ".")
    found.filters |= {
        "number": lambda value: "" if value is None else wording.number(value),
        "quantity": wording.quantity,
        "status": wording.status_label,
        "sentences": _SENTENCE_END.split,
        "capitalised": names.capitalised,
        "remarks": tables.remarks,
    }
    found.globals |= {"version": version("sosynth"), "style": style_sheet()}
    return found
