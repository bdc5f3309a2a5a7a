"""What the report says about a sample's origin, with nothing in it that names a person, a file or a cohort."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sosynth.catalog.catalog import parts_of
from sosynth.catalog.listing import lineage
from sosynth.catalog.resource import Resource
from sosynth.disclosure import in_words
from sosynth.disclosure.rounding import rounded_count
from sosynth.disclosure.words import SubjectNames, reads_as_name
from sosynth.evaluation import Evaluation, UserAnalysis
from sosynth.observations.frame import SERIES, count_people
from sosynth.report import About, Step, render
from sosynth.report.statement import SampleFacts, render_statement
from sosynth.repository.backend import Backend
from sosynth.services.evaluating.command import Assessment, judge, record
from sosynth.services.export import layouts_of
from sosynth.services.replay import fit_command, sample_command


def assess(
    backend: Backend,
    name: str,
    against: str | None = None,
    unseen: str | None = None,
    analyses: Sequence[UserAnalysis] = (),
    min_group: int | None = None,
) -> tuple[Evaluation, str]:
    """Judges a data set, and records the evaluation with its report. Returns both."""
    assessment = judge(backend, name, against, unseen, analyses, min_group=min_group)
    page = report(assessment)
    record(backend, assessment, page)
    return assessment.evaluation, page


def report(assessment: Assessment, command: str | None = None, data_withheld: bool = False) -> str:
    facts = lineage(assessment.dataset)
    real = lineage(assessment.references[0])
    model = facts.get("model")
    steps = [
        Step(
            f"{real['origin'].capitalize()} data",
            _extent(model["trained_on"] if model and model["trained_on"]["iri"] == real["iri"] else real),
        )
    ]
    if model:
        fit = {
            "generator": f"{model['generator']} {model['version']}",
            "seed": str(model["seed"]),
            "held out": f"{model['holdout']:.0%}",
        }
        steps.append(Step("Model", fit))
        steps.append(Step("Sample", _extent(facts) | {"seed": str(facts["seed"])}))
    else:
        steps.append(Step("Data made elsewhere", _extent(facts)))
    steps.append(Step("Evaluation", dict(assessment.evaluation.verdict)))
    withheld = [*sorted(facts["withheld"]), *_left_out(assessment)] if model else []
    about = About(steps, command or _commands(facts, len(assessment.references) > 1), withheld, data_withheld)
    return render(assessment.comparison, published(assessment, data_withheld), about)


def _left_out(assessment: Assessment) -> Iterator[str]:
    """What a sample lacks or moves beyond what its model's policy records."""
    comparison, real = assessment.comparison, assessment.references[0]
    if not comparison.same_subjects:
        yield "names of subjects and episodes: replaced by numbers"
        yield "dates: moved to a made-up calendar that keeps the weekday and the time of day; time zones are dropped"
    bounded = comparison.bounded
    kept = [name for name, values in bounded.synthetic_attributes.items() if (values != "").any()]
    if attributes := [name for name in bounded.real_attributes if name not in kept]:
        yield f"attributes that the sample lacks: {', '.join(attributes)}"
    if count := len(_properties(real) - _properties(assessment.dataset)):
        yield f"{count} of the real data's properties: not in the sample"
    subjects = SubjectNames(comparison.batches.real.subjects)
    columns = dict.fromkeys(name for layout in layouts_of(real) for name in layout.get("left_out", ()))
    if columns:
        shown = [
            "one named like a person" if subjects.occur_in(name) or reads_as_name(name) else name for name in columns
        ]
        yield f"columns of the source that were not imported: {', '.join(dict.fromkeys(shown))}"


def _properties(dataset: Resource) -> set[str]:
    return {each.iri for part in parts_of(dataset) for each in part.all("dct:subject")}


def published(assessment: Assessment, data_withheld: bool = False) -> Evaluation:
    """The evaluation as it may be handed on. Unless it goes with their data, none of it describes a few people."""
    comparison = assessment.comparison
    evaluation = assessment.evaluation.published(comparison.min_group)
    if not data_withheld or count_people(comparison.bounded.real["subject"]) >= comparison.min_group:
        return evaluation
    too_few = f"The figures are withheld, since they would describe fewer than {in_words(comparison.min_group)} people."
    reasons = dict.fromkeys(evaluation.reasons, too_few) | {"privacy": evaluation.decision.reason}
    return Evaluation(evaluation.verdict, reasons, [], decision=evaluation.decision)


def statement(assessment: Assessment) -> str:
    comparison, facts = assessment.comparison, lineage(assessment.dataset)
    about = SampleFacts(
        generator=facts["model"]["generator"],
        real_people=comparison.n_people,
        subjects=facts["subjects"],
        observations=facts["observations"],
        n_series=comparison.batches.synthetic.holders.groupby(SERIES).ngroups,
        attributes=list(comparison.synthetic_attributes),
        min_group=comparison.min_group,
        same_subjects=comparison.same_subjects,
        withheld=comparison.withheld,
    )
    return render_statement(published(assessment), about)


def harmless(text: str) -> str:
    """Free text could be a path or a name, so only numbers and plain words are repeated."""
    return text if re.fullmatch(r"[A-Za-z][\w-]*|[][\d., e+-]+", text) else "VALUE"


def _extent(facts: Mapping[str, Any]) -> dict[str, str]:
    formats = ", ".join(sorted({each["format"] for each in facts.get("files", [])}))
    extent = {"subjects": f"{facts['subjects']:,}"}
    if facts["origin"] == "synthetic":  # The count of real observations can show how long one person recorded.
        extent = {"observations": f"{rounded_count(facts['observations']):,}"} | extent
    return extent | ({"format": formats} if formats else {})


def _commands(facts: Mapping[str, Any], unseen: bool) -> str:
    evaluate = ["sosynth", "evaluate", "SAMPLE", *(["--unseen", "UNSEEN"] if unseen else []), "--html", "report.html"]
    if not facts.get("model"):
        return shlex.join([*evaluate[:3], "--against", "REAL", *evaluate[3:]])
    model = facts["model"] | {"dataset": "REAL", "name": "MODEL", "view": "VIEW"}
    request = facts["request"] | {"where": dict.fromkeys(facts["request"]["where"], "VALUE")}
    sample = {**facts, "name": "SAMPLE", "model": model, "request": request}
    return "\n".join(map(shlex.join, (fit_command(model, harmless), sample_command(sample, harmless), evaluate)))
