"""The tables of the TC-MultiGAN paper, and an outside referee's figures for `tc-multigan`.

python benchmarks/biosignal_experiment.py TASKS REFEREE.py [--seed 0] [--quick]

TASKS has the folders `mixed`, `hourly` and `glucose`, each with `train.csv.gz` and `holdout.csv.gz`. The paper's tables
are worked out on `mixed`, which has heart rate, steps and calories. It needs the extras `neural` and `sdv`.
"""

import argparse
import runpy
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from generator import TASKS

from sosynth.evaluation.fidelity.distributions import distances
from sosynth.generation.model import Model, configured, fit_model
from sosynth.generation.request import SampleConfig
from sosynth.generation.sampling import draw
from sosynth.ingest import read_files
from sosynth.plugin import SosynthError, Training
from sosynth_plugins.generators.gaussian_copula import GaussianCopula
from sosynth_plugins.generators.tabgan import Tabgan
from sosynth_plugins.generators.tc_multigan import TcMultigan

SETTINGS: dict[str, dict[str, Any]] = {
    "default": {},
    "marginals=scores": {"marginals": "scores"},
    "marginals=none": {"marginals": "none"},
    "adversarial=0": {"adversarial": 0},
}
PEERS = {
    "conditional GAN": (Tabgan, {"variant": "conditional"}),
    "Gaussian copula": (GaussianCopula, {}),
    "DRAGAN": (Tabgan, {"variant": "dragan"}),
    "Cramér GAN": (Tabgan, {"variant": "cramer"}),
}
SUBJECTS = (10, 50, 100, 200)
STEP_BANDS = [-1, 0, 250, 1000, np.inf]
NIGHT = range(1, 6)


def hours(frame: pd.DataFrame) -> pd.DataFrame:
    """A row for each subject and hour, with each series' mean. As in the paper, no steps are zero steps."""
    rows = frame[frame["period"] != "day"]
    return rows.pivot_table("value", ["subject", rows["time"].dt.floor("h")], "property").fillna({"steps": 0})


def hour_of(table: pd.DataFrame) -> pd.Index:
    return table.index.get_level_values("time").hour.rename("hour")


def by_hour(table: pd.DataFrame) -> pd.DataFrame:
    own = table.groupby(hour_of(table))
    return own.mean().round(1).astype(str) + " ± " + own.std().round(1).astype(str)


def compared(real: pd.DataFrame, made: pd.DataFrame) -> pd.Series:
    """The paper's four distances, as means over the series, and the error of the correlation with the row before."""
    found = pd.DataFrame({name: distances(*(np.sort(it[name].dropna()) for it in (real, made))) for name in real})
    pairs = (real.corr() - made.corr()).abs().to_numpy()[np.triu_indices(real.shape[1], 1)]
    carried = [each.corrwith(each.groupby("subject").shift()) for each in (real, made)]
    return pd.Series(
        {
            "Wasserstein": (found.loc["wasserstein"] / real.std()).mean(),
            "KS": found.loc["ks"].mean(),
            "Jensen-Shannon": found.loc["jensen-shannon"].mean(),
            "correlation": pairs.mean(),
            "hour to hour": (carried[0] - carried[1]).abs().mean(),
        }
    )


def heart_rate(table: pd.DataFrame) -> pd.Series:
    """The mean by an hour's steps and at night, and the correlation with steps among one person's hours by day."""
    pulse, night = table["heart-rate"], hour_of(table).isin(NIGHT)
    bands = pulse.groupby(
        pd.cut(table["steps"], STEP_BANDS, labels=["0", "to 250", "to 1,000", "more"]), observed=False
    )
    day = table[~night].dropna()
    own = day - day.groupby(["subject", hour_of(day)]).transform("mean")
    others = {"night": pulse[night].mean(), "day": pulse[~night].mean(), "r": own["heart-rate"].corr(own["steps"])}
    return pd.Series(bands.mean().add_prefix("steps ").to_dict() | others)


def peers(real: pd.DataFrame, quick: bool, seed: int) -> Iterator[tuple[str, pd.DataFrame]]:
    """As many hours as 100 subjects have. Steps go in as a daily rate, which gives the conditional GAN its classes."""
    records, size = real.assign(steps=real["steps"] * 24).droplevel("time"), real.groupby("subject").size().mean()
    subjects = pd.Index(np.arange(100).repeat(round(size)), name="subject")
    for name, (kind, options) in PEERS.items():
        peer, rng = configured(kind, {**(kind.quick_options if quick else {}), **options}), np.random.default_rng(seed)
        drawn = peer.draw(peer.learn(records, Training(records), rng), len(subjects), rng)
        yield name, pd.DataFrame(drawn, subjects, real.columns).assign(steps=lambda made: made["steps"] / 24)


