"""The folder of `synthesize --epsilon`. It is written from a `PrivateSample` alone, and so is covered whole."""

import json
import shlex
from collections.abc import Sequence
from pathlib import Path

from sosynth.disclosure import guarantee_reason
from sosynth.dp.release import Release
from sosynth.errors import SosynthError
from sosynth.evaluation import Evaluation
from sosynth.evaluation.decision import Decision
from sosynth.io.csv_writer import csv_text
from sosynth.plugin import registry
from sosynth.progress import Progress
from sosynth.report import data_dictionary
from sosynth.report.guarantee import SampleSummary, render_guarantee, render_guarantee_statement
from sosynth.services.export import DEFAULT_FORMAT
from sosynth.services.private_sample import PrivateSample
from sosynth.services.replay import as_flags
from sosynth.services.synthesizing import output_folder as names


def private_evaluation(release: Release) -> Evaluation:
    """The verdicts that need no real data."""
    reason = guarantee_reason(release.epsilon, release.delta)
    unjudged = "Not judged here, since a comparison with the real data would be outside the guarantee."
    return Evaluation(
        {"fidelity": "unknown", "utility": "unknown", "privacy": "pass"},
        {"fidelity": unjudged, "utility": str(release.accuracy), "privacy": reason},
        [],
        decision=Decision(may_be_shared=True, reason=reason),
    )


def private_report(sample: PrivateSample) -> str:
    # People are drawn independently, so the first batch is a random sample of them.
    return render_guarantee(sample.release, _summary(sample), next(sample.frames()))


def write_private_folder(
    sample: PrivateSample, out: Path, formats: Sequence[str] | None, progress: Progress
) -> tuple[list[Path], list[str]]:
    """Returns the files and the exporters' notes. A format that fails is a note, since the budget is spent."""
    release, notes = sample.release, []
    wanted = list(dict.fromkeys([DEFAULT_FORMAT, *(names.DEFAULT_FORMATS if formats is None else formats)]))
    guarantee = {
        "epsilon": release.epsilon,
        "delta": release.delta,
        "unit": "one person with all their data",
        "queries": [vars(each) for each in release.expenses],
    }
    with names.replacing_folder(out) as draft:
        (draft / names.MODEL_FILE).write_bytes(release.pack())
        for format in progress.track(wanted, "Exporting", len(wanted)):
            exporter = registry.entry("exporter", format).load()
            content = sample.export(with_rows=not (exporter.writes_graph or exporter.writes_batches))
            try:
                notes += names.write_format(content, format, draft)
            except SosynthError as error:
                notes.append(f"Not written in the {format} format: {error}")
        dictionary = data_dictionary(sample.frames(), release.vocabulary(), sample.attributes)
        (draft / names.DICTIONARY).write_text("".join(csv_text(dictionary)), "utf-8", newline="")
        (draft / names.REPORT).write_text(private_report(sample), "utf-8")
        (draft / names.STATEMENT).write_text(render_guarantee_statement(release, _summary(sample)), "utf-8")
        evaluation = private_evaluation(release).to_dict() | {"differential_privacy": guarantee}
        (draft / names.EVALUATION).write_text(json.dumps(evaluation, indent=1), "utf-8")
        files = [out / each.name for each in sorted(draft.iterdir())]
    return files, notes


def _summary(sample: PrivateSample) -> SampleSummary:
    config = sample.config
    flags = as_flags({"seed": sample.seed, "subjects": config.subjects, "days": config.days, "where": config.where})
    command = shlex.join(["sosynth", "synthesize", names.MODEL_FILE, "--out", "DIR", *flags])
    return SampleSummary(sample.attributes, sample.part.observations, command)
