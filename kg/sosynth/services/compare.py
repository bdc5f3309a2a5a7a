"""Every generator that suits a data set, on the same split, ranked."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from sosynth.catalog.catalog import DATASET, MODEL, model_of
from sosynth.errors import SosynthError
from sosynth.evaluation import DIMENSIONS
from sosynth.executor import LOCAL
from sosynth.generation.request import SampleConfig
from sosynth.plugin import registry
from sosynth.progress import Progress
from sosynth.repository.backend import Backend
from sosynth.services.drop import Undo
from sosynth.services.fit import FitConfig
from sosynth.services.generate import ensure_fitted
from sosynth.services.report import assess
from sosynth.services.sample import sample

_COLUMNS = ["generator", *DIMENSIONS, "score", "fit_seconds", "sample_seconds", "sample", "problem"]
_PENALTY = {"pass": 0, "unknown": 1, "warn": 1, "fail": 3}


def compare(backend: Backend, dataset: str, fit_config: FitConfig, generators: Sequence[str]) -> pd.DataFrame:
    """Samples that fail privacy come after all others, then fewer warnings and failures first, then the score."""
    fit_config.check()
    catalog = backend.catalog()
    kind = catalog.named(dataset, DATASET).get("sos:kind")
    named = [registry.entry("generator", name) for name in generators]
    suited = [each for each in registry.entries("generator") if kind in each.describe().get("suits", [kind])]
    trials = [
        (catalog.free_name(f"{dataset[:60]}-{each}"), replace(fit_config, generator=each))
        for each in dict.fromkeys(each.name for each in named or suited)
    ]
    # A worker does a whole trial by itself, and has no terminal to draw on.
    there = replace(backend, progress=Progress(), executor=LOCAL) if backend.executor.scheduler else backend
    rows = list(
        backend.progress.track(backend.executor.map(partial(_try, there, dataset), trials), "Comparing", len(trials))
    )

    def rank(row: dict[str, Any]) -> tuple[float, ...]:
        if row.get("problem"):
            return (2,)
        return row["privacy"] == "fail", sum(_PENALTY[row[each]] for each in DIMENSIONS), -row["score"]

    return pd.DataFrame(sorted(rows, key=rank), columns=_COLUMNS)


def _try(backend: Backend, dataset: str, trial: tuple[str, FitConfig]) -> dict[str, Any]:
    """Picks up after a worker that died, from what that one had published."""
    name, fit_config = trial
    try:
        with Undo(backend) as undo:
            started = time.perf_counter()
            ensure_fitted(backend, dataset, name, fit_config, undo)
            fitted = time.perf_counter()
            made = backend.catalog().find(name, DATASET)
            if not (made and model_of(made) == backend.catalog().find(name, MODEL)):
                sample(backend, name, name, SampleConfig(), fit_config.seed)
                undo.dataset(name)
            seconds = {
                "fit_seconds": round(fitted - started, 1),
                "sample_seconds": round(time.perf_counter() - fitted, 1),
            }
            evaluation, _ = assess(backend, name)
    except SosynthError as error:
        return {"generator": fit_config.generator, "problem": str(error)}
    return {
        "generator": fit_config.generator,
        **evaluation.verdict,
        "score": evaluation.score,
        **seconds,
        "sample": name,
    }
