"""Runs the whole job on a small simulated study: python examples/whole_job.py [wearables|clinical|gait|home]"""

import subprocess
import sys
from pathlib import Path

ENDINGS = {"wearables": "csv", "clinical": "json", "gait": "csv", "home": "txt"}


def sosynth(*arguments: str) -> None:
    print("$ sosynth", *arguments, flush=True)
    if status := subprocess.run([sys.executable, "-m", "sosynth", *arguments]).returncode:
        sys.exit(status)


def main(field: str = "wearables") -> None:
    if field not in ENDINGS:
        sys.exit(__doc__)
    study = f"out/simulated-{field}.{ENDINGS[field]}"
    if not Path(study).exists():
        sosynth("simulate", field, "--out", study)
    flags = ["--own-use"] if field == "home" else []  # A sample of one home describes it, and may not be shared.
    sosynth("synthesize", study, "--out", f"out/{field}", *flags, "--workspace", "out/workspace", "--endpoint", "")


if __name__ == "__main__":
    main(*sys.argv[1:])
