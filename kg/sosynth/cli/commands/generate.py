"""Commands that make synthetic data and judge it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Exit, Option

from sosynth.cli import flags
from sosynth.cli.app import app, command
from sosynth.cli.output import counted, say, show, show_json, show_table, spending
from sosynth.disclosure import MIN_GROUP_SIZE

if TYPE_CHECKING:
    from sosynth import Workspace
    from sosynth.evaluation import Analysis, Estimate, Evaluation

SampleName = Annotated[str, Option(metavar="NAME", help="What to call the sample.")]


@command("synthesize", reading=flags.reading, fitting=flags.fitting, amount=flags.amount)
def synthesize(
    workspace: "Workspace",
    files: flags.Files,
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder, all of which can be handed on.")],
    reading: dict[str, Any],
    fitting: dict[str, Any],
    amount: dict[str, Any],
    generator: Annotated[str | None, Option(metavar="NAME", help="See `sosynth plugins`. Default: cohort")] = None,
    export: Annotated[
        list[str] | None, Option(metavar="F", help="A format to write in place of wide and turtle. Repeatable.")
    ] = None,
    own_use: Annotated[
        bool, Option("--own-use", help="Write the data even if it may not be shared, and mark it so.")
    ] = False,
    same_subjects: flags.SameSubjects = False,
) -> None:
    """Do the whole job, from files to a folder to hand on."""
    from sosynth.services.synthesizing.command import PrivacyError

    options = _chosen(generator) | reading | fitting | amount
    try:
        done = workspace.synthesize(
            files, out, formats=export or None, own_use=own_use, same_subjects=same_subjects, **options
        )
    except PrivacyError as error:
        if error.evaluation:
            _show_verdicts(error.evaluation)
        raise
    for note in done.notes:
        say(note)
    if done.is_private:
        show(f"{done.evaluation.decision.headline}. {done.evaluation.decision.reason}")
    else:
        _show_verdicts(done.evaluation)
    show("\n".join(f"wrote {each}" for each in done.files))
    if workspace.in_memory or not done.imported:
        return
    say(f"{workspace.location} keeps the real data as {done.imported.name}, and the sample as {done.sample}.")
    if done.is_private:
        say(f"{done.imported.name}: {spending(workspace.budget(done.imported.name))}.")
        say(f"`sosynth evaluate {done.sample}` compares the two, for your eyes only.")


@app.command("simulate")
def simulate(
    field: Annotated[Literal["wearables", "clinical", "gait", "home"], Argument(help="What kind of study.")],
    out: Annotated[Path, Option(metavar="FILE", help="A new file.")],
    seed: flags.Seed = 0,
) -> None:
    """Write simulated recordings to try sosynth on."""
    from sosynth import simulation

    say(f"Wrote simulated recordings to {out} in the {simulation.study(field, out, seed)} format.")


@command("fit", fitting=flags.fitting)
def fit(
    workspace: "Workspace",
    dataset: flags.Dataset,
    name: Annotated[str, Option(metavar="MODEL", help="What to call the model.")],
    fitting: dict[str, Any],
    generator: flags.GeneratorName = None,
) -> None:
    """Train a generator on a data set."""
    model = workspace.fit(**_chosen(generator), dataset=dataset, name=name, **fitting)
    show(f"{name}: {model['generator']} fitted to {dataset}")
    if model["epsilon"]:
        say(f"{dataset}: {spending(model['trained_on']['spent'])}.")


@command("sample", amount=flags.amount)
def sample(
    workspace: "Workspace",
    model: Annotated[str, Argument(help="A model from `sosynth fit`.")],
    name: SampleName,
    amount: dict[str, Any],
    seed: flags.Seed = 0,
    same_subjects: flags.SameSubjects = False,
    backoff: flags.Backoff = 0,
) -> None:
    """Draw a synthetic data set from a model."""
    _show_sample(workspace.sample(model, name=name, seed=seed, same_subjects=same_subjects, backoff=backoff, **amount))


@command("generate", fitting=flags.fitting, amount=flags.amount)
def generate(
    workspace: "Workspace",
    dataset: flags.Dataset,
    name: SampleName,
    fitting: dict[str, Any],
    amount: dict[str, Any],
    generator: flags.GeneratorName = None,
    same_subjects: flags.SameSubjects = False,
) -> None:
    """Fit and sample. The model gets the sample's name."""
    _show_sample(
        workspace.generate(
            **_chosen(generator), dataset=dataset, name=name, same_subjects=same_subjects, **fitting, **amount
        )
    )


