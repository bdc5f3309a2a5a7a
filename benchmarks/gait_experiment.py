"""Can walkers be told apart by synthetic strides? TSTR and TRTS of `cvae` against its sampling spread.

python benchmarks/gait_experiment.py FOLDER [--strides 100] [--repeats 10] [--plot FILE]

FOLDER holds insole recordings, such as those of gaitpdb. It needs the extras `neural` and `experiments`.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.linear_model import RidgeClassifierCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from sosynth import Workspace
from sosynth.evaluation.utility.rocket import rocket
from sosynth.generation.model import configured, fit_model
from sosynth.generation.request import SampleConfig
from sosynth.generation.sampling import draw
from sosynth.ingest import read_files
from sosynth.plugin import PHASES, SosynthError, Training, foot_of, is_phase, record_starts
from sosynth_plugins.generators.cvae import Cvae

MODELS = {
    "paper": ({"preset": "paper"}, (1, 2, 3, 5, 8, 15)),
    "paper, 30 epochs": ({"preset": "paper", "epochs": 30}, (1, 2, 3, 5, 8, 15)),
    "default": ({}, (0.5, 0.75, 1, 1.5, 2)),
}
"""The options of each, and its spreads."""
SENSORS = 2
SHUFFLES = 5


def stored_strides(folder: Path, strides: int) -> pd.DataFrame:
    """Each walker's first strides of the left foot, as the store gives them back."""
    frame = read_files([folder]).frame
    frame = frame[is_phase(frame) & (foot_of(frame["sensor"]) == "left")]
    if frame["subject"].nunique() < 2:
        raise SosynthError(f"{folder}: it needs insole recordings of at least two walkers")
    frame = frame[record_starts(frame).groupby(frame["subject"]).rank(method="dense") <= strides]
    with tempfile.TemporaryDirectory() as scratch:
        file, workspace = Path(scratch) / "strides.csv", Workspace(Path(scratch) / "workspace", endpoint="")
        frame[["subject", "property", "time", "end", "value", "sensor", "label", "episode"]].to_csv(file, index=False)
        workspace.import_files([file], "walks")
        return workspace.view("observations", "walks")


def curves(frame: pd.DataFrame) -> pd.DataFrame:
    """A row for each stride, indexed by subject and start, with a column for each sensor and phase."""
    table = frame.assign(start=record_starts(frame)).pivot_table("value", ["subject", "start"], ["sensor", "label"])
    return table.reindex(columns=pd.MultiIndex.from_product([table.columns.levels[0], PHASES])).dropna()


def halves(table: pd.DataFrame, rng: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each walker's strides, split at random."""
    shuffled = table.sample(frac=1, random_state=rng)
    first = shuffled.groupby("subject").cumcount() % 2 == 0
    return shuffled[first], shuffled[~first]


def walkers(table: pd.DataFrame) -> np.ndarray:
    return table.index.get_level_values("subject").to_numpy(str)


def classifier(train: pd.DataFrame) -> Pipeline:
    """ROCKET with 500 kernels and a ridge classifier, trained to name the walker."""
    scale = train.to_numpy().std()
    features = FunctionTransformer(lambda table: rocket(table.to_numpy().reshape(len(table), -1, len(PHASES)) / scale))
    return make_pipeline(features, StandardScaler(), RidgeClassifierCV(np.logspace(-3, 3, 10))).fit(
        train, walkers(train)
    )


def accuracy(trained: Pipeline, test: pd.DataFrame) -> float:
    return float(trained.score(test, walkers(test)))


def importances(table: pd.DataFrame, rng: np.random.Generator) -> pd.Series:
    """The accuracy that is lost when one sensor's curves are shuffled among the strides."""
    train, test = halves(table, rng)
    trained = classifier(train)

    def shuffled(sensor: str) -> float:
        spoiled = test.copy()
        spoiled[sensor] = rng.permutation(test[sensor].to_numpy())
        return accuracy(trained, spoiled)

    left = {sensor: np.mean([shuffled(sensor) for _ in range(SHUFFLES)]) for sensor in table.columns.levels[0]}
    return (accuracy(trained, test) - pd.Series(left)).sort_values(ascending=False)


def trial(frame: pd.DataFrame, seed: int) -> Iterator[dict[str, object]]:
    """Half of the strides train the generator. The classifier trains on a quarter, and is tested on the last."""
    rng = np.random.default_rng(seed)
    given, rest = halves(curves(frame), rng)
    train, test = halves(rest, rng)
    real = classifier(train)
    baseline = accuracy(real, test)
    training = Training(frame[pd.MultiIndex.from_arrays([frame["subject"], record_starts(frame)]).isin(given.index)])
    for name, (options, spreads) in MODELS.items():
        model = fit_model(configured(Cvae, options), training, seed=seed)
        for spread in spreads:
            generator = configured(Cvae, options | {"spread": spread})
            # As many strides as the real classifier has, so that only their quality differs.
            made, _ = halves(curves(draw(generator, model, SampleConfig(same_subjects=True), seed).frame), rng)
            scores = {"TSTR": accuracy(classifier(made), test), "TRTS": accuracy(real, made), "real": baseline}
            yield {"model": name, "spread": spread, **scores}


def plot(results: pd.DataFrame, file: Path) -> None:
    figure = Figure(figsize=(10.5, 3.8), layout="constrained")
    panels = figure.subplots(1, len(MODELS), sharey=True)
    for panel, (model, own) in zip(panels, results.groupby("model", sort=False), strict=True):
        for name, marker in (("TSTR", "o"), ("TRTS", "s")):
            scores = own.groupby("spread")[name]
            panel.plot(scores.median(), marker=marker, label=name)
            panel.fill_between(scores.min().index, scores.min(), scores.max(), alpha=0.2)
        panel.axhline(own["real"].median(), color="0.3", linestyle="--", label="trained and tested on real")
        panel.set(title=model, xlabel="sampling spread", ylim=(0, 1.02))
        panel.grid(alpha=0.3)
    panels[0].set_ylabel("share of strides given to the right walker")
    panels[-1].legend(loc="lower left", title="median, and range over the repeats")
    figure.savefig(file, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--strides", type=int, default=100, help="the most of each walker")
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--plot", type=Path, default=Path("gait-experiment.png"))
    arguments = parser.parse_args()
    if arguments.strides < 8 or arguments.repeats < 1:
        parser.error("it needs at least 8 strides and 1 repeat")

    frame = stored_strides(arguments.folder, arguments.strides)
    table = curves(frame)
    lost = importances(table, np.random.default_rng(0))
    print(f"{len(table):,} strides of {frame['subject'].nunique()} walkers. Accuracy lost by shuffling a sensor:")
    print(lost.round(3).to_string(), end="\n\n")
    frame, rows = frame[frame["sensor"].isin(lost.index[:SENSORS])], []
    for seed in range(arguments.repeats):
        print(f"repeat {seed + 1} of {arguments.repeats}", file=sys.stderr)
        rows += trial(frame, seed)
    results = pd.DataFrame(rows)
    print(f"Median accuracy with {' and '.join(lost.index[:SENSORS])}:")
    print(results.groupby(["model", "spread"], sort=False).median().round(3).to_string())
    plot(results, arguments.plot)


if __name__ == "__main__":
    try:
        main()
    except SosynthError as error:
        sys.exit(str(error))
