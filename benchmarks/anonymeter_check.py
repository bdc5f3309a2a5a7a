"""Our risks of singling out and of inference beside Anonymeter's, on the same table of people.

python -m venv peer && peer/bin/pip install anonymeter==1.1.0
python benchmarks/anonymeter_check.py peer/bin/python

The people are the ICU stays. A third train, a third are the control, and the rest pose as the sample, in which a known
share is then replaced by training people. Anonymeter needs NumPy 1, so it runs in an environment of its own.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

ICU = Path(__file__).resolve().parents[2] / "shared/tasks/icu"
LEAKS = (0, 0.25, 0.5, 1)
PARTS = ("members", "control", "synthetic")
SINGLING_OUT = "singling out"


def ours(frame, attributes, groups):
    """The risks, the table that they are of, and its secrets."""
    from sosynth.evaluation import Comparison
    from sosynth.evaluation.privacy.inference import inference_metrics
    from sosynth.evaluation.privacy.person_table import person_table
    from sosynth.evaluation.privacy.singling_out import singling_out
    from sosynth.evaluation.privacy.trials import experiment_of

    members, control, synthetic = (frame[frame["subject"].isin(each)] for each in groups)
    comparison = Comparison(members, synthetic, control, real_attributes=attributes, synthetic_attributes=attributes)
    experiment = experiment_of(comparison, {})
    table = person_table(experiment.data)
    started = time.process_time()
    metrics = [singling_out(experiment, table), *inference_metrics(experiment, table)]
    seconds = time.process_time() - started
    risks = {each.series or SINGLING_OUT: [each.value, *each.details["interval"]] for each in metrics if each.verdict}
    values = table.values.copy()
    for name in values.columns[table.categorical]:
        values[name] = values[name].map("code {:g}".format, na_action="ignore")
    return risks, seconds, [values.loc[names] for names in experiment.trials[0]]


def theirs(folder, secrets):
    """Runs in Anonymeter's environment."""
    from anonymeter.evaluators import InferenceEvaluator, SinglingOutEvaluator

    members, control, synthetic = (pd.read_csv(Path(folder) / f"{name}.csv").astype(_types(folder)) for name in PARTS)
    started = time.process_time()
    risks = {SINGLING_OUT: SinglingOutEvaluator(members, synthetic, control=control, seed=0).evaluate().risk()}
    for secret in secrets:
        known, is_number = [name for name in members if name != secret], members[secret].dtype.kind == "f"
        attack = InferenceEvaluator(members, synthetic, known, secret, is_number, n_attacks=1000, control=control)
        risks[secret] = attack.evaluate(n_jobs=1).risk()
    seconds = time.process_time() - started
    print(json.dumps([{name: [each.value, *each.ci] for name, each in risks.items()}, seconds]))


def _types(folder):
    columns = pd.read_csv(Path(folder) / "members.csv").dtypes
    return {name: float if dtype.kind in "fi" else object for name, dtype in columns.items()}


def main():
    from sosynth.ingest import read_files

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("python", help="the interpreter that has Anonymeter")
    python = parser.parse_args().python
    read = read_files([ICU / "train.csv.gz", ICU / "holdout.csv.gz"], mapping=ICU / "properties.toml")
    people = np.random.default_rng(0).permutation(read.frame["subject"].unique().tolist())
    members, control, others = np.split(people[: len(people) // 3 * 3], 3)
    rows = []
    for leak in LEAKS:
        count = round(leak * len(members))
        sample = [*members[:count], *others[count:]]
        risks, seconds, tables = ours(read.frame, read.attributes, [members, control, sample])
        secrets = [name for name in risks if name != SINGLING_OUT]
        with tempfile.TemporaryDirectory() as folder:
            for name, table in zip(PARTS, tables, strict=True):
                table.to_csv(Path(folder) / f"{name}.csv", index=False)
            command = [python, __file__, "--peer", folder, *secrets]
            peer, peer_seconds = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        print(f"leak {leak:.0%}: Anonymeter takes {peer_seconds / seconds:.1f} times our CPU time")
        rows += [(leak, name, *risks[name], *peer[name]) for name in risks]
    table = pd.DataFrame(rows, columns=["leak", "attack", "ours", "low", "high", "theirs", "their low", "their high"])
    print(table.round(2).to_string(index=False))
    table["difference"] = (table["ours"] - table["theirs"]).abs()
    table["overlap"] = (table["low"] <= table["their high"]) & (table["their low"] <= table["high"])
    kind = table["attack"].where(table["attack"] == SINGLING_OUT, "inference")
    summary = {"ours": "mean", "theirs": "mean", "difference": "max", "overlap": "mean"}
    print(table.groupby([kind, "leak"]).agg(summary).round(2).to_string())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    theirs(sys.argv[2], sys.argv[3:]) if sys.argv[1:2] == ["--peer"] else main()
