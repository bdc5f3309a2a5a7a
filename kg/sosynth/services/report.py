"""What the report says about a sample's origin, with nothing in it that names a person, a file or a cohort."""

import re
import shlex
from collections.abc import Mapping
from typing import Any

from sosynth.catalog.listing import lineage
from sosynth.report import About, Step, render
from sosynth.services.evaluate import Assessment
from sosynth.services.replay import fit_command, sample_command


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
    about = About(
        steps,
        command or _commands(facts, len(assessment.references) > 1),
        facts.get("withheld", ()),
        data_withheld,
    )
    return render(assessment.comparison.narrowed, assessment.evaluation, about)


def harmless(text: str) -> str:
    """Free text could be a path or a name, so only numbers and plain words are repeated."""
    return text if re.fullmatch(r"[A-Za-z][\w-]*|[][\d., e+-]+", text) else "VALUE"


def _extent(facts: Mapping[str, Any]) -> dict[str, str]:
    formats = ", ".join(sorted({each["format"] for each in facts.get("files", [])}))
    extent = {"observations": f"{facts['observations']:,}", "subjects": f"{facts['subjects']:,}"}
    return extent | ({"format": formats} if formats else {})


def _commands(facts: Mapping[str, Any], unseen: bool) -> str:
    evaluate = ["sosynth", "evaluate", "SAMPLE", *(["--unseen", "UNSEEN"] if unseen else []), "--html", "report.html"]
    if not facts.get("model"):
        return shlex.join([*evaluate[:3], "--against", "REAL", *evaluate[3:]])
    model = facts["model"] | {"dataset": "REAL", "name": "MODEL", "view": "VIEW"}
    request = facts["request"] | {"where": dict.fromkeys(facts["request"]["where"], "VALUE")}
    sample = {**facts, "name": "SAMPLE", "model": model, "request": request}
    return "\n".join(map(shlex.join, (fit_command(model, harmless), sample_command(sample, harmless), evaluate)))
