"""How often the default generator passes privacy on ordinary cohorts, and how far it has to back off.

python benchmarks/pass_rate.py [--seeds 50] [--spoiled] [COHORT...]

A seed gives a new simulated cohort, or for `NAME:N` a new draw of N real people, and always a new sample. The steps are
those of `synthesize`, less the store and the tests of fidelity and utility. With `--spoiled`, the generator's people
are real ones under new names, with fresh days, and none should pass.
"""

import argparse
import runpy
import tempfile
from collections import Counter
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from sosynth import simulation
from sosynth.evaluation import Comparison
from sosynth.evaluation.numerics import quietly
from sosynth.evaluation.privacy.run import assess_privacy
from sosynth.generation.model import fit_model
from sosynth.generation.request import SampleConfig
from sosynth.generation.sampling import draw
from sosynth.ingest import read_files
from sosynth.plugin import Progress, Sample, Training
from sosynth.services.evaluating.cross_validation import Refitter
from sosynth_plugins.generators.cohort import Cohort

SHARED = Path(__file__).resolve().parents[2] / "shared"
REAL = {
    "lifesnaps": "tasks/daily/*.csv.gz",
    "fitabase": "data/activity/fitabase/dailyActivity_merged.csv",
    "hourly": "tasks/hourly/*.csv.gz",
    "glucose": "tasks/glucose/*.csv.gz",
    "gaitpdb": "tasks/gait/*.csv.gz",
}
STUDIES = {each.__name__: each for each in runpy.run_path(str(SHARED / "cases/studies.py"))["STUDIES"]}
COHORTS = (*REAL, "lifesnaps:20", "fitabase:20", "wearables", "clinical", "weights:20", *STUDIES)


class Impostor(Cohort):
    """Gives out more days of the real people as new people's."""

    def fit(self, training, rng):
        return super().fit(training, rng) | {"real": training.table["subject"].unique().tolist()}

    def plan(self, state, request, rng):
        return None

    def sample(self, state, request, rng):
        names = dict(zip(rng.permutation(state["real"]).tolist(), request.days, strict=False))
        days = {real: request.days[new] for real, new in names.items()}
        made = super().sample(state, replace(request, days=days, same_subjects=True), rng)
        observations = made.observations.assign(subject=made.observations["subject"].map(names))
        return Sample(observations, made.attributes.rename(index=names))


@cache
def real_data(name):
    return read_files(sorted(SHARED.glob(REAL[name])))


def simulated_data(name, seed):
    if name in STUDIES:
        rows = pd.DataFrame(STUDIES[name](np.random.default_rng(seed)))
    else:
        rows = simulation.simulate(*simulation.STUDIES[name][:3], seed)
    with tempfile.TemporaryDirectory() as folder:
        rows.to_csv(path := Path(folder) / "study.csv", index=False)
        return read_files(path)


def cohort(spec, seed):
    name, _, size = spec.partition(":")
    read = real_data(name) if name in REAL else simulated_data(name, seed)
    people = np.random.default_rng(seed).permutation(read.frame["subject"].unique().tolist())[: int(size or 10**9)]
    frame = read.frame[read.frame["subject"].isin(people)].sort_values(["subject", "time"], ignore_index=True)
    return Training(frame, read.attributes[read.attributes.index.isin(people)])


def attempt(generator, training, seed, refits):
    """The back-off step at which a sample passed, or else `None`; and each step's privacy result."""
    model = fit_model(generator, training, seed=seed)
    policy, results = model.policy, []
    real = policy.relabelled(training.table[~policy.is_withheld(training.table)])
    for step in range(generator.backoff_steps + 1):
        drawn = draw(generator, model, SampleConfig(backoff=step), seed)
        comparison = Comparison(
            real,
            drawn.frame,
            real_attributes=policy.relabelled_attributes(training.attributes),
            synthetic_attributes=drawn.attributes,
            cross_validation=refits(real, step),
        )
        with quietly():
            results.append(assess_privacy(comparison, Progress()))
        if results[-1].decision.may_be_shared:
            return step, results
    return None, results


def cached_refits(generator, training):
    refitters, found = [], {}

    def refits(real, step):
        if not refitters:
            refitters.append(Refitter(generator, replace(training, table=real), real))
        if step not in found:
            found[step] = refitters[0].cross_validate(SampleConfig(backoff=step), Progress())
        return found[step]

    return refits


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cohorts", nargs="*", default=COHORTS)
    parser.add_argument("--seeds", type=int, default=50)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--spoiled", action="store_true")
    arguments = parser.parse_args()
    generator = Impostor() if arguments.spoiled else Cohort()
    for spec in arguments.cohorts:
        steps, objections, areas, refits = Counter(), Counter(), [], None
        for seed in range(arguments.first_seed, arguments.first_seed + arguments.seeds):
            training = cohort(spec, seed)
            if not (refits and spec in REAL):
                refits = cached_refits(generator, training)
            step, results = attempt(generator, training, seed, refits)
            steps[step] += 1
            objections.update(
                each.name for result in results for each in result.metrics if each.verdict in ("warn", "fail")
            )
            areas += [each.value for each in results[-1].metrics if each.name == "membership" and each.value]
        by_step = [steps[step] for step in range(generator.backoff_steps + 1)]
        print(
            f"{spec:<14} {training.table['subject'].nunique():>4} people: {sum(by_step)} of {arguments.seeds} pass,",
            f"by step {by_step}; median AUC {np.median(areas):.2f}; objections {dict(objections)}",
            flush=True,
        )


if __name__ == "__main__":
    main()
