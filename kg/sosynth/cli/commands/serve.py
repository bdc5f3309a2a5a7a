"""The command that stays running."""

import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

from typer import Option

from sosynth.cli.app import command
from sosynth.cli.output import say, show

if TYPE_CHECKING:
    from sosynth import Workspace


@command("serve")
def serve(
    workspace: "Workspace",
    port: Annotated[int, Option(metavar="N", help="The port on this machine. 0 picks a free one.")] = 8765,
    time_limit: Annotated[float, Option(metavar="SECONDS", help="How long a query may run.")] = 30,
) -> None:
    """Offer a web page and a read-only SPARQL endpoint, to this machine only.

    Both want a token: $SOSYNTH_TOKEN, or else a new one, which is printed.
    """
    with suppress(KeyboardInterrupt), workspace.serve(port, time_limit=time_limit) as server:
        token = server.token if server.token_is_new else "$SOSYNTH_TOKEN"
        show(f"Page:    {server.link}\nSPARQL:  {server.endpoint}\nHeader:  Authorization: Bearer {token}")
        sys.stdout.flush()
        say("Press Ctrl-C to stop.")
        server.wait()
