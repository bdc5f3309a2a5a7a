"""How near is `synsys` to a real home, and does its data help to recognise activities?

python benchmarks/home_experiment.py LOG... [--seeds 3] [--referee TASK REFEREE.py]

Each LOG is one home, or a folder of them. TASK is a folder with `train.csv.gz` and `holdout.csv.gz`, which an outside
referee scores. It needs the extra `neural`. Samples do not go through the store.
"""

import argparse
import runpy
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import PoissonRegressor
from sklearn.preprocessing import OneHotEncoder

from sosynth.evaluation import Comparison
from sosynth.evaluation.bootstrap import ClusterBootstrap
from sosynth.evaluation.features import RecordFeatures
from sosynth.evaluation.fidelity.events import home_metrics
from sosynth.evaluation.panels import Panel, to_panels
from sosynth.evaluation.utility.tasks import tasks, window_features
from sosynth.generation.model import fit_model
from sosynth.generation.request import SampleConfig
from sosynth.generation.sampling import draw
from sosynth.ingest import read_files
from sosynth.observations.subsample import subsample_indices
from sosynth.plugin import DAY, Export, SosynthError, Training
from sosynth_plugins.exporters.tidy import Tidy
from sosynth_plugins.generators.synsys import Synsys
from sosynth_plugins.generators.synsys.hmm import BREAK, Hmm, HmmSampler, weighted_choice

DISTANCES = ("euclidean", "dtw", "event-pairs")
SIZES = (5_000, 10_000, 15_000, 20_000)
WEEK, MONTH, LEAST_DAYS = 7, 30, 4
MOST_WINDOWS = 20_000
"""Of the synthetic month and of the test data. Neighbouring windows share all but one event."""
Rows = Iterator[dict[str, object]]


def synsys(real: pd.DataFrame, seed: int, days: int | None = None) -> pd.DataFrame:
    model = fit_model(Synsys(), Training(real), seed=seed)
    return draw(Synsys(), model, SampleConfig(days=days, same_subjects=True), seed).frame


def day_numbers(frame: pd.DataFrame) -> np.ndarray:
    return pd.factorize(frame["time"].dt.normalize())[0]


