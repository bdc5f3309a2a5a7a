"""Runs `sosynth` commands, each in a fork of this process, and lets a fault strike at a chosen step.

A fork starts in milliseconds, where a new process takes a second. The test process cannot be forked, because
the threads of its stores would be missing. Requests and answers are lines of JSON.
"""

import gc
import json
import os
import pkgutil
import resource
import signal
import sys
import threading
import time
import traceback
from pathlib import Path

import typer

from sosynth import Workspace, cli, services
from sosynth.defaults import DEFAULT_GENERATOR
from sosynth.plugin import registry
from sosynth.services.importing.check import read_and_check

FILE_STEPS = {"os.rename", "os.remove", "os.mkdir", "shutil.rmtree", "tempfile.mkdtemp"}
LOCKS = ("turns", "door")


def fill_the_disk():
    """Every write fails from now on, and needs no mount or privilege to do so."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))


FAULTS = {
    "kill": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "ctrl-c": lambda: os.killpg(0, signal.SIGINT),  # A terminal signals the workers too.
    "full disk": fill_the_disk,
}


class Steps:
    """A step starts with each change to a file or folder.

    The fault strikes `delay` seconds into its step, or at that step's end, so it does on a machine of any speed.
    Without a step, it strikes at once.
    """

    def __init__(self, fault=None, step=None, delay=0):
        self.starts, self._step = [], step
        self._timer = threading.Timer(delay, FAULTS.get(fault))
        sys.addaudithook(self._audit)
        if fault and step is None:
            FAULTS[fault]()

    def next(self):
        self.starts.append(time.monotonic())
        if len(self.starts) - 1 == self._step:
            self._timer.start()
        if self._timer.ident and (len(self.starts) - 1 > self._step or not self._timer.interval):
            self._timer.join()

    def _audit(self, event, arguments):
        is_write = event in FILE_STEPS or (event == "open" and arguments[2] & os.O_CREAT)
        # A folder is emptied by relative paths, so removing it is one step.
        path = str(arguments[0]) if is_write else ""
        is_new = event != "os.mkdir" or not os.path.exists(path)  # noqa: PTH110
        if path.startswith(str(Path.cwd())) and is_new and not path.endswith(LOCKS):
            self.next()


def run(folder, arguments, settings, fault):
    os.setsid()
    os.chdir(folder)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for name, value in settings.items():
        module, _, constant = name.rpartition(".")
        setattr(sys.modules[f"sosynth.{module}"], constant, value)
    sys.argv, steps = ["sosynth", *arguments], Steps(**fault)
    call = typer.Typer.__call__

    def with_last_step(app, **options):
        try:
            call(app, **options)
        finally:
            steps.next()

    typer.Typer.__call__ = with_last_step
    try:
        cli.main()
    except SystemExit as end:
        if not fault:
            Path("steps.json").write_text(json.dumps(steps.starts))
        return end.code


def launch(request):
    output, writing = os.pipe()
    if not (child := os.fork()):
        status = 99
        try:
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            os.dup2(writing, 1)
            os.dup2(writing, 2)
            status = run(**request)
        except BaseException:
            traceback.print_exc()
        finally:
            sys.stdout.flush()
            os._exit(status)
    os.close(writing)
    with os.fdopen(output) as printed:
        return {"output": printed.read(), "status": os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])}


def warm_up(file):
    for module in ("generate", "data", "inspect", "serve"):
        __import__(f"sosynth.cli.commands.{module}")
    for module in pkgutil.walk_packages(services.__path__, "sosynth.services."):
        __import__(module.name)
    for module in ("repository.migration", "store.embedded.querying"):
        __import__(f"sosynth.{module}")
    __import__("sklearn.tree")
    registry.entry("generator", DEFAULT_GENERATOR).load()
    read_and_check(Workspace(Path(file).with_name("none"))._backend, file, False)


if __name__ == "__main__":
    warm_up(sys.argv[1])
    gc.freeze()  # Or each fork's collector copies every page.
    for line in sys.stdin:
        print(json.dumps(launch(json.loads(line))), flush=True)
