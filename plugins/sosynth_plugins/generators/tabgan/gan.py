"""The two networks and their losses.

DRAGAN is that of Kodali et al. (2017), and the Cramér GAN that of Bellemare et al. (2017).
"""

from collections.abc import Callable
from copy import deepcopy
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from sosynth.plugin import Progress, State
from sosynth_plugins.generators.common.neural.networks import dense, weights_of, with_weights
from sosynth_plugins.generators.common.neural.runtime import seeded, tensor, training_device
from sosynth_plugins.generators.common.neural.training import descend, train

from .options import TabganOptions

ROUND = 100
"""Steps from one look at the generator's output to the next."""
PATIENCE = 15
JUDGED_ROWS = 1000
AVERAGING = 0.99
BLUR = 0.5
"""Noise on all that the discriminator sees. Where columns follow one another exactly, it would otherwise always win."""
DRAGAN_PENALTY = 0.1
"""The usual 10 leaves a discriminator of a few columns all but linear."""
CRAMER_PENALTY = 10
CRAMER_FEATURES = 32

Critic = Callable[[Tensor], Tensor]


class GeneratorNetwork(nn.Module):
    def __init__(self, columns: int, classes: int, units: int) -> None:
        super().__init__()
        self.noise_width = 2 * columns
        self.layers = dense(self.noise_width + classes, units, units, columns)
        for layer in self.layers.modules():
            if isinstance(layer, nn.Linear):
                nn.init.kaiming_uniform_(layer.weight, nonlinearity="relu")

    def noise(self, classes: Tensor) -> Tensor:
        return torch.cat([torch.randn(len(classes), self.noise_width, device=classes.device), classes], 1)

    def forward(self, classes: Tensor) -> Tensor:
        return self.layers(self.noise(classes))


def fit(
    rows: np.ndarray, classes: np.ndarray, options: TabganOptions, progress: Progress, rng: np.random.Generator
) -> State:
    """The generator's weights, as a running average at the point where its output was nearest to the rows.

    The two players circle each other, so their losses say nothing of quality and their last weights are luck.
    """
    device, cramer = training_device(), options.variant == "cramer"
    real, given = tensor(rows, device), tensor(classes, device)
    with seeded(rng):
        generator = GeneratorNetwork(real.shape[1], given.shape[1], options.units).to(device)
        discriminator = dense(
            real.shape[1] + given.shape[1], options.units, options.units, CRAMER_FEATURES if cramer else 1
        )
        discriminator, average = discriminator.to(device), deepcopy(generator).requires_grad_(False)
        adam = partial(torch.optim.Adam, lr=options.learning_rate, betas=(0.5, 0.9), fused=True)
        generator_optimizer, discriminator_optimizer = adam(generator.parameters()), adam(discriminator.parameters())

        def step() -> None:
            batch = torch.randint(len(real), (options.batch_size,))
            seen, labels = real[batch], given[batch]

            def critic(values: Tensor) -> Tensor:
                return discriminator(torch.cat([values + BLUR * torch.randn_like(values), labels], 1))

            made = generator(labels)
            if cramer:
                other = generator(labels)
                descend(discriminator_optimizer, _cramer_critic_loss(critic, seen, made.detach(), other.detach()))
                descend(generator_optimizer, _cramer_generator_loss(critic(seen), critic(made), critic(other)))
            else:
                # Binary cross-entropy of a sigmoid, in the form that cannot overflow.
                loss = softplus(-critic(seen)).mean() + softplus(critic(made.detach())).mean()
                descend(
                    discriminator_optimizer,
                    loss + _dragan_penalty(critic, seen) if options.variant == "dragan" else loss,
                )
                descend(generator_optimizer, softplus(-critic(made)).mean())
            for slow, fast in zip(average.parameters(), generator.parameters(), strict=True):
                slow.lerp_(fast.detach(), 1 - AVERAGING)

        judged = torch.randperm(len(real))[:JUDGED_ROWS]
        noise = generator.noise(given[torch.randint(len(real), (2 * JUDGED_ROWS,))])
        rounds = [min(ROUND, options.steps - done) for done in range(0, options.steps, ROUND)]

        def one_round() -> None:
            for _ in range(rounds.pop()):
                step()

        train(
            average,
            one_round,
            len(rounds),
            progress,
            loss=lambda: _energy_score(real[judged], average.layers(noise)),
            patience=PATIENCE,
        )
    return weights_of(average)


def draw(
    weights: State, columns: int, classes: np.ndarray, options: TabganOptions, rng: np.random.Generator
) -> np.ndarray:
    with seeded(rng), torch.no_grad():
        generator = with_weights(GeneratorNetwork(columns, classes.shape[1], options.units), weights)
        return generator(tensor(classes)).double().numpy()


def _energy_score(real: Tensor, made: Tensor) -> float:
    """The energy distance, less the term that depends on the real rows alone."""
    return float(2 * torch.cdist(real, made).mean() - torch.cdist(made, made).mean())


def _gradient_penalty(critic: Critic, points: Tensor) -> Tensor:
    (slope,) = torch.autograd.grad(critic(points.requires_grad_()).sum(), points, create_graph=True)
    return (slope.norm(dim=1) - 1).square().mean()


def _dragan_penalty(critic: Critic, real: Tensor) -> Tensor:
    """Taken around the real rows, whose columns have a deviation of one."""
    return DRAGAN_PENALTY * _gradient_penalty(critic, real + 0.5 * torch.randn_like(real))


def _cramer_critic_loss(features: Critic, real: Tensor, made: Tensor, other: Tensor) -> Tensor:
    reference = features(other)

    def critic(points: Tensor) -> Tensor:
        embedded = features(points)
        return (embedded - reference).norm(dim=1) - embedded.norm(dim=1)

    between = real.lerp(made, torch.rand_like(real[:, :1]))
    return (critic(made) - critic(real)).mean() + CRAMER_PENALTY * _gradient_penalty(critic, between)


def _cramer_generator_loss(real: Tensor, made: Tensor, other: Tensor) -> Tensor:
    return ((real - made).norm(dim=1) + (real - other).norm(dim=1) - (made - other).norm(dim=1)).mean()
