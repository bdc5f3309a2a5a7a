"""Commands that plan and limit differentially private releases."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from sosynth.cli import flags
from sosynth.cli.app import command
from sosynth.cli.output import show, show_json, spending

if TYPE_CHECKING:
    from sosynth import Workspace


@command("forecast", reading=flags.reading)
def forecast(
    workspace: "Workspace",
    epsilon: Annotated[float, Option(metavar="E", help="The epsilon to try.")],
    reading: dict[str, Any],
    files: Annotated[list[Path] | None, Argument(metavar="[FILE...]", help="In place of --dataset.")] = None,
    dataset: Annotated[str | None, Option(metavar="NAME", help="The data set.")] = None,
    delta: flags.Delta = None,
    property: flags.Properties = None,
) -> None:
    """Say what a private release would be worth, and spend nothing."""
    del reading["skip_invalid"]  # A reading for each person always skips.
    asked = {"epsilon": epsilon, "delta": delta, "properties": property or (), **reading}
    show(str(workspace.forecast(files or None, dataset=dataset, **asked)))


@command("budget")
def budget(
    workspace: "Workspace",
    name: Annotated[str, Argument(help="The real data set.")],
    limit: Annotated[
        float | None, Option(metavar="E", help="Set the total epsilon that may be spent; inf lifts it.")
    ] = None,
    json: flags.Json = False,
) -> None:
    """Show or limit what private releases spend of a data set."""
    account = workspace.budget(name, limit=limit)
    if json:
        show_json(account)
    else:
        show(f"{name}: {spending(account)}")
