"""CTGAN (Xu et al. 2019) as Chatterjee et al. (2024) use it, trained by SDV's `ctgan` package.

The package saves a model by pickle. So only the generator's weights and each column's modes are kept, as arrays.
"""

import math
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from sosynth.plugin import GeneratorOptions, NormalScores, State, Training
from sosynth_plugins.generators.common.records import RecordGenerator, common_values, fit_marginal, from_scores

_UPDATES = 2500
_MOST_EPOCHS = 500
_MOST_RECORDS = 20_000
_CONDITIONS = 24
_FEWEST_IN_CONDITION = 10
_NOISE = 128
_FREE = np.inf
"""In a pattern, a cell that the network fills. The other cells are missing, or hold a common value such as zero."""


class Ctgan(RecordGenerator):
    """Unconnected daily records from a conditional tabular GAN (Chatterjee et al. 2024)."""

    needs = ("ctgan", "torch")
    install = 'pip install ".[sdv]" in the sosynth checkout'
    quick_options: ClassVar[Mapping[str, Any]] = {"epochs": 2, "batch_size": 20, "units": 8}

    class Options(GeneratorOptions):
        epochs: int | None = Field(
            None, ge=1, description=f"Unless set, enough for {_UPDATES:,} updates, up to {_MOST_EPOCHS}."
        )
        batch_size: int = Field(200, ge=10, le=10_000, multiple_of=10, description="Records in an update.")
        units: int = Field(128, ge=1, le=4096, description="Width of each hidden layer.")
        pac: Literal[1, 2, 5, 10] = Field(1, description="How many records the critic judges together.")
        learning_rate: float = Field(1e-3, gt=0, le=1, description="Adam's, for both networks.")

    def learn(self, records: pd.DataFrame, training: Training, rng: np.random.Generator) -> State:
        from joblib import parallel_config

        from sosynth_plugins.generators.common.neural.networks import weights_of
        from sosynth_plugins.generators.common.neural.runtime import seeded, training_device

        records = records.iloc[rng.permutation(len(records))[:_MOST_RECORDS]]
        cells = records.apply(
            lambda column: column.where(column.isna() | column.isin(common_values(column, training.min_group)), _FREE)
        )
        which = cells.groupby(list(cells), dropna=False, sort=False).ngroup().to_numpy()
        patterns, counts = cells.to_numpy()[np.unique(which, return_index=True)[1]], np.bincount(which)
        conditions = _conditions(patterns, counts)
        free = cells.to_numpy() == _FREE
        table = pd.DataFrame(_free_values(records.to_numpy(), free, rng)).rename(columns=str)

        options = self.options
        epochs = options.epochs or min(math.ceil(_UPDATES / max(len(table) // options.batch_size, 1)), _MOST_EPOCHS)
        bar = training.progress.track(range(epochs), "Training", epochs)
        # The package would start a process for each core only to encode the columns.
        with seeded(rng), parallel_config(backend="sequential"):
            gan = _reporting_to(bar)(
                embedding_dim=_NOISE,
                generator_dim=(options.units,) * 2,
                discriminator_dim=(options.units,) * 2,
                generator_lr=options.learning_rate,
                discriminator_lr=options.learning_rate,
                batch_size=options.batch_size,
                epochs=epochs,
                pac=options.pac,
            )
            gan.set_device(training_device())
            gan.fit(table.assign(condition=conditions[which]), ["condition"])
        *modes, categories = _modes(gan._transformer)
        state = {
            "patterns": patterns,
            "shares": counts / counts.sum(),
            "conditions": (conditions[:, None] == categories[0]).astype(np.float32),
            "modes": modes,
            "weights": weights_of(gan._generator),
        }
        # The network's marginals swing from one epoch to the next, so only the ranks of its values are used.
        cells, made = self._generated(state, _MOST_RECORDS, rng)
        scales = [NormalScores.fit(column) for column in np.where(cells == _FREE, made, np.nan).T]
        return state | {
            "scales": [[scale.values, scale.scores] for scale in scales],
            "marginals": [fit_marginal(column, training.min_group) for _, column in records.where(free).items()],
        }

    def draw(self, state: State, count: int, rng: np.random.Generator) -> np.ndarray:
        cells, made = self._generated(state, count, rng)
        columns = zip(state["marginals"], state["scales"], made.T, strict=True)
        values = [from_scores(marginal, NormalScores(*scale).score(column)) for marginal, scale, column in columns]
        return np.where(cells == _FREE, np.column_stack(values), cells)

    def _generated(self, state: State, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Patterns in their real shares, and the network's values given each."""
        import torch
        from ctgan.synthesizers.ctgan import Generator

        from sosynth_plugins.generators.common.neural.networks import with_weights
        from sosynth_plugins.generators.common.neural.runtime import seeded, tensor

        which = rng.choice(len(state["shares"]), count, p=state["shares"])
        inputs = np.hstack([rng.normal(size=(count, _NOISE)), state["conditions"][which]])
        ends = np.cumsum([1 + modes.shape[1] for modes in state["modes"]])
        with seeded(rng), torch.no_grad():
            network = Generator(inputs.shape[1], (self.options.units,) * 2, ends[-1] + state["conditions"].shape[1])
            network = with_weights(network, state["weights"])
            outputs = torch.cat([network(batch) for batch in tensor(inputs).split(10_000)]).numpy()
        values = []
        for (centres, widths), span in zip(state["modes"], np.split(outputs, ends, axis=1)[:-1], strict=True):
            mode = (span[:, 1:] + rng.gumbel(size=(count, len(centres)))).argmax(axis=1)
            values.append(centres[mode] + widths[mode] * np.tanh(span[:, 0]))
        return state["patterns"][which], np.column_stack(values)


def _conditions(patterns: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """For each pattern, the most similar of the commonest ones. It is the GAN's one discrete column."""
    commonest = np.argsort(-counts, kind="stable")[: np.clip((counts >= _FEWEST_IN_CONDITION).sum(), 1, _CONDITIONS)]
    cells = np.where(np.isnan(patterns), -np.inf, patterns)
    return np.argmax([(cells == cells[index]).sum(axis=1) for index in commonest], axis=0)


def _free_values(values: np.ndarray, free: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """CTGAN takes no gaps, and blurs a common value. Such cells borrow another record's, and the pattern hides it."""
    pools = [column[among] if among.any() else np.zeros(1) for column, among in zip(values.T, free.T, strict=True)]
    return np.where(free, values, np.column_stack([rng.choice(pool, len(values)) for pool in pools]))


def _modes(transformer: Any) -> list[np.ndarray]:
    """Each column's centres and widths, read by decoding every mode at offsets 0 and 1. A category is its centre."""
    most = max(spans[-1].dim for spans in transformer.output_info_list)
    decoded = []
    for offset in (0, 1):
        probes = [
            np.eye(most, span.dim) if span.activation_fn == "softmax" else np.full((most, 1), offset)
            for spans in transformer.output_info_list
            for span in spans
        ]
        decoded.append(transformer.inverse_transform(np.hstack(probes)).to_numpy(float))
    modes = np.stack([decoded[0], decoded[1] - decoded[0]])
    return [modes[:, : spans[-1].dim, index] for index, spans in enumerate(transformer.output_info_list)]


def _reporting_to(bar: Iterator[int]) -> Any:
    """The package's CTGAN has no callback, but it sets `loss_values` before the first epoch and after each."""
    from ctgan import CTGAN

    class Reporting(CTGAN):
        def __setattr__(self, name: str, value: Any) -> None:
            if name == "loss_values" and value is not None:
                next(bar, None)
            super().__setattr__(name, value)

    return Reporting
