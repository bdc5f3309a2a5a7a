"""Runs `sosynth` commands, each in a fork of this process, and lets a fault strike at a chosen step.

A fork starts in milliseconds, where a new process takes a second. The test process cannot be forked, because
the threads of its stores would be missing. Requests and answers are lines of JSON.
"""

import gc
import json
import os
import resource
import signal
import sys
import threading
import time
import traceback
from pathlib import Path

from sosynth import Workspace, cli
from sosynth.plugin import registry
from sosynth.services.importing.check import read_and_check
from sosynth.store import embedded

FILE_STEPS = {"os.rename", "os.remove", "shutil.rmtree", "tempfile.mkdtemp"}


def fill_the_disk():
    """Every write fails from now on, and needs no mount or privilege to do so."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))


FAULTS = {
    "kill": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "ctrl-c": lambda: os.killpg(0, signal.SIGINT),  # A terminal signals the workers too.
    "full disk": fill_the_disk,
}


class Steps:
    """A step starts with each use of the store and each change to a file, once the command has begun to write.

    The fault strikes `delay` seconds into its step, or at that step's end, so it does on a machine of any speed.
    Without a step, it strikes at once.
    """

    def __init__(self, fault=None, step=None, delay=0):
        self.starts, self._step = [], step
        self._timer = threading.Timer(delay, FAULTS.get(fault))
        for owner, name in ((embedded.EmbeddedStore, "_open"), (embedded.EmbeddedStore, "close"), (embedded, "_load")):
            setattr(owner, name, self._counted(getattr(owner, name)))
        sys.addaudithook(self._audit)
        if fault and step is None:
            FAULTS[fault]()

    def next(self):
        self.starts.append(time.monotonic())
        if len(self.starts) - 1 == self._step:
            self._timer.start()
        if self._timer.ident and (len(self.starts) - 1 > self._step or not self._timer.interval):
            self._timer.join()

    def _counted(self, function):
        def counted(*arguments, **options):
            if options.get("writable") or (self.starts and function.__name__ != "_open"):
                self.next()
            return function(*arguments, **options)

        return counted

    def _audit(self, event, arguments):
        # A folder is emptied by relative paths, so removing it is one step.
        is_ours = event in FILE_STEPS and str(arguments[0]).startswith(str(Path.cwd()))
        if (is_ours or event == "subprocess.Popen") and (self.starts or event == "tempfile.mkdtemp"):
            self.next()


def run(folder, arguments, settings, fault):
    os.setsid()
    os.chdir(folder)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    vars(embedded).update(settings)
    sys.argv, steps = ["sosynth", *arguments], Steps(**fault)
    app = sys.modules["sosynth.cli.app"].app

    def with_last_step(**options):
        try:
            app(**options)
        finally:
            steps.next()

    sys.modules["sosynth.cli.app"].app = with_last_step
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
    registry.entry("generator", registry.DEFAULT_GENERATOR).load()
    read_and_check(Workspace(Path(file).with_name("none"))._backend, file, False)


if __name__ == "__main__":
    warm_up(sys.argv[1])
    gc.freeze()  # Or each fork's collector copies every page.
    for line in sys.stdin:
        print(json.dumps(launch(json.loads(line))), flush=True)
