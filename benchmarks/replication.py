"""How often a second cohort of real people passes fidelity and utility, and how often a spoiled sample does.

python benchmarks/replication.py [--splits 40] [--controls] [DATA...]

The recordings are split at random into two cohorts. The simulated studies are drawn twice.
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from sosynth.evaluation import evaluate
from sosynth.ingest import read_files

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support import controls, shared, studies
from support.studies import Study

SIMULATED = {each.__name__: each for each in (studies.trial, studies.diagnosis, studies.dropouts, studies.visits)}
RECORDED = ("daily", "hourly", "glucose", "gait", "actigraphy", "icu")
MOST_PEOPLE = 600
SPOILERS: dict[str, Callable[[Study, np.random.Generator], Study]] = {
    "swapped attributes": lambda study, rng: studies.swapped_attributes(study),
    "shuffled attributes": studies.shuffled_attributes,
    "flattened trends": lambda study, rng: studies.flattened(study),
    "shuffled columns": lambda study, rng: study._replace(frame=controls.shuffled_columns(study.frame, rng)),
}
CONTROLS = {
    "trial": SPOILERS,
    "diagnosis": ("swapped attributes", "shuffled attributes", "shuffled columns"),
    "actigraphy": ("swapped attributes", "shuffled attributes"),
    "icu": SPOILERS,
}
"""Only where the real data has what the control takes away."""


@cache
def recording(name: str) -> Study:
    if name not in CONTROLS:
        return Study(controls.task(name))
    folder = shared(f"tasks/{name}")
    parsed = read_files([folder / "train.csv.gz"], mapping=next(folder.glob("*.toml"), None))
    return Study(parsed.frame.sort_values(["subject", "time"], kind="stable", ignore_index=True), parsed.attributes)


def cohorts(name: str, seed: int, rng: np.random.Generator) -> list[Study]:
    """Of a recording, a third to two thirds of the people and the rest."""
    if name in SIMULATED:
        return [SIMULATED[name](2 * seed), SIMULATED[name](2 * seed + 1)]
    whole = recording(name)
    people = min(whole.frame["subject"].nunique(), MOST_PEOPLE)
    count = int(people * rng.uniform(1 / 3, 2 / 3))
    frames = controls.by_people(whole.frame, [count, people - count], rng)
    return [Study(each, whole.attributes.reindex(each["subject"].unique()).fillna("")) for each in frames]


def pairs(name: str, seed: int, spoiled: bool) -> Iterator[tuple[str, Study, Study]]:
    rng = np.random.default_rng([seed, 3])
    real, second = cohorts(name, seed, rng)
    if not spoiled:
        yield "second cohort", real, second
        return
    if name == "actigraphy":  # Half of its 55 people seldom show the finding that a control would lose.
        real = second = recording(name)
    if name == "visits":
        yield "broken formula", real, studies.visits(2 * seed + 1, error=1)
    for control in CONTROLS.get(name, ()):
        yield control, real, SPOILERS[control](second, rng)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="*", default=[*RECORDED, *SIMULATED])
    parser.add_argument("--splits", type=int, default=40)
    parser.add_argument("--controls", action="store_true", help="judge spoiled samples instead")
    arguments = parser.parse_args()
    rows = []
    for name in arguments.data:
        for seed in range(arguments.splits):
            for sample, real, synthetic in pairs(name, seed, arguments.controls):
                verdict = evaluate(studies.compared(real, synthetic)).verdict
                counts = {
                    f"{each} {level}": verdict[each] == level
                    for each in ("fidelity", "utility")
                    for level in ("warn", "fail")
                }
                rows.append({"data": name, "sample": sample, "runs": 1, **counts})
    print(pd.DataFrame(rows).groupby(["data", "sample"], sort=False).sum().to_string())


if __name__ == "__main__":
    main()
