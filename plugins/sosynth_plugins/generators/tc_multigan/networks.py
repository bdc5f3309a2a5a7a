"""The four networks. There is one of each for activity, and one for the biosignals, which is given activity's.

They work on windows of hours: the end of the day before, then a day. Tensors are (window, hour, feature).
"""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from sosynth_plugins.generators.common.neural.networks import dense

from .grid import HOURS

CONTEXT = 6
"""The hours of the day before that a day carries on from."""
EMBEDDING_LAYERS = 3
LATENT = (4, 48)
"""The least and the most dimensions. Between them, there are two for each column."""
DROPOUT = 0.2


class Recurrent(nn.Module):
    """An LSTM and a dense layer, which also sees the input, so that it need not pass through the gates."""

    def __init__(self, inputs: int, units: int, outputs: int, layers: int = 1, both_ways: bool = False) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs, units, layers, batch_first=True, bidirectional=both_ways)
        self.output = nn.Linear(inputs + units * (1 + both_ways), outputs)

    def forward(self, *parts: Tensor) -> Tensor:
        inputs = torch.cat(parts, -1)
        return self.output(torch.cat([inputs, self.lstm(inputs)[0]], -1))


class GeneratorNetwork(nn.Module):
    """The generator: an hour's latent vector from noise, what it is given, and the vectors before it."""

    def __init__(self, given: int, latent: int, units: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(given + latent, units, batch_first=True)
        # The same weights, at a fraction of the cost for a single hour.
        self.cell = nn.LSTMCell(given + latent, units)
        for name, weights in self.lstm.named_parameters():
            setattr(self.cell, name.removesuffix("_l0"), weights)
        self.dropout = nn.Dropout(DROPOUT)
        self.head = dense(units + given + 2 * latent, 2 * units, 2 * units, latent)
        self.carry = nn.Linear(latent, latent, bias=False)

    def teacher_forced(self, given: Tensor, real: Tensor) -> Tensor:
        """Two draws of each of the day's hours, from the real hours before it."""
        inputs = torch.cat([given[:, 1:], real[:, :-1]], -1)
        memory = self.dropout(self.lstm(inputs)[0])
        return self._draw(*(each[:, -HOURS:].expand(2, -1, -1, -1) for each in (memory, inputs, real[:, :-1])))

    def forward(self, given: Tensor, context: Tensor) -> Tensor:
        """The context, and a day that follows it."""
        made = list(context.unbind(1))
        state = tuple(each[0] for each in self.lstm(torch.cat([given[:, 1:CONTEXT], context[:, :-1]], -1))[1])
        for hour in given[:, CONTEXT:].unbind(1):
            inputs = torch.cat([hour, made[-1]], -1)
            state = self.cell(inputs, state)
            made.append(self._draw(state[0], inputs, made[-1]))
        return torch.stack(made, 1)

    def _draw(self, memory: Tensor, inputs: Tensor, last: Tensor) -> Tensor:
        noise = torch.randn(last.shape, device=last.device)
        return (self.head(torch.cat([memory, inputs, noise], -1)) + self.carry(last)).tanh()


class Gan(nn.Module):
    """Lists of latent tensors have activity's and then the biosignals', or the one that the data has."""

    def __init__(self, is_biosignal: np.ndarray, conditions: int, units: int) -> None:
        super().__init__()
        self.columns = [np.flatnonzero(is_biosignal == each).tolist() for each in np.unique(is_biosignal)]
        self.order = np.argsort(np.concatenate(self.columns)).tolist()
        self.widths = [int(np.clip(2 * len(each), *LATENT)) for each in self.columns]
        self.embedding, self.reconstruction, self.generator, self.discriminator = (nn.ModuleList() for _ in range(4))
        for index, (columns, latent) in enumerate(zip(self.columns, self.widths, strict=True)):
            earlier = sum(self.widths[:index])
            self.embedding.append(Recurrent(earlier + len(columns), HOURS, latent, EMBEDDING_LAYERS))
            self.reconstruction.append(Recurrent(latent, HOURS, len(columns)))
            self.generator.append(GeneratorNetwork(conditions + earlier, latent, units))
            self.discriminator.append(Recurrent(conditions + earlier + latent, (units + 1) // 2, 1, both_ways=True))

    def embed(self, cells: Tensor) -> list[Tensor]:
        latents: list[Tensor] = []
        for network, columns in zip(self.embedding, self.columns, strict=True):
            latents.append(network(*(each.detach() for each in latents), cells[..., columns]).tanh())
        return latents

    def reconstruct(self, latents: list[Tensor]) -> Tensor:
        """The day's cells."""
        parts = [network(each) for network, each in zip(self.reconstruction, latents, strict=True)]
        return torch.cat(parts, -1)[:, -HOURS:, self.order]

    def teacher_forced(self, conditions: Tensor, real: list[Tensor]) -> Iterator[Tensor]:
        for index, network in enumerate(self.generator):
            yield network.teacher_forced(torch.cat([conditions, *real[:index]], -1), real[index])

    def generate(self, conditions: Tensor, contexts: list[Tensor]) -> list[Tensor]:
        made: list[Tensor] = []
        for network, context in zip(self.generator, contexts, strict=True):
            made.append(network(torch.cat([conditions, *(each.detach() for each in made)], -1), context))
        return made

    def discriminate(self, conditions: Tensor, latents: list[Tensor]) -> Tensor:
        """For each of the day's hours, and each discriminator, the log odds that it is real."""
        odds = [network(conditions, *latents[: index + 1]) for index, network in enumerate(self.discriminator)]
        return torch.cat(odds, -1)[:, -HOURS:]