def shuffled(real: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    return real.sample(frac=1, random_state=rng).assign(time=real["time"].to_numpy())


def with_sensors_of(real: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    """Sensors are matched by how busy they are, since two homes would otherwise have none in common."""
    own, theirs = (each["sensor"].value_counts().index for each in (real, other))
    return other.assign(sensor=other["sensor"].map(dict(zip(theirs, own, strict=False))).fillna("unmatched"))


def hmm_and_poisson(real: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """One model of all events, and a Poisson regression of the seconds to the next on state and hour of day."""
    event, options = real.groupby(["sensor", "state"]).ngroup().to_numpy(), Synsys.Options()
    hmm, hidden = Hmm.fit(event, np.arange(len(event)) == 0, options.states, options.iterations, rng)
    gaps = -real["time"].diff(-1).dt.total_seconds().to_numpy()
    known, grid = gaps < DAY.total_seconds(), np.array(list(np.ndindex(options.states, 24)))
    encode = OneHotEncoder().fit(grid).transform
    features = encode(np.column_stack([hidden, real["time"].dt.hour])[known])
    means = PoissonRegressor(max_iter=1000).fit(features, gaps[known]).predict(encode(grid)).reshape(-1, 24)
    walk, state, now, made = HmmSampler(hmm, event.max() + 1), BREAK, 0, []
    end = (day_numbers(real).max() + 1) * DAY.total_seconds()
    while now < end:
        symbol = weighted_choice(walk.probabilities[state, :BREAK], rng.random())
        state = walk.step(state, symbol, rng.random())
        made.append((symbol, now))
        now += rng.poisson(means[state, now // 3600 % 24])
    symbols, seconds = np.array(made).T
    rows = real.iloc[np.unique(event, return_index=True)[1][symbols]]
    return rows.assign(time=real["time"].iloc[0].normalize().to_datetime64() + seconds.astype("timedelta64[s]"))


def distances(homes: dict[str, pd.DataFrame], seed: int) -> Rows:
    """A week, or half of a shorter recording, against five things. As in the paper, readings are left out."""
    rng = np.random.default_rng(seed)
    homes = {name: home[home["state"] != ""] for name, home in homes.items()}
    for name, home in homes.items():
        day = day_numbers(home)
        days = min(WEEK, (day.max() + 1) // 2)
        first, second = rng.permutation(np.sort(rng.choice(day.max() + 2 - 2 * days, 2)) + np.array([0, days]))
        real, later = (home[(day >= each) & (day < each + days)] for each in (first, second))
        others = [with_sensors_of(real, each[day_numbers(each) < days]) for key, each in homes.items() if key != name]
        compared = {
            "random order": [shuffled(real, rng)],
            "another home": others,
            "another period": [later],
            "one HMM, Poisson gaps": [hmm_and_poisson(real, rng)],
            "synsys": [synsys(real, seed)],
        }
        for what, frames in compared.items():
            figures = pd.DataFrame([_distances(real, each) for each in frames], columns=DISTANCES)
            yield {"home": name, "against": what, **figures.mean()}


def _distances(real: pd.DataFrame, other: pd.DataFrame) -> dict[str, float]:
    panels = to_panels(Comparison(real, other))
    with np.errstate(all="ignore"):  # Events at equal times have a gap without a logarithm.
        return {each.name: each.value for each in home_metrics(RecordFeatures(panels), ClusterBootstrap(panels))}


def recognition(homes: dict[str, pd.DataFrame], seed: int, sizes: Iterable[int] = SIZES) -> Rows:
    """The last third of a home is for testing. The generator sees only the events that the classifier is given."""
    rng = np.random.default_rng(seed)
    for name, home in homes.items():
        split = len(home) * 2 // 3
        if split < max(sizes) or home["label"].nunique() < 2:
            continue
        start = rng.integers(split - max(sizes) + 1)
        for size in sizes:
            real = home[start : start + size]
            yield {"home": name, "events": size, **_accuracies(real, synsys(real, seed, MONTH), home[split:])}


def _accuracies(real: pd.DataFrame, made: pd.DataFrame, test: pd.DataFrame) -> dict[str, float]:
    panels = to_panels(Comparison(real, made, test))
    task, sensors = next(tasks(RecordFeatures(panels))), np.unique(panels.real["sensor"])

    def windows(panel: Panel) -> tuple[np.ndarray, np.ndarray]:
        rows = subsample_indices(len(panel), MOST_WINDOWS)
        return window_features(panel, rows, sensors), panel["label"][rows]

    (given, truth), (more, own), unseen = map(windows, (panels.real, panels.synthetic, panels.unseen))
    first = task.model().fit(given, truth)
    alone, figures = first.score(*unseen), {}
    for name, labels in (("self-trained", first.predict(more)), ("own labels", own)):
        figures[name] = task.model().fit(np.vstack([given, more]), np.append(truth, labels)).score(*unseen)
    return {"real only": alone, **figures, **{f"gain, {name}": each - alone for name, each in figures.items()}}


def refereed(task: Path, referee: Path, seeds: int) -> Rows:
    score, halves = runpy.run_path(str(referee))["score"], [task / f"{each}.csv.gz" for each in ("train", "holdout")]
    training = Training(read_files(halves[:1]).frame)
    for seed in range(seeds):
        began = time.process_time()
        model = fit_model(Synsys(), training, seed=seed)
        fitted = time.process_time()
        draw(Synsys(), model, SampleConfig(days=WEEK), seed)
        seconds = {"seconds to fit": fitted - began, "seconds for a week": time.process_time() - fitted}
        with tempfile.TemporaryDirectory() as scratch:
            Tidy().write(
                Export(draw(Synsys(), model, SampleConfig(), seed).frame), sample := Path(scratch) / "sample.csv"
            )
            yield {"task": task.name, **score("home", *halves, sample), **seconds}


def show(title: str, rows: Iterable[dict[str, object]], *groupings: list[str]) -> None:
    """Means, each with the standard deviation of its runs."""
    print(f"\n{title}")
    table = pd.DataFrame(rows)
    if table.empty:
        print("No home is large enough.")
    for by in groupings if len(table) else ():
        groups = table.groupby(by, sort=False)[list(table.select_dtypes(float))]
        print((groups.mean().map("{:.3f}".format) + groups.std().map(" ± {:.3f}".format)).to_string(), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("logs", type=Path, nargs="+")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--referee", type=Path, nargs=2, metavar=("TASK", "REFEREE"))
    arguments = parser.parse_args()
    if arguments.seeds < 2:
        parser.error("a spread needs at least 2 seeds")

    frame = read_files(arguments.logs).frame.sort_values("time", kind="stable")
    homes = {
        name: own
        for name, own in frame.groupby("subject")
        if own["time"][own["state"] != ""].dt.date.nunique() >= LEAST_DAYS
    }
    print(f"Homes with {LEAST_DAYS} days or more:", ", ".join(homes) or "none")
    seeds = range(arguments.seeds)
    rows = (row for seed in seeds for row in distances(homes, seed))
    show("Distance to the real days", rows, ["home", "against"], ["against"])
    rows = (row for seed in seeds for row in recognition(homes, seed))
    show("Accuracy of activity recognition", rows, ["home", "events"], ["events"])
    if arguments.referee:
        show("The referee's figures", refereed(*arguments.referee, arguments.seeds), ["task"])


if __name__ == "__main__":
    try:
        main()
    except SosynthError as error:
        sys.exit(str(error))
