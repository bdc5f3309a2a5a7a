#!/usr/bin/env python3
"""Runs the example or the tests from a fresh clone. Needs Python 3.11 or later, and installs the rest in .venv.

python3 dev.py example               the whole job on simulated recordings, into out/
python3 dev.py test [PYTEST ARGS]    the tests, on the base install
python3 dev.py test-full [ARGS]      the tests, with every extra, in .venv-full
python3 dev.py lint                  ruff, mypy and import-linter
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
# With worksteal a module's tests mostly stay on one worker, so its fixtures and servers are made once.
PYTEST = ["-m", "pytest", "--numprocesses", "auto", "--maxprocesses", "8", "--dist", "worksteal"]


def environment(folder: str, extras: str) -> Path:
    """The Python of a virtual environment that has this checkout installed."""
    python = ROOT / folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    digest = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + extras.encode()).hexdigest()
    installed = ROOT / folder / f"installed-{digest[:12]}"
    if not python.exists():
        venv.create(ROOT / folder, with_pip=True)
    if not installed.exists():
        print(f"Installing into {folder}...", file=sys.stderr)
        run(python, "-m", "pip", "install", "--quiet", "--editable", f".{extras}")
        installed.touch()
    return python


def run(*command: str | Path) -> None:
    if status := subprocess.run(command, cwd=ROOT).returncode:
        sys.exit(status)


def test(python: Path, *arguments: str) -> None:
    # Under PYTHONDONTWRITEBYTECODE, every command that a test starts would compile the sources again.
    run(python, "-m", "compileall", "-q", "kg", "plugins")
    run(python, *PYTEST, *arguments)


def main(job: str = "", *arguments: str) -> None:
    if job == "example":
        run(environment(".venv", ""), "examples/whole_job.py", *arguments)
    elif job == "test":
        test(environment(".venv", "[test]"), *arguments)
    elif job == "test-full":
        test(environment(".venv-full", "[test,neural,sdv,experiments]"), *arguments)
    elif job == "lint":
        python = environment(".venv", "[test,lint]")
        run(python, "-m", "ruff", "check")
        run(python, "-m", "ruff", "format", "--check")
        run(python, "-m", "mypy")
        run(python.with_name("lint-imports"))
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    main(*sys.argv[1:])
