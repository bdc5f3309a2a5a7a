"""An embedding and two GRU layers, trained to give the next character of each completion."""

import math
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel

from sosynth.plugin import Array, Progress
from sosynth_plugins.generators.common.neural.networks import weights_of, with_weights
from sosynth_plugins.generators.common.neural.runtime import seeded, tensor, training_device
from sosynth_plugins.generators.common.neural.training import descend, train

from .corpus import UNSCORED, Corpus
from .options import DsgOptions
from .text import CONDITIONS, WRITTEN

EMBEDDING, LAYERS, DROPOUT, DECAY = 32, 2, 0.1, 0.1
SEQUENCES, WINDOW = 48, 40
"""A step reads so many characters at each of so many places."""
MOVE = 1 / 4
"""The chance that a sequence then jumps elsewhere. Otherwise it reads on, and keeps its memory."""
ROUND, PATIENCE = 50, 6
"""Steps between two looks at the held-out text, and looks without a gain before it stops."""
AVERAGED = 0.1
"""The model is a running average of the weights, over about this share of the steps so far."""


class Network(nn.Module):
    def __init__(self, characters: int, units: int) -> None:
        super().__init__()
        self.embedding, self.cues = nn.Embedding(characters, EMBEDDING), nn.Linear(CONDITIONS, EMBEDDING)
        self.layers = nn.GRU(EMBEDDING, units, LAYERS, dropout=DROPOUT)
        self.output = nn.Linear(units, len(WRITTEN))

    @classmethod
    def of(cls, weights: dict[str, Array]) -> Self:
        return with_weights(cls(len(weights["embedding.weight"]), weights["output.weight"].shape[1]), weights)

    def forward(self, text: Tensor, cues: Tensor, memory: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Logits and the new memory. Inputs have a row for each step, and a column for each sequence."""
        hidden, memory = self.layers(self.embedding(text) + self.cues(cues), memory)
        return self.output(nn.functional.dropout(hidden, DROPOUT, self.training)), memory


def fit(
    corpus: Corpus, characters: int, options: DsgOptions, progress: Progress, rng: np.random.Generator
) -> dict[str, Array]:
    device = training_device()
    held, seen = corpus.hold_out(rng)

    def loss(
        network: nn.Module, positions: Array, targets: Array, memory: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        text, wanted = (torch.from_numpy(each[positions]).long().to(device) for each in (corpus.text, targets))
        logits, memory = network(text, tensor(corpus.conditions[corpus.line[positions]], device), memory)
        total = nn.functional.cross_entropy(
            logits.flatten(0, 1), wanted.flatten(), ignore_index=UNSCORED, reduction="sum"
        )
        return total / positions.size, memory

    with seeded(rng):
        network = Network(characters, options.units)
        # A character that only a prompt will have, such as an hour with no real rows, should then say nothing.
        network.embedding.weight.data[np.bincount(corpus.text, minlength=characters) == 0] = 0
        average = AveragedModel(
            network.to(device), avg_fn=lambda old, new, count: old.lerp(new, 1 / (1 + AVERAGED * count))
        )
        optimizer = torch.optim.AdamW(network.parameters(), options.learning_rate, weight_decay=DECAY, fused=True)
        places, memory = corpus.places(SEQUENCES, rng), torch.zeros(LAYERS, SEQUENCES, options.units, device=device)
        rounds = math.ceil(options.steps / ROUND)

        def one_round() -> None:
            nonlocal places, memory
            for _ in range(options.steps // rounds):
                error, memory = loss(network, (places + np.arange(WINDOW)[:, None]) % len(seen), seen, memory)
                descend(optimizer, error)
                average.update_parameters(network)
                stays = rng.random(SEQUENCES) > MOVE
                places = np.where(stays, places + WINDOW, corpus.places(SEQUENCES, rng))
                memory = memory.detach() * tensor(stays[:, None], device)

        unseen = np.where(seen == UNSCORED, corpus.targets, UNSCORED)
        train(
            average.module,
            one_round,
            rounds,
            progress,
            loss=lambda: float(loss(average.module, held, unseen)[0]),
            patience=PATIENCE,
        )
    return weights_of(average.module)
