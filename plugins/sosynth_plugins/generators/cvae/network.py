"""The encoder, the decoder and their training."""

import numpy as np
import torch
from torch import Tensor, nn

from sosynth.plugin import Progress
from sosynth_plugins.generators.common.neural.runtime import seeded, tensor, training_device
from sosynth_plugins.generators.common.neural.training import batches, descend, train

from .options import CvaeOptions

VALIDATION = 0.16
LEARNING_RATE = 3e-3
PATIENCE = 10
EPOCH_ROWS = 10_000
"""An epoch takes no more cycles, so that a long recording does not make training long."""
LEAST_NOISE = 0.05


class Autoencoder(nn.Module):
    """Both halves are told the walker.

    A dense layer over a one-hot label adds one of its columns to the units. Those columns are kept as an embedding,
    so that the decoder can also be given a vector that is no real walker's.
    """

    def __init__(self, columns: int, walkers: int, options: CvaeOptions) -> None:
        super().__init__()
        self.encoder, self.encoder_walkers = nn.Linear(columns, options.units), nn.Embedding(walkers, options.units)
        self.posterior = nn.Linear(options.units, 2 * options.latent)
        self.decoder = nn.Linear(options.latent, options.units)
        self.decoder_walkers = nn.Embedding(walkers, options.units)
        self.output = nn.Linear(options.units, columns)
        self.excess_noise = nn.Parameter(torch.full([columns], -0.5)) if options.calibrated else None
        for each in (self.encoder_walkers, self.decoder_walkers):
            nn.init.normal_(each.weight, std=0.1)

    def noise(self) -> Tensor:
        """Each column's deviation around the decoder's output. Unlearned, it makes the loss squared error."""
        if self.excess_noise is None:
            return torch.full_like(self.output.bias, 0.5**0.5)
        return LEAST_NOISE + self.excess_noise.exp()

    def decode(self, latent: Tensor, walkers: Tensor) -> Tensor:
        return self.output((self.decoder(latent) + walkers).relu())

    def loss(self, rows: Tensor, walker: Tensor) -> Tensor:
        """The negative evidence lower bound of a row, less a constant."""
        mean, log_variance = self.posterior((self.encoder(rows) + self.encoder_walkers(walker)).relu()).chunk(2, dim=1)
        latent = mean + (log_variance / 2).exp() * torch.randn_like(mean)
        error, noise = self.decode(latent, self.decoder_walkers(walker)) - rows, self.noise()
        divergence = (mean.square() + log_variance.exp() - log_variance - 1).sum(dim=1) / 2
        return ((error / noise).square().sum(dim=1) / 2 + divergence).mean() + noise.log().sum()


def fit(
    rows: np.ndarray,
    walker: np.ndarray,
    walkers: int,
    options: CvaeOptions,
    progress: Progress,
    rng: np.random.Generator,
) -> Autoencoder:
    device = training_device()
    values, labels = tensor(rows, device), torch.tensor(walker, device=device)
    with seeded(rng):
        network = Autoencoder(rows.shape[1], walkers, options).to(device)
        optimizer = torch.optim.Adam(network.parameters(), lr=LEARNING_RATE, fused=True)
        held, seen = torch.randperm(len(rows)).tensor_split([min(int(len(rows) * VALIDATION) + 1, EPOCH_ROWS)])

        def epoch() -> None:
            taken = seen[torch.randperm(len(seen))[:EPOCH_ROWS]]
            for batch in batches(len(taken), options.batch_size):
                descend(optimizer, network.loss(values[taken[batch]], labels[taken[batch]]))

        def loss() -> float:
            return float(network.loss(values[held], labels[held]))

        train(network, epoch, options.epochs, progress, loss=loss, patience=PATIENCE)
    return network.cpu()
