import importlib
import random
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from sosynth import simulation
from sosynth.generation.model import configured, fit_model
from sosynth.generation.request import SampleConfig
from sosynth.generation.sampling import draw
from sosynth.ingest import read_files
from sosynth.plugin import (
    Progress,
    Request,
    SosynthError,
    TooLittleDataError,
    Training,
    UsageError,
    activity_level,
    daily_records,
)
from sosynth_plugins.generators.cvae import Cvae
from sosynth_plugins.generators.tabgan import Tabgan
from support import ROOT, shared


@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch", reason="needs the extra `neural`")


@pytest.fixture(scope="module")
def neural(torch):
    for name in ("networks", "runtime", "training"):
        importlib.import_module(f"sosynth_plugins.generators.common.neural.{name}")
    return sys.modules["sosynth_plugins.generators.common.neural"]


@pytest.fixture(scope="module")
def experiment(torch):
    pytest.importorskip("matplotlib", reason="needs the extra `experiments`")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(ROOT / "benchmarks")
        return importlib.import_module("gait_experiment")


def simulated(kind, folder, **size):
    return read_files([simulation.write(kind, folder / "simulated.csv", **size)]).frame


def test_they_are_listed_without_torch_and_say_what_to_install():
    script = """
import sys
from sosynth.plugin import registry
entries = [registry.entry("generator", name) for name in ("tabgan", "cvae")]
assert all(each.describe()["options"] for each in entries) and "torch" not in sys.modules
sys.modules["torch"] = None
print([each.describe()["problem"] for each in entries])
"""
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert printed.count('needs torch; run: pip install ".[neural]"') == 2


def test_seeding_repeats_and_leaves_global_state_alone_even_on_an_error(torch, neural):
    def numbers(seed):
        with neural.runtime.seeded(np.random.default_rng(seed)):
            return random.random(), np.random.random(), torch.rand(1).item()

    def state():
        return repr([random.getstate(), np.random.get_state(), torch.get_rng_state().tolist(), torch.get_num_threads()])

    before = state()
    assert numbers(0) == numbers(0)
    assert not set(numbers(0)) & set(numbers(1))
    with pytest.raises(KeyError), neural.runtime.seeded(np.random.default_rng(0)):
        raise KeyError
    assert state() == before


def test_training_stops_early_and_ends_with_the_best_weights(torch, neural):
    network, losses, seen = torch.nn.Linear(1, 1), iter([5, 3, 4, 2, 6, float("nan"), 7, 0]), []

    def epoch():
        seen.append(network.bias.data.fill_(len(seen)))

    neural.training.train(network, epoch, 100, Progress(), loss=lambda: next(losses), patience=3)
    assert (len(seen), network.bias.item()) == (7, 3)


def test_divergence_is_an_error(torch, neural):
    network = torch.nn.Linear(1, 1)
    with pytest.raises(SosynthError, match="diverged"):
        neural.training.train(network, lambda: network.bias.data.fill_(torch.nan), 2, Progress())


@pytest.mark.parametrize(("rows", "size"), [(1, 8), (8, 8), (9, 8), (100, 7)])
def test_batches_hold_each_row_once(torch, neural, rows, size):
    batches = list(neural.training.batches(rows, size))
    assert sorted(torch.cat(batches).tolist()) == list(range(rows))
    assert min(rows, 2) <= min(map(len, batches)) <= max(map(len, batches)) <= size


def tabgan_records(real, **options):
    generator, rng = configured(Tabgan, options), np.random.default_rng(0)
    state = generator.fit(Training(real), rng)
    return daily_records(generator.sample(state, Request({"new": 3000}), rng).observations)


@pytest.mark.parametrize(
    "options", [{}, *({"variant": each, "steps": 800} for each in ("conditional", "dragan", "cramer"))], ids=str
)
def test_tabgan_keeps_every_activity_level(torch, options):
    real = daily_records(read_files([shared("data/activity/mox2-5/MOX2_5_data_labelled.csv")]).frame)
    sides = real, tabgan_records(real, **options)
    wanted, made = (activity_level(each["steps"]).value_counts(normalize=True) for each in sides)
    assert len(made) == 5
    assert (wanted - made).abs().max() < 0.1
    wanted, made = (each.drop(columns=["subject", "time"]).corr("spearman") for each in sides)
    assert (wanted - made).abs().mean(axis=None) < 0.12


