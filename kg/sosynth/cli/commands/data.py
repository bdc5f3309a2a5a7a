"""Commands that move data into and out of the workspace."""

import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, confirm

from sosynth.cli import flags
from sosynth.cli.app import command
from sosynth.cli.output import say, show, show_json

if TYPE_CHECKING:
    from sosynth import Workspace

Out = Annotated[Path, Option(metavar="FILE", help="Where to write.")]
_BEYOND_REACH = (
    "Done. Beyond sosynth's reach, and yours to deal with: the source files, exports and reports, dumps and backups, "
    "a server's own files and logs, and colleagues' workspaces."
)


@command("import", reading=flags.reading)
def import_files(
    workspace: "Workspace",
    files: flags.Files,
    name: Annotated[str, Option(metavar="NAME", help="What to call the data set.")],
    reading: dict[str, Any],
    origin: Annotated[flags.Origin | None, Option(help="Default: real, unless the files say otherwise.")] = None,
    append: Annotated[bool, Option("--append", help="Add to the data set of this name.")] = False,
    per_person: Annotated[bool, Option("--per-person", help="Read each person apart, as --epsilon needs.")] = False,
    json: flags.Json = False,
) -> None:
    """Store files as one data set."""
    summary = workspace.import_files(files, name, origin=origin, append=append, per_person=per_person, **reading)
    if json:
        show_json(summary.to_dict())
    else:
        show(str(summary))


@command("export")
def export(
    workspace: "Workspace",
    name: Annotated[str, Argument(help="The data set.")],
    out: Out,
    format: Annotated[
        str | None,
        Option(
            metavar="F",
            help="tidy, wide, source, xlsx, parquet, fhir, fhir-ndjson, casas, turtle or ntriples. "
            "Default: by the file's ending.",
        ),
    ] = None,
    timezone: flags.Timezone = None,
    force: Annotated[bool, Option("--force", help="Export it though it failed privacy.")] = False,
) -> None:
    """Write a data set to a file."""
    done = workspace.export(name, out, format=format, force=force, timezone=timezone)
    say("\n".join([f"Wrote {name} to {out} in the {done.format} format.", *done.notes]))


@command("declare")
def declare(
    workspace: "Workspace",
    name: Annotated[str, Argument(help="Lower-case words and hyphens, as in stress-score.")],
    unit: Annotated[str, Option(metavar="UCUM", help="1 for a bare number, or `none` for states such as ON.")],
    minimum: Annotated[float | None, Option(metavar="X", help="Lower values are flagged as implausible.")] = None,
    maximum: Annotated[float | None, Option(metavar="X", help="Higher values are flagged as implausible.")] = None,
    whole: Annotated[bool, Option("--whole", help="Its values are counts.")] = False,
    cumulative: Annotated[bool, Option("--cumulative", help="Its values add up over time.")] = False,
    loinc: Annotated[str | None, Option(metavar="CODE", help="Its code in FHIR.")] = None,
    definition: Annotated[str, Option(metavar="TEXT", help="What it is.")] = "",
) -> None:
    """Add an observable property to the workspace."""
    limits = {"minimum": -math.inf if minimum is None else minimum, "maximum": math.inf if maximum is None else maximum}
    workspace.declare(
        name,
        None if unit == "none" else unit,
        whole=whole,
        cumulative=cumulative,
        loinc=loinc,
        definition=definition,
        **limits,
    )
    say(f"Declared {name}.")


@command("drop")
def drop(
    workspace: "Workspace",
    name: Annotated[str, Argument(help="A data set or a model.")],
    model: Annotated[bool, Option("--model", help="The model, where a data set has the same name.")] = False,
) -> None:
    """Remove a data set or a model. What was derived from it stays, with its lineage."""
    workspace.drop(name, model=model)
    say(f"Dropped {name}.")
    for each in workspace.models():
        if name in (each["name"], each["dataset"]) and not model:
            standing = "differentially private" if each["epsilon"] else "as sensitive as its training data"
            say(f"The model {each['name']} stays. It is {standing}; drop it with --model.")


@command("forget")
def forget(
    workspace: "Workspace",
    subject: Annotated[str, Argument(help="The participant who has withdrawn.")],
    dataset: flags.Dataset,
    yes: Annotated[bool, Option("--yes", help="Do not ask for confirmation.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only show what would go.")] = False,
) -> None:
    """Erase a subject, and every model, sample and score that their data touched."""
    plan = workspace.forget(subject, dataset=dataset, dry_run=True)
    whole = f"all of the data set {dataset}"
    lines = [whole if plan.is_last else f"{plan.observations:,} observations in {dataset}"] * bool(plan.observations)
    for kind, names in (("model", plan.models), ("sample", plan.samples), ("scores of", plan.scores)):
        lines += [f"the {kind} {name}" for name in names]
    show("\n  ".join([f"Forgetting {subject} erases:", *lines]))
    for name in plan.elsewhere:
        show(f"If they are also in {name}, which may have a subject of this name, forget them there too.")
    if not plan.observations:
        show(f"No stored data set {dataset} has a subject {subject}, so check the name. This came from a dropped one.")
    if dry_run:
        return
    if not yes:
        confirm("This cannot be undone. Go on?", abort=True, err=True)
    _show_rebuilding(plan.commands)  # First, since nothing can tell them once the erasing has begun.
    if (commands := workspace.forget(subject, dataset=dataset).commands) != plan.commands:
        _show_rebuilding(commands)
    show(_BEYOND_REACH)


def _show_rebuilding(commands: list[str]) -> None:
    if commands:
        show("\n  ".join(["To rebuild the rest afterwards, run in this workspace:", *commands]))
        sys.stdout.flush()


@command("dump")
def dump(workspace: "Workspace", out: Out) -> None:
    """Write all data sets and their provenance as N-Quads."""
    workspace.dump(out)
    say(f"Wrote {out}. It holds the real data too. Model files are in {workspace.models_dir}.")


@command("restore")
def restore(workspace: "Workspace", file: Annotated[Path, Argument(help="From `sosynth dump`.")]) -> None:
    """Load a dump into a new workspace."""
    workspace.restore(file)
    say(f"Restored {len(workspace.datasets())} data sets.")
    if len(workspace.models()) > len(list(workspace.models_dir.glob("*.zip"))):
        say(f"To use the models too, copy their files to {workspace.models_dir}.")