@command("evaluate")
def evaluate(
    workspace: "Workspace",
    name: Annotated[str, Argument(help="The synthetic data set.")],
    against: Annotated[str | None, Option(metavar="NAME", help="The real data. Default: what the model saw.")] = None,
    unseen: Annotated[
        str | None, Option(metavar="NAME", help="Real data that the model never saw. Default: its holdout.")
    ] = None,
    html: Annotated[Path | None, Option(metavar="FILE", help="Write the report here.")] = None,
    formula: Annotated[
        list[str] | None,
        Option(metavar="TEXT", help="A model to fit to both, such as 'glucose ~ diagnosis + age'. Repeatable."),
    ] = None,
    min_group: Annotated[
        int | None, Option(metavar="N", help="For data made elsewhere: the fewest people on whom a figure may rest.")
    ] = None,
    json: flags.Json = False,
) -> None:
    """Judge a synthetic data set's fidelity, utility and privacy."""
    evaluation = workspace.evaluate(
        name, against=against, unseen=unseen, html=html, formula=formula or (), min_group=min_group
    )
    if json:
        show_json(evaluation.to_dict())
        return
    _show_verdicts(evaluation)
    deciding = [each for each in evaluation.metrics if each.verdict]
    shortfalls = [
        {
            "of": each.dimension,
            "metric": each.name,
            "series": each.series,
            "value": each.value,
            "real": each.yardstick,
            "verdict": each.verdict,
        }
        for each in deciding
        if each.verdict != "pass"
    ]
    if shortfalls:
        show("")
        show_table(shortfalls)
    for analysis in evaluation.analyses:
        _show_analysis(analysis)
    where = f"{html} and --json have" if html else "--html FILE and --json give"
    say(f"{len(deciding) - len(shortfalls)} of {len(deciding)} tests passed. {where} every figure.")


@command("compare")
def compare(
    workspace: "Workspace",
    dataset: flags.Dataset,
    generator: Annotated[list[str] | None, Option(metavar="NAME", help="Only this generator. Repeatable.")] = None,
    seed: flags.Seed = 0,
    holdout: flags.Holdout = 0.2,
    min_group: flags.MinGroup = MIN_GROUP_SIZE,
    json: flags.Json = False,
) -> None:
    """Rank every generator that suits a data set."""
    ranked = workspace.compare(dataset, generators=generator or (), seed=seed, holdout=holdout, min_group=min_group)
    show_table(ranked, "json" if json else "table")
    raise Exit(1 if ranked["problem"].notna().all() else 0)


def _chosen(generator: str | None) -> dict[str, Any]:
    return {"generator": generator} if generator else {}


def _show_sample(facts: dict[str, Any]) -> None:
    purpose = ", more data for the real people and not for sharing" if facts["same_subjects"] else ""
    show(f"{facts['name']}: {counted(facts)}{purpose}")
    if facts["epsilon"]:
        show(f"  {facts['decision']}: differentially private, epsilon {facts['epsilon']:g}, delta {facts['delta']:g}")
    for each in facts["withheld"]:
        show(f"  withheld: {each}")


def _show_analysis(analysis: "Analysis") -> None:
    def text(estimate: "Estimate | None") -> str:
        return f"{estimate.value:.4g} [{estimate.low:.4g}, {estimate.high:.4g}]" if estimate else "no estimate"

    show(f"\n{analysis.title}\n{analysis.method}; 95% intervals")
    show_table(
        [
            {
                "term": each.name,
                "real": text(each.real),
                "synthetic": text(each.synthetic),
                "overlap": "" if each.overlap is None else f"{each.overlap:.0%}",
            }
            for each in analysis.terms
        ]
    )


def _show_verdicts(evaluation: "Evaluation") -> None:
    decision = evaluation.decision
    show(f"{decision.headline}. {decision.judged_against}")
    for dimension, verdict in evaluation.verdict.items():
        show(f"{dimension:<8}  {verdict:<7}  {evaluation.reasons[dimension]}")
    if decision.remedy:
        show(f"What would change that: {decision.remedy}")
    if decision.failed_attempts:
        show(f"Earlier samples of this data that did not pass: {'; '.join(decision.failed_attempts)}.")
