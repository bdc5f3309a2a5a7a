"""Commands that only look."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Exit, Option

from sosynth.cli import flags
from sosynth.cli.app import command
from sosynth.cli.output import counted, say, show, show_json, show_table, spending
from sosynth.services.replay import as_flags

if TYPE_CHECKING:
    from sosynth import Workspace

Show = Annotated[bool, Option("--show", help="Print the SPARQL and do not run it.")]


@command("list")
def list_(
    workspace: "Workspace",
    models: Annotated[bool, Option("--models", help="List the models.")] = False,
    json: flags.Json = False,
) -> None:
    """List the data sets."""
    rows = workspace.models() if models else workspace.datasets()
    shown = (
        "name generator dataset seed holdout created"
        if models
        else "decision name origin kind observations subjects implausible model privacy"
    )
    if json:
        show_json(rows)
    elif rows:
        # As text, since a table with other numbers than whole ones needs pandas.
        epsilons = [{"epsilon": f"{row['epsilon']:g}"} if row["epsilon"] else {} for row in rows]
        show_table([{name: row[name] for name in shown.split()} | own for row, own in zip(rows, epsilons, strict=True)])
    else:
        say(f"There are no {'models' if models else 'data sets'} in {workspace.location}.")


@command("query")
def query(
    workspace: "Workspace",
    query: Annotated[
        str | None, Argument(metavar="[NAME|FILE|SPARQL]", help="Leave it out to list the named queries.")
    ] = None,
    origin: Annotated[flags.Origin | None, Option(help="Only data sets of this origin.")] = None,
    dataset: Annotated[list[str] | None, Option(metavar="NAME", help="Only this data set. Repeatable.")] = None,
    bind: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="An IRI or text for $NAME. Repeatable.")
    ] = None,
    format: Annotated[Literal["table", "csv", "json"], Option(help="How to print the result.")] = "table",
    text_only: Show = False,
) -> None:
    """Run a named query, or your own SPARQL."""
    from sosynth.services.query import query_text
    from sosynth.sparql import library

    if query is None:
        show_table([{"name": name, "question": text} for name, text in library.questions("reports").items()], format)
    elif text_only:
        show(library.standalone(library.expanded(query_text(query, flags.pairs("--bind", bind)))))
    else:
        show_table(workspace.query(query, origin=origin, dataset=dataset, bind=flags.pairs("--bind", bind)), format)


@command("view")
def view(
    workspace: "Workspace",
    view: Annotated[
        str, Argument(help="observations, daily, series, events, strides or attributes, or a file or SPARQL.")
    ],
    dataset: flags.Dataset,
    keep_implausible: flags.KeepImplausible = False,
    text_only: Show = False,
) -> None:
    """Print a training view as CSV."""
    from sosynth.sparql import library

    if text_only:
        show(library.standalone(library.resolve("views", view)))
    else:
        show_table(workspace.view(view, dataset, keep_implausible=keep_implausible), "csv")


@command("validate")
def validate(
    workspace: "Workspace",
    target: Annotated[
        str | None, Argument(metavar="[NAME|FILE]", help="A data set or an RDF file. Default: everything.")
    ] = None,
    shapes: Annotated[Path | None, Option(metavar="FILE", help="Your own SHACL shapes, checked as well.")] = None,
    engine: Annotated[Literal["fast", "pyshacl"], Option(help="pyshacl is the slow reference.")] = "fast",
    report: Annotated[
        Path | None, Option(metavar="FILE", help="Write the W3C validation report here, in Turtle.")
    ] = None,
    json: flags.Json = False,
) -> None:
    """Check data against the SHACL shapes. Exits with 1 unless it conforms."""
    from sosynth.io.atomic import replacing

    found = workspace.validate(target, shapes=shapes, engine=engine)
    if report:
        with replacing(report) as draft:
            draft.write_text(found.to_turtle(), "utf-8")
    if json:
        show_json(found.to_dict())
    else:
        show(found.summary())
    raise Exit(0 if found.conforms else 1)


@command("lineage")
def lineage(
    workspace: "Workspace", name: Annotated[str, Argument(help="A data set or a model.")], json: flags.Json = False
) -> None:
    """Show what a data set or a model came from."""
    facts = workspace.lineage(name)
    if json:
        show_json(facts)
    else:
        show("\n".join(_lineage_lines(facts)))


def _lineage_lines(facts: dict[str, Any]) -> Iterator[str]:
    dropped = ", since dropped" * facts["dropped"]
    if facts["type"] == "model":
        yield f"model {facts['name']}: {facts['generator']} {facts['version']}, fitted {facts['created']}{dropped}"
        settings = ("epsilon", "delta") if facts["epsilon"] else ("seed", "holdout")
        details = [
            _with_flags({name: facts[name] for name in settings} | {"option": facts["options"]}),
            "view: " + facts["view"].strip().split("\n")[0].removeprefix("# "),
            *_lineage_lines(facts["trained_on"]),
        ]
    else:
        yield f"data set {facts['name']}: {facts['origin']}, {counted(facts)}, stored {facts['created']}{dropped}"
        details = [
            f"file {each['name']} ({each['format']}, SHA-256 {each['sha256'][:16]})" for each in facts.get("files", [])
        ]
        details += [spending(facts["spent"])] if "spent" in facts else []
        if facts["model"]:
            asked = _with_flags(facts["request"] | {"seed": facts["seed"]})
            details += [
                f"{asked}, privacy {facts['privacy'] or 'not evaluated'}",
                *_lineage_lines(facts["model"]),
            ]
    yield from (f"  {line}" for line in details)


def _with_flags(values: dict[str, Any]) -> str:
    return "with " + shlex.join(as_flags(values))


@command("plugins")
def plugins(workspace: "Workspace", json: flags.Json = False) -> None:
    """List the importers, generators and exporters."""
    found = workspace.plugins()
    if json:
        show_json(found)
        return
    rows = []
    for each in found:
        rows.append({"kind": each["kind"], "name": each["name"], "": each.get("description", "")})
        details = [f"Not available: {each['problem']}"] if each["problem"] else []
        details += [f"Suits {', '.join(each['suits'])} data."] if "suits" in each else []
        details += [
            f"--option {name}={'VALUE' if about.get('default') is None else about['default']}  "
            + about.get("description", "")
            for name, about in each.get("options", {}).items()
        ]
        rows += [{"": line} for line in details]
    show_table(rows)
