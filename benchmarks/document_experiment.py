"""BLEU by category and KS distances by patient for `dsg`, on clinical vital signs and on wearable series.

python benchmarks/document_experiment.py VITALS TASK REFEREE.py [--seed 0] [--steps N]

VITALS holds FHIR files, such as those of the MIMIC-IV demo. TASK holds `train.csv.gz` and `holdout.csv.gz`, which are
other days of the same people. It needs the extras `neural` and `experiments`.
"""

import argparse
import json
import runpy
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sacrebleu import BLEU
from scipy.stats import ks_2samp, kstwobign

from sosynth.generation.model import Model, configured, fit_model
from sosynth.generation.request import SampleConfig
from sosynth.generation.sampling import draw
from sosynth.ingest import read_files
from sosynth.plugin import Progress, SosynthError, Training, Vocabulary
from sosynth_plugins.generators.dsg import Dsg
from sosynth_plugins.generators.dsg.generator import load_parts
from sosynth_plugins.generators.dsg.number_format import measured
from sosynth_plugins.generators.dsg.text import Codebook
from sosynth_plugins.generators.dsg.writer import DocumentWriter

TEMPERATURES = (0.9, 1.0)
SCORED = 500
"""The most observations of a category that get a BLEU score."""
PATIENTS = 3
VOCABULARY = Vocabulary()


class Printed(Progress):
    def note(self, text: str) -> None:
        print(text)


def plausible(path: Path) -> pd.DataFrame:
    frame = read_files([path]).frame
    known = frame["property"].map(VOCABULARY.get)
    return frame[frame["value"].between(known.map(lambda it: it.minimum), known.map(lambda it: it.maximum))]


def texts(codebook: Codebook, frame: pd.DataFrame) -> pd.DataFrame:
    """Each resource as JSON without the parts that the paper removes, indexed by its first row."""
    kept = ("category", "code", "valueQuantity", "component")
    rows = {
        frame.index[line.row]: (
            line.resource["code"]["text"],
            json.dumps({key: line.resource.get(key) for key in kept if key in line.resource}),
        )
        for line in codebook.lines(frame, VOCABULARY)
    }
    return pd.DataFrame(rows.values(), rows, ["category", "text"])


def bleu_table(model: Model, frame: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """As in the paper, the real timelines prompt the network here, so that each line has a real one to match."""
    _, _, codebook, constraints = load_parts(model.state)
    frame = codebook.arranged(measured(frame, VOCABULARY).assign(person=pd.factorize(frame["subject"])[0]))
    traits, rivals = codebook.traits(frame, rng), {}
    for temperature in TEMPERATURES:
        writer = DocumentWriter(codebook, constraints, model.state["weights"], temperature, VOCABULARY)
        rivals[f"temperature {temperature}"] = writer.fill(frame, traits, rng)
    rivals["real values shuffled"] = frame.assign(value=frame.groupby("series")["value"].transform(rng.permutation))
    real, metric = texts(codebook, frame).sample(frac=1, random_state=rng), BLEU(effective_order=True)
    real = real.groupby("category").head(SCORED)
    for name, made in rivals.items():
        pairs = zip(texts(codebook, made)["text"].reindex(real.index, fill_value=""), real["text"], strict=True)
        real[name] = [metric.sentence_score(ours, [theirs]).score for ours, theirs in pairs]
    return real.groupby("category")[list(rivals)].mean()


def ks_table(real: pd.DataFrame, made: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """With the critical value at a significance level of 0.05."""
    ours, rows = dict(iter(made.groupby(by)["value"])), {}
    for key, theirs in real.groupby(by)["value"]:
        if key in ours:
            critical = kstwobign.isf(0.05) * np.sqrt(1 / len(theirs) + 1 / len(ours[key]))
            rows[key] = len(theirs), ks_2samp(theirs, ours[key]).statistic, critical
    return pd.DataFrame(rows.values(), pd.MultiIndex.from_tuples(rows, names=by), ["real", "ks", "critical"])


def experiment(path: Path, options: dict[str, int], seed: int) -> dict[float, pd.DataFrame]:
    """Prints the tables, and gives the sample of the same people at each temperature."""
    frame, began = plausible(path), time.process_time()
    model = fit_model(configured(Dsg, options), Training(frame), seed=seed)
    print(f"\n{path}: {len(frame):,} observations, fitted in {time.process_time() - began:.0f} CPU seconds")
    print(bleu_table(model, frame, np.random.default_rng(seed)).round(1).to_string())
    samples = {}
    for temperature in TEMPERATURES:
        print(f"\nTemperature {temperature}")
        generator = configured(Dsg, options | {"temperature": temperature})
        for who, sample_config in (
            ("new people", SampleConfig()),
            ("the same people", SampleConfig(same_subjects=True)),
        ):
            made = samples[temperature] = draw(generator, model, sample_config, seed, progress=Printed()).frame
            print(f"{who}: mean KS distance {ks_table(frame, made, ['property'])['ks'].mean():.3f}")
        table = ks_table(frame, made, ["subject", "property"])
        passed = table["ks"] < table["critical"]
        print(f"{passed.sum()} of {len(table)} series of a patient are under the critical value")
    fullest = frame["subject"].value_counts().index[:PATIENTS]
    print(table.loc[fullest].rename({name: f"patient {at}" for at, name in enumerate(fullest, 1)}).round(3).to_string())
    return samples


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("vitals", type=Path)
    parser.add_argument("task", type=Path)
    parser.add_argument("referee")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int, help="fewer than the default only show that it runs")
    arguments = parser.parse_args()
    options = {"steps": arguments.steps} if arguments.steps else {}
    score = runpy.run_path(arguments.referee)["score"]
    seen, unseen = (arguments.task / f"{half}.csv.gz" for half in ("train", "holdout"))

    experiment(arguments.vitals, options, arguments.seed)
    with tempfile.TemporaryDirectory() as scratch:
        for temperature, made in experiment(seen, options, arguments.seed).items():
            made.to_csv(file := Path(scratch) / "sample.csv", index=False)
            print(f"The referee, at temperature {temperature}: {score('series', seen, unseen, file)}")


if __name__ == "__main__":
    try:
        main()
    except SosynthError as error:
        sys.exit(str(error))
