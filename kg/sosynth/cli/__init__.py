"""The command line. It only parses and prints, and loads nothing heavy until a command runs."""

import atexit
import copy
import gc
import os
import sys
from importlib import import_module

from sosynth.cli.output import say
from sosynth.cli.signals import interruptible
from sosynth.errors import SosynthError, UsageError


def main() -> None:
    atexit.register(gc.freeze)  # The last garbage collection would take a tenth of a short command's time.
    try:
        with interruptible():
            from sosynth.cli.app import app

            for commands in ("generate", "budget", "data", "inspect", "serve"):  # In the order of --help.
                import_module(f"{__name__}.commands.{commands}")
            # Typer would build every command's parser, which takes as long as `list` does.
            narrowed = copy.copy(app)
            named = [each for each in app.registered_commands if [each.name] == sys.argv[1:2]]
            narrowed.registered_commands = named or app.registered_commands
            narrowed(prog_name="sosynth")
    except SosynthError as error:
        _fail(error, str(error), 2 if isinstance(error, UsageError) else 1)
    except MemoryError as error:
        _fail(error, "out of memory; work on a part of the data, or on a larger machine", 1)
    except OSError as error:
        _fail(
            error,
            f"{error.filename or 'a file'}: {error.strerror or error}; check the path, permissions and free space",
            1,
        )
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        _fail(error, f"a fault in sosynth ({cause}); set SOSYNTH_DEBUG=1 to see where, and please report it", 1)


def _fail(error: BaseException, message: str, status: int) -> None:
    if os.environ.get("SOSYNTH_DEBUG"):
        raise error
    say(f"error: {message}")
    sys.exit(status)
