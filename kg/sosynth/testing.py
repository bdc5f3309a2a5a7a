"""The contracts that every generator and importer must keep, each as one call for its author's tests."""

import hashlib
import importlib
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sosynth import simulation
from sosynth.errors import SosynthError, TooLittleDataError
from sosynth.generation.model import Model, configured, fit_model, random_stream
from sosynth.generation.request import SampleConfig
from sosynth.generation.sampling import checked_sample, draw
from sosynth.ingest.contract import check_importer
from sosynth.observations.batches import SubjectBatches
from sosynth.observations.frame import Kind
from sosynth.plugin import Generator, Progress, Request, Training
from sosynth.repository.backend import Backend
from sosynth.repository.embedded import EmbeddedBackend
from sosynth.repository.folder import Folder
from sosynth.repository.gate import gate
from sosynth.services.fit import read_training
from sosynth.services.importing.command import import_files
from sosynth.sparql import library

__all__ = ["check_generator", "check_importer"]


def check_generator(generator: type[Generator], **options: Any) -> None:
    """Raise `AssertionError` with every breach, on simulated data of each kind that the generator suits.

    The class must be importable, since a fresh process repeats the run. `options` add to its `quick_options`.
    """
    options, breaches = {**generator.quick_options, **options}, []

    @contextmanager
    def noting(context: str) -> Iterator[None]:
        try:
            yield
        except (AssertionError, SosynthError) as error:
            breaches.append(f"{context}: {error}")

    with tempfile.TemporaryDirectory() as scratch:
        digests = {}
        for kind in generator.kinds:
            backend = EmbeddedBackend(Folder(Path(scratch) / kind, None), Progress())
            import_files(
                backend, simulation.write(kind, Path(scratch) / f"{kind}.csv"), kind, "synthetic", False, False
            )
            with noting(f"{kind} data"):
                trial = _Trial.run(generator, options, backend, kind)
                digests[kind] = trial.digest(0)
                for check in _CHECKS:
                    with noting(f"{kind} data"):
                        check(trial)
        with noting("in a fresh process"):
            elsewhere = _digests_elsewhere(generator, options, scratch, list(digests))
            assert elsewhere == list(digests.values()), (
                "the same seed gives other rows; draw from `rng` alone, keep all in the state, and sort sets"
            )
    if breaches:
        raise AssertionError("\n- ".join([f"{generator.__name__} breaks the contract:", *breaches]))


@dataclass(frozen=True)
class _Trial:
    make: Callable[[], Generator]
    kind: Kind
    training: Training
    observations: SubjectBatches
    model: Model

    @classmethod
    def run(cls, generator: type[Generator], options: dict[str, Any], backend: Backend, kind: Kind) -> "_Trial":
        with backend.reading() as session:
            training, observations = read_training(session, kind, library.resolve("views", generator.view), False)
        model = _fit(configured(generator, options), training, observations)
        return cls(lambda: configured(generator, options), kind, training, observations, model)

    def digest(self, seed: int) -> str:
        drawn = draw(self.make(), self.model, SampleConfig(subjects=3), seed)
        return hashlib.sha256((drawn.frame.to_csv() + drawn.attributes.to_csv()).encode()).hexdigest()

    def raw(self, days: dict[str, int], **request: Any) -> pd.DataFrame:
        return checked_sample(self.make(), self.model, Request(days, **request), random_stream(0)).observations


def _fit(generator: Generator, training: Training, observations: SubjectBatches) -> Model:
    return fit_model(generator, training, view=library.resolve("views", generator.view), observations=observations)


def _seeds_decide(trial: _Trial) -> None:
    assert trial.digest(0) == trial.digest(0), "sampling twice with one seed gives other rows; do not change the state"
    assert trial.digest(0) != trial.digest(1), "another seed gives the same rows; draw from `rng`"


def _global_state_stays(trial: _Trial) -> None:
    def state() -> str:
        torch = sys.modules.get("torch")
        legacy: Any = np.random.get_state()
        return repr([random.getstate(), legacy[1].tolist(), legacy[2:], torch and torch.get_rng_state().tolist()])

    # A generator that seeds a global generator would otherwise leave it just where its first run did.
    random.random(), np.random.random(), "torch" in sys.modules and sys.modules["torch"].rand(1)
    before = state()
    replace(trial, model=_fit(trial.make(), trial.training, trial.observations)).digest(0)
    assert state() == before, "it uses or seeds the global random state of Python, NumPy or torch; use `rng`"


def _amounts_come_back(trial: _Trial) -> None:
    longest = 1 if trial.kind == "gait" else 3 * max(trial.model.days.values())
    trial.raw({"a": 1})
    trial.raw({"a": longest, "b": 1, "c": min(longest, 2)})


def _values_are_valid(trial: _Trial) -> None:
    frame = trial.raw({f"new-{at}": max(trial.model.days.values()) for at in range(6)})
    vocabulary = trial.training.vocabulary
    counts = frame.loc[frame["property"].map(lambda name: vocabulary[name].whole), "value"]
    assert (counts % 1 == 0).all(), "counts are not whole; round them"
    flags = gate(frame, vocabulary)
    found = pd.concat([flags.violations, flags.warnings])
    assert found.empty, f"{frame.at[found.index[0], 'property']}: {found.iloc[0]}"


def _offers_hold(trial: _Trial) -> None:
    if trial.make().same_subjects:
        drawn = draw(trial.make(), trial.model, SampleConfig(same_subjects=True))
        assert set(drawn.frame["subject"]) == set(trial.model.days), "--same-subjects gives other subjects"
    if trial.make().conditions and "sex" in trial.training.attributes:
        drawn = draw(trial.make(), trial.model, SampleConfig(subjects=4, where={"sex": "female"}))
        assert list(drawn.attributes.get("sex", [])) == ["female"] * 4, "--where sex=female gives other subjects"


def _little_data_is_explained(trial: _Trial) -> None:
    try:
        model = _fit(trial.make(), replace(trial.training, table=trial.training.table[:1]), trial.observations)
    except TooLittleDataError as error:
        assert re.search(r"\d", str(error)), f"the message for too little data does not say how much is needed: {error}"
    else:
        replace(trial, model=model).digest(0)


_CHECKS = (
    _seeds_decide,
    _global_state_stays,
    _amounts_come_back,
    _values_are_valid,
    _offers_hold,
    _little_data_is_explained,
)


def _digests_elsewhere(
    generator: type[Generator], options: dict[str, Any], scratch: str, kinds: list[Kind]
) -> list[str]:
    request = json.dumps([generator.__module__, generator.__qualname__, options, scratch, kinds])
    source = Path(sys.modules[generator.__module__].__file__ or ".").resolve()
    root = source.parents[generator.__module__.count(".") + (source.stem == "__init__")]
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join([*filter(None, sys.path), str(root)]),
        "PYTHONHASHSEED": "random",
    }
    done = subprocess.run([sys.executable, "-m", __name__, request], capture_output=True, text=True, env=environment)
    assert not done.returncode, f"it cannot be imported or run: {done.stderr.strip().rpartition(chr(10))[2]}"
    return json.loads(done.stdout.splitlines()[-1])


def _print_digests(module: str, name: str, options: dict[str, Any], scratch: str, kinds: list[Kind]) -> None:
    generator = getattr(importlib.import_module(module), name)
    backends = {kind: EmbeddedBackend(Folder(Path(scratch) / kind, None), Progress()) for kind in kinds}
    print(json.dumps([_Trial.run(generator, options, backend, kind).digest(0) for kind, backend in backends.items()]))


if __name__ == "__main__":
    _print_digests(*json.loads(sys.argv[1]))