def test_tabgan_leaves_cells_empty_on_the_kind_of_day_that_has_them_empty(torch, tmp_path):
    real = daily_records(simulated("daily", tmp_path, days=30))[["subject", "time", "steps", "calories"]]
    middle = real["steps"].median()
    made = tabgan_records(real.assign(calories=real["calories"].where(real["steps"] > middle)), steps=800)
    empty = made["calories"].isna().groupby(made["steps"] > middle).mean()
    assert empty[False] > 0.75
    assert empty[True] < 0.25


def test_the_conditional_gan_needs_steps(torch, tmp_path):
    with pytest.raises(UsageError, match="needs daily steps"):
        tabgan_records(daily_records(simulated("daily", tmp_path)).drop(columns="steps"), variant="conditional")


def test_the_preset_is_the_papers_network_and_yields_to_options(torch):
    from sosynth_plugins.generators.cvae.network import Autoencoder

    options = Cvae.Options(preset="paper")
    assert sum(each.numel() for each in Autoencoder(16, 30, options).parameters()) == 2020
    assert (options.latent, options.epochs, options.batch_size) == (2, 10, 8)
    assert Cvae.Options(preset="paper", epochs=3).epochs == 3


def test_cvae_refuses_data_without_strides(torch, tmp_path):
    with pytest.raises(TooLittleDataError, match="gait phases"):
        Cvae().fit(Training(simulated("daily", tmp_path)), np.random.default_rng(0))


@pytest.fixture(scope="module")
def walks(torch):
    train, holdout = (read_files([shared(f"tasks/gait/{name}.csv.gz")]).frame for name in ("train", "holdout"))
    return train, holdout, fit_model(Cvae(), Training(train))


def test_the_same_walkers_are_recognised_both_ways(experiment, walks):
    _, holdout, model = walks
    real, made = map(experiment.curves, (holdout, draw(Cvae(), model, SampleConfig(same_subjects=True)).frame))
    assert experiment.accuracy(experiment.classifier(made), real) >= 0.82
    assert experiment.accuracy(experiment.classifier(real), made) >= 0.82


def test_new_walkers_are_consistent_and_are_no_real_walker(experiment, walks):
    train, holdout, model = walks
    real, again, made = map(experiment.curves, (train, holdout, draw(Cvae(), model, SampleConfig()).frame))
    first, second = experiment.halves(made, np.random.default_rng(0))
    assert experiment.accuracy(experiment.classifier(first), second) > 0.75

    def nearest(table):
        own, others = ((each / real.std()).groupby("subject").mean().to_numpy() for each in (table, real))
        return np.linalg.norm(own[:, None] - others, axis=2).min(axis=1)

    assert np.median(nearest(made)) > 3 * np.median(nearest(again))
    assert nearest(made).min() > np.median(nearest(again))


def test_the_spread_sets_how_much_strides_vary(walks):
    def variation(spread):
        frame = draw(configured(Cvae, {"spread": spread}), walks[2], SampleConfig(3, same_subjects=True)).frame
        return frame.groupby(["subject", "sensor", "label"])["value"].std().mean()

    assert variation(0) < 1e-6 < variation(0.5) < variation(1) < variation(2)


def test_the_experiment_finds_the_telling_sensor_and_plots(experiment, tmp_path, monkeypatch):
    frame = simulated("gait", tmp_path, subjects=5, days=16)
    frame = frame[frame["sensor"].isin(["L1", "L8"])]
    frame = frame.assign(value=frame["value"].mask(frame["sensor"] == "L1", 10))
    lost = experiment.importances(experiment.curves(frame), np.random.default_rng(0))
    assert lost["L8"] > 0.5 > lost["L1"]

    monkeypatch.setattr(experiment, "MODELS", {"paper": ({"preset": "paper"}, (1, 2)), "default": ({}, (1, 2))})
    results = pd.DataFrame(experiment.trial(frame, 0))
    assert results.query("model == 'default' and spread == 1")["TRTS"].item() > 0.8
    experiment.plot(results, tmp_path / "plot.png")
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
