"""Fitting, sampling and evaluating by batches of subjects, with limits so low that small data counts as large."""

import numpy as np
import pandas as pd
import pytest

from sosynth import Workspace, simulation
from sosynth.disclosure.policy import derive_policy
from sosynth.disclosure.sketch import sketch
from sosynth.evaluation import ComparedData, Comparison
from sosynth.evaluation.numerics import quietly
from sosynth.evaluation.privacy.run import assess_privacy
from sosynth.generation.model import fit_model
from sosynth.generation.request import SampleConfig
from sosynth.observations import batches, subsample
from sosynth.observations.batches import SubjectBatches
from sosynth.observations.frame import as_frame, by_subject_and_time
from sosynth.plugin import Training
from sosynth.progress import Progress
from sosynth.services.evaluating import cross_validation
from sosynth.services.synthesizing import output_folder
from sosynth_plugins.generators.cohort import Cohort
from support import cohorts, studies
from support.generators import Levels

PEOPLE, DAYS = 40, 8


@pytest.fixture(autouse=True)
def low_limits(monkeypatch):
    monkeypatch.setattr(batches, "FRAME_ROWS", 2_000)
    monkeypatch.setattr(batches, "BATCH_ROWS", 2_000)
    monkeypatch.setattr(subsample, "SUBSAMPLE_ROWS", 1_000)