def samplers(
    frame: pd.DataFrame, quick: bool, seed: int
) -> Iterator[tuple[str, Callable[[SampleConfig], pd.DataFrame], float]]:
    """For each setting, what draws its samples, and the CPU seconds of its training."""
    model: Model
    for name, options in SETTINGS.items():
        generator = configured(TcMultigan, {**(TcMultigan.quick_options if quick else {}), **options})
        if options.get("marginals") != "scores":  # That differs from the default before it only in sampling.
            began = time.process_time()
            model = fit_model(generator, Training(frame), seed=seed)
            seconds = time.process_time() - began
        yield name, lambda sample_config, own=(generator, model): draw(*own, sample_config, seed).frame, seconds


def shuffled(frame: pd.DataFrame, seed: int) -> pd.DataFrame:
    """100 people whose days are drawn from everyone's. They resemble nobody, so `linked` shows what the split gives."""
    frame = frame.assign(day=frame["time"].dt.normalize())
    days = frame[["subject", "day"]].drop_duplicates()
    each = len(days) // frame["subject"].nunique()
    drawn = days.sample(100 * each, replace=True, random_state=seed).assign(number=np.arange(100 * each)).merge(frame)
    moved = pd.Timestamp("2001-01-01") + pd.to_timedelta(drawn["number"] % each, "D") + (drawn["time"] - drawn["day"])
    return drawn.assign(subject="nobody-" + (drawn["number"] // each).astype(str), time=moved)


def paper_tables(
    frame: pd.DataFrame, sample: dict[str, Callable[[SampleConfig], pd.DataFrame]], quick: bool, seed: int
) -> Iterator[tuple[str, pd.DataFrame]]:
    real, made = hours(frame), {name: hours(each(SampleConfig(subjects=100))) for name, each in sample.items()}
    sides = {"real": real, "synthetic": made["default"]}
    hourly = pd.concat({name: by_hour(each) for name, each in sides.items()}, axis=1)
    yield "Mean and deviation by hour", hourly.swaplevel(axis=1).sort_index(axis=1)
    sizes = {count: compared(real, hours(sample["default"](SampleConfig(subjects=count)))) for count in SUBJECTS}
    yield "Distances by the number of subjects", pd.DataFrame(sizes).T
    methods = dict(peers(real, quick, seed)) | made
    yield "Distances at 100 subjects", pd.DataFrame({name: compared(real, each) for name, each in methods.items()}).T
    sides["same subjects"] = hours(sample["default"](SampleConfig(same_subjects=True)))
    yield "Heart rate", pd.DataFrame({name: heart_rate(each) for name, each in sides.items()}).T


def show(title: str, table: pd.DataFrame) -> None:
    print(f"{title}:", table.to_string(float_format="{:.3f}".format, na_rep=""), sep="\n", end="\n\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("referee")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--quick", action="store_true", help="train for a few steps, only to show that it runs")
    arguments = parser.parse_args()
    score, quick, seed = runpy.run_path(arguments.referee)["score"], arguments.quick, arguments.seed

    def judged(frame: pd.DataFrame, halves: list[Path]) -> dict[str, float]:
        with tempfile.TemporaryDirectory() as scratch:
            file = Path(scratch) / "sample.csv"
            frame[["subject", "property", "time", "value"]].to_csv(file, index=False)
            return score("series", *halves, file)

    for task in ("mixed", "hourly", "glucose"):
        halves, sample_config = (
            [arguments.folder / task / f"{half}.csv.gz" for half in ("train", "holdout")],
            TASKS[task][1],
        )
        frame, sample, figures = read_files(halves[:1]).frame, {}, {}
        for name, sample[name], seconds in samplers(frame, quick, seed):
            figures[name] = judged(sample[name](sample_config), halves) | {"seconds": seconds}
        if not sample_config.same_subjects:
            figures["shuffled real days"] = {"linked": judged(shuffled(frame, seed), halves)["linked"]}
        show(f"The referee on {task}", pd.DataFrame(figures).T)
        for title, table in paper_tables(frame, sample, quick, seed) if task == "mixed" else ():
            show(title, table)


if __name__ == "__main__":
    try:
        main()
    except SosynthError as error:
        sys.exit(str(error))
