import importlib
import random

import numpy as np
import pytest

from sosynth.plugin import Sample, registry
from sosynth.testing import check_generator
from support import ROOT


@pytest.mark.parametrize("entry", registry.entries("generator"), ids=lambda entry: entry.name)
def test_every_installed_generator_keeps_the_contract(entry):
    facts = entry.describe()
    if facts.get("needs") and not facts["available"]:
        assert "pip install" in facts["problem"]
        pytest.skip(facts["problem"])
    check_generator(entry.load())


def test_the_example_keeps_the_contract(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples/plugin")
    check_generator(importlib.import_module("sosynth_bell").Bell)


def test_breaches_are_all_named(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples/plugin")

    class Careless(importlib.import_module("sosynth_bell").Bell):
        def fit(self, training, rng):
            random.seed(0)
            return {"mean": 8, "deviation": float(1 / (len(training.table) - 1))}

        def sample(self, state, request, rng):
            rows = super().sample(state, request, np.random.default_rng()).observations
            return Sample(rows.assign(value=rows["value"] + 0.5).groupby("subject").head(20))

    with pytest.raises(AssertionError) as failure:
        check_generator(Careless)
    for breach in (
        "sampling twice",
        "global random state",
        "made 20 days for a",
        "not whole",
        "failed to fit",
        "fresh process",
    ):
        assert breach in str(failure.value)