def glucose(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(rng.normal(110, 5, (PEOPLE, 1)), 15, (PEOPLE, 24 * DAYS))
    frame = studies.from_arrays(seed, {"glucose": values}, days_apart=1 / 24).frame
    return frame.assign(time=frame["time"].dt.round("h") - pd.Timedelta(hours=8))


def split(frame):
    data = SubjectBatches.of(rows for _, rows in frame.groupby("subject"))
    assert data.is_split
    return data


def privacy(comparison):
    with quietly():
        result = assess_privacy(comparison, Progress())
    return {each.name: each for each in result.metrics}, result.decision


def by_batches(real, synthetic):
    return Comparison.of_batches(ComparedData(split(real), split(synthetic), SubjectBatches.of([real[:0]])))


def left_out(frame, part):
    """The rows of one subject of whom the subsample has nothing."""
    return frame.index[frame["subject"] == max(set(frame["subject"]) - set(part["subject"]))]


def test_batches_give_back_their_rows():
    frame = by_subject_and_time(cohorts.mixed(60)[0])
    pd.testing.assert_frame_equal(split(frame).whole(), frame)
    assert max(map(len, split(frame))) <= batches.FRAME_ROWS


def test_an_honest_sample_has_no_copies_and_the_verdict_says_what_it_saw():
    metrics, decision = privacy(by_batches(glucose(0), glucose(1)))
    assert {each.verdict for each in metrics.values()} <= {"pass", "unknown", None}
    assert "part of the recordings of at most 30 of its people" in decision.judged_against


@pytest.mark.parametrize(
    ("noise", "names"), [(0, ["exact-copies", "replayed-runs"]), (0.5, ["near-copies", "near-replays"])]
)
def test_a_copy_of_somebody_outside_the_subsample_is_found(noise, names):
    real, synthetic = glucose(0), glucose(1)
    seen = by_batches(real, synthetic)
    copy = real.loc[left_out(real, seen.real), "value"]
    synthetic.loc[left_out(synthetic, seen.synthetic), "value"] = np.random.default_rng(0).normal(copy, noise)
    metrics, whole = privacy(by_batches(real, synthetic))[0], privacy(Comparison(real, synthetic))[0]
    for name in names:
        assert metrics[name].verdict == whole[name].verdict == "fail"
        assert metrics[name].details["count"] == whole[name].details["count"]


def test_an_outlier_and_a_note_outside_the_subsample_are_found():
    real, synthetic = glucose(0), glucose(1)
    seen = by_batches(real, synthetic)
    for frame, part in ((real, seen.real), (synthetic, seen.synthetic)):
        frame.loc[left_out(frame, part)[-1], ["value", "label"]] = 583.7, "Called her sister Ann"
    metrics, _ = privacy(by_batches(real, synthetic))
    assert (metrics["outliers"].verdict, metrics["personal-text"].verdict) == ("fail", "warn")


def test_the_rules_from_a_sketch_withhold_what_those_from_all_rows_do():
    frame = glucose(0)
    last = frame.groupby("subject").tail(1).index
    frame.loc[last[:4], "label"], frame.loc[last[4:9], "label"] = "fasting", "meal"
    frame.loc[last[-3:], "value"] = 400, 500, 600
    frame = pd.concat([frame, as_frame(frame.loc[last[-2:]].assign(property="heart-rate"))], ignore_index=True)
    sketched = sketch(split(frame), 5)
    assert len(sketched) < len(frame) / 2
    rules, whole = (derive_policy(each, pd.DataFrame()) for each in (sketched, frame))
    assert rules.rare_labels == whole.rare_labels == ["fasting"]
    assert rules.rare_series == whole.rare_series == [["heart-rate", "instant"]]
    assert rules.tails["glucose"]["high"] == whole.tails["glucose"]["high"]


def test_refits_of_dense_data_keep_everybody_and_the_start_of_every_hour(monkeypatch):
    frame = studies.from_arrays(0, {"heart-rate": np.full((12, 600), 70.0)}, days_apart=1 / 1440).frame
    frame["time"] = frame["time"].dt.round("min")
    monkeypatch.setattr(cross_validation, "_MAX_ROWS", 1_200)
    refits = cross_validation.Refitter(Levels(), Training(frame), frame, n_subjects=12)
    real = refits.cross_validate(SampleConfig(), Progress()).real
    pd.testing.assert_frame_equal(real, frame[frame["time"].dt.minute < 20])


def test_a_generator_that_reads_no_batches_gets_every_row():
    frame = glucose(0)
    model = fit_model(Levels(), Training(frame[:100], split_data=split(frame)))
    assert model.state["levels"].ravel().tolist() == frame.groupby("subject")["value"].median().tolist()


def test_the_default_generator_knows_everybody_and_never_joins_the_batches(monkeypatch):
    frame, joined, join = glucose(0), [], batches._joined
    data = split(frame)
    monkeypatch.setattr("sosynth_plugins.generators.common.longitudinal.subsample.ROW_BUDGET", 2_000)
    monkeypatch.setattr(batches, "_joined", lambda frames: joined.append(sum(map(len, frames))) or join(frames))
    group = Cohort().groups(fit_model(Cohort(), Training(frame[:100], split_data=data)).state)[0]
    assert max(joined) < len(frame) / 2
    levels = group.people.traits[group.person, len(group.model.roles) - group.model.roles[::-1].index("level") - 1]
    assert np.corrcoef(levels, frame.groupby("subject")["value"].mean()[group.subjects])[0, 1] > 0.99


@pytest.mark.parametrize(("kind", "size"), [("series", (8, 7)), ("home", (3, 6)), ("gait", (6, 14))])
def test_synthesize_writes_every_subject(kind, size, workspace, tmp_path, monkeypatch):
    monkeypatch.setattr(Cohort, "refittable", False)
    monkeypatch.setattr(output_folder, "_MAX_UNASKED_ROWS", 1_000)
    file = simulation.write(kind, tmp_path / "real.csv", *size)
    made = workspace.synthesize(file, tmp_path / "out", own_use=True, subjects=2 * size[0])
    assert "so large" in made.evaluation.decision.judged_against
    assert any("turtle format, for its size" in each for each in made.notes)
    stored, written = workspace.observations(made.sample), pd.read_csv(tmp_path / "out" / "synthetic.csv")
    assert written["subject"].value_counts().to_dict() == stored["subject"].value_counts().to_dict()
    assert written["subject"].nunique() == 2 * size[0]


def test_the_source_s_table_by_batches_is_the_same_file(tmp_path, monkeypatch):
    rows = glucose(0)[["subject", "time", "value"]].set_axis(["patient_id", "timestamp", "glucose_mg_dl"], axis=1)
    rows.to_csv(tmp_path / "real.csv")
    workspace = Workspace(tmp_path / "workspace")
    workspace.import_files(tmp_path / "real.csv", "a")
    in_batches = workspace.export("a", tmp_path / "one.csv", format="source").path.read_text()
    monkeypatch.setattr(batches, "BATCH_ROWS", len(rows))
    assert in_batches == workspace.export("a", tmp_path / "other.csv", format="source").path.read_text()
    assert in_batches.count("\n") == len(rows) + 1
