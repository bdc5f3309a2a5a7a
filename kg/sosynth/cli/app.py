"""The application, and how a command gets its workspace and its groups of flags."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from sosynth.cli.output import Bars
from sosynth.errors import UsageError

app = typer.Typer(
    help="Make synthetic recordings that can be shared from real ones that cannot.\n\n"
    "Start with: sosynth synthesize FILE --out DIR",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)


def workspace_flags(
    workspace: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Where data sets and models are kept. Default: $SOSYNTH_WORKSPACE, or ./.sosynth"
        ),
    ] = None,
    base_iri: Annotated[str | None, typer.Option(metavar="IRI", help="What a new workspace's IRIs start with.")] = None,
    endpoint: Annotated[
        str | None, typer.Option(metavar="URL", help="Keep the graphs on this server. Default: $SOSYNTH_ENDPOINT")
    ] = None,
    server: Annotated[
        str | None, typer.Option(metavar="MAKE", help="fuseki, oxigraph, virtuoso or other. Default: ask the server")
    ] = None,
    update_url: Annotated[str | None, typer.Option(metavar="URL", help="Where another server takes updates.")] = None,
    graph_store_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Where another server takes graphs.")
    ] = None,
    models_dir: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A shared folder for model files. Default: $SOSYNTH_MODELS_DIR")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Work on this Dask cluster. Default: $SOSYNTH_SCHEDULER")
    ] = None,
) -> dict[str, Any]:
    return {"path" if name == "workspace" else name: value for name, value in locals().items() if value is not None}


def command(name: str, **groups: Callable[..., dict[str, Any]]) -> Callable[[Callable[..., None]], None]:
    """Register a function whose first parameter is the workspace.

    A group is a function whose parameters are flags that several commands share. Its result is passed under its name.
    """

    def register(function: Callable[..., None]) -> None:
        own = [each for each in list(inspect.signature(function).parameters.values())[1:] if each.name not in groups]

        def run(context: typer.Context, **given: Any) -> None:
            from sosynth.workspace import Workspace

            shared = {key: _called(group, given) for key, group in groups.items()}
            settings = context.obj | _called(workspace_flags, given)
            with Bars() as progress:
                workspace = Workspace(**settings, progress=progress)
                if workspace.in_memory and name != "synthesize":
                    raise UsageError("--workspace :memory: keeps nothing, so it is for synthesize alone; name a folder")
                function(workspace, **given, **shared)

        run.__doc__ = function.__doc__
        app.command(name)(_with_flags(run, own, *groups.values(), workspace_flags))

    return register


def _called(group: Callable[..., dict[str, Any]], given: dict[str, Any]) -> dict[str, Any]:
    return group(**{name: given.pop(name) for name in inspect.signature(group).parameters})


def _with_flags(function: Any, own: list[inspect.Parameter], *groups: Callable[..., Any]) -> Any:
    context = inspect.Parameter("context", inspect.Parameter.KEYWORD_ONLY, annotation=typer.Context)
    shared = [each for group in groups for each in inspect.signature(group).parameters.values()]
    parameters = [each.replace(kind=context.kind) for each in (context, *own, *shared)]
    function.__signature__ = inspect.Signature(parameters)
    function.__annotations__ = {each.name: each.annotation for each in parameters}
    return function


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"sosynth {version('sosynth')}")
        raise typer.Exit


def _before_command(context: typer.Context, version: bool, **given: Any) -> None:
    context.obj = workspace_flags(**given)


_VERSION = Annotated[bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")]
app.callback()(
    _with_flags(
        _before_command,
        [inspect.Parameter("version", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=_VERSION)],
        workspace_flags,
    )
)
