"""The three losses, the stages in which they join in, and drawing from the result."""

import math
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from sosynth.plugin import Array, Progress
from sosynth_plugins.generators.common.arrays import lockstep
from sosynth_plugins.generators.common.neural.networks import weights_of, with_weights
from sosynth_plugins.generators.common.neural.runtime import seeded, tensor, training_device
from sosynth_plugins.generators.common.neural.training import descend, train

from .grid import HOURS
from .networks import CONTEXT, Gan
from .options import TcMultiganOptions

ROUND = 25
"""Steps from one look at the held-out days to the next."""
PATIENCE = 4
HELD_OUT, JUDGED_DAYS = 0.15, 128
FIRST_STAGE, LAST_STAGE = 0.3, 0.4
"""Their lengths, as shares of the most steps that the middle stage may take, and of those that helped."""
SETTLED = 0.25
"""The share of the learning rate that the last stage starts with."""
AVERAGING = 0.95
LATENT_NOISE = 0.05
"""On what is reconstructed and judged, so that a generated vector need only lie near the real ones."""
TRAIT_NOISE = 0.5
"""So that the networks learn what a trait does, rather than whose it is."""
CLOCK, FLAGS = HOURS + 2, 3


@dataclass
class RealDays:
    cells: Tensor
    """(day, hour, column)"""
    known: Tensor
    day_conditions: Tensor
    """For each day `FLAGS` flags, of which the first says that it follows the day before, then the person's traits."""

    def embedded(self, gan: Gan, days: Tensor) -> list[Tensor]:
        """The windows that end in these days. A day that follows none has a context of zeros."""
        follows = self.day_conditions[days, :1, None]
        latents = gan.embed(torch.cat([self.cells[days - 1, -CONTEXT:] * follows, self.cells[days]], 1))
        return [torch.cat([each[:, :CONTEXT] * follows, each[:, CONTEXT:]], 1) for each in latents]

    def conditions(self, days: Tensor) -> Tensor:
        return _conditions(
            torch.cat([self.day_conditions[days, :FLAGS], _blurred(self.day_conditions[days, FLAGS:], TRAIT_NOISE)], 1)
        )


class Trainer:
    """Trains `gan` in three stages, and keeps a running average of its weights, which is the result."""

    def __init__(self, gan: Gan, real: RealDays, options: TcMultiganOptions, progress: Progress) -> None:
        self.gan, self.real, self.options, self.progress = gan, real, options, progress
        self.average = deepcopy(gan).requires_grad_(False)
        self.optimizers = self.autoencoder_optimizer, self.generator_optimizer, self.discriminator_optimizer = [
            torch.optim.AdamW(nn.ModuleList(each).parameters(), betas=(0.8, 0.99), weight_decay=0.05, fused=True)
            for each in ([gan.embedding, gan.reconstruction], [gan.generator], [gan.discriminator])
        ]

    def run(self) -> Gan:
        """A generator that trains for too long on few days recites them, so held-out days decide for how long."""
        days, most, scores = torch.randperm(len(self.real.cells)), self.options.steps, list[float]()
        self._stage(self._reconstruct, days, most * FIRST_STAGE, 2, 0.2)

        held, seen = days.tensor_split([min(math.ceil(len(days) * HELD_OUT), JUDGED_DAYS)])
        held = held.repeat(JUDGED_DAYS // len(held))
        judged = self.real.conditions(held), self.real.embedded(self.average, held)

        def score() -> float:
            scores.append(float(_supervised_loss(self.average, *judged)))
            return scores[-1]

        self._stage(self._supervise, seen, most, 1, SETTLED, score)
        helped = min((int(np.argmin(scores)) + 1) * ROUND, most)
        self._stage(self._adversarial_step, days, helped * LAST_STAGE, SETTLED, 0.05)
        return self.average

    def _stage(
        self,
        step: Callable[[Tensor], object],
        days: Tensor,
        steps: float,
        first: float,
        last: float,
        score: Callable[[], float] | None = None,
    ) -> None:
        """The learning rate goes from the `first` to the `last` multiple of the option's."""
        rates = np.linspace(first, last, math.ceil(steps)) * self.options.learning_rate
        rounds = np.split(rates, range(ROUND, len(rates), ROUND))
        pairs = list(zip(self.average.parameters(), self.gan.parameters(), strict=True))

        def one_round() -> None:
            for rate in rounds.pop(0):
                for optimizer in self.optimizers:
                    optimizer.param_groups[0]["lr"] = float(rate)
                step(days[torch.randint(len(days), (self.options.batch_size,))])
                for slow, fast in pairs:
                    slow.lerp_(fast.detach(), 1 - AVERAGING)

        train(self.average, one_round, len(rounds), self.progress, loss=score, patience=PATIENCE)
        self.gan.load_state_dict(self.average.state_dict())

    def _reconstruct(self, days: Tensor) -> list[Tensor]:
        """A step on the reconstruction loss. It gives the latent vectors."""
        latents = self.real.embedded(self.gan, days)
        error = self.gan.reconstruct([_blurred(each, LATENT_NOISE) for each in latents]) - self.real.cells[days]
        descend(self.autoencoder_optimizer, (error.square() * self.real.known[days]).sum(-1).mean())
        return [each.detach() for each in latents]

    def _supervise(self, days: Tensor) -> None:
        with torch.no_grad():
            latents = self.real.embedded(self.gan, days)
        descend(self.generator_optimizer, _supervised_loss(self.gan, self.real.conditions(days), latents))

    def _adversarial_step(self, days: Tensor) -> None:
        """A step on all three losses."""
        latents, conditions = self._reconstruct(days), self.real.conditions(days)
        loss = _supervised_loss(self.gan, conditions, latents)
        if self.options.adversarial:
            made = self.gan.generate(conditions, [each[:, :CONTEXT] for each in latents])
            descend(self.discriminator_optimizer, _discriminator_loss(self.gan, conditions, latents, made))
            odds = self.gan.discriminate(conditions, [_blurred(each, LATENT_NOISE) for each in made])
            loss = loss + self.options.adversarial * softplus(-odds).sum(-1).mean()
        descend(self.generator_optimizer, loss)


def fit(
    real: tuple[Array, Array, Array],
    is_biosignal: Array,
    options: TcMultiganOptions,
    progress: Progress,
    rng: np.random.Generator,
) -> list[Array]:
    """The weights. `real` has the parts of `RealDays`."""
    device = training_device()
    days = RealDays(*(tensor(each, device) for each in real))
    with seeded(rng):
        gan = Gan(is_biosignal, CLOCK + days.day_conditions.shape[1], options.units).to(device)
        return list(weights_of(Trainer(gan, days, options, progress).run()).values())


def draw(weights: list[Array], is_biosignal: Array, units: int, days: Array, rng: np.random.Generator) -> Array:
    """Cells for days with these conditions.

    Each day's LSTMs start afresh from its context, just as in training, so that no length makes them drift.
    """
    cells = np.empty((len(days), HOURS, len(is_biosignal)), np.float32)
    with seeded(rng), torch.no_grad():
        gan = Gan(is_biosignal, CLOCK + days.shape[1], units)
        gan = with_weights(gan, dict(zip(gan.state_dict(), weights, strict=True)))
        contexts = [torch.zeros(len(days) + 1, CONTEXT, width) for width in gan.widths]
        for rows in lockstep(np.cumsum(days[:, 0] == 0) - 1):
            day_conditions = tensor(days[rows])
            made = gan.generate(
                _conditions(day_conditions), [each[rows] * day_conditions[:, :1, None] for each in contexts]
            )
            for context, latent in zip(contexts, made, strict=True):
                context[rows + 1] = latent[:, -CONTEXT:]
            cells[rows] = gan.reconstruct(made).numpy()
    return cells


def _conditions(day_conditions: Tensor) -> Tensor:
    """For each hour of the windows: the hour, as a category and as a point on a circle, and the day's conditions."""
    hours = torch.arange(-CONTEXT, HOURS, device=day_conditions.device) % HOURS
    angle = hours[:, None] * (2 * math.pi / HOURS)
    clock = torch.cat([torch.eye(HOURS, device=day_conditions.device)[hours], angle.sin(), angle.cos()], -1)
    return torch.cat(
        [clock.expand(len(day_conditions), -1, -1), day_conditions[:, None].expand(-1, len(hours), -1)], -1
    )


def _blurred(values: Tensor, deviation: float) -> Tensor:
    return values + deviation * torch.randn_like(values)


def _supervised_loss(gan: Gan, conditions: Tensor, real: list[Tensor]) -> Tensor:
    """The energy score. The distance alone would be least for a generator that ignores its noise."""
    scores = [
        (draws - target[:, -HOURS:]).norm(dim=-1).mean() - (draws[0] - draws[1]).norm(dim=-1).mean() / 2
        for draws, target in zip(gan.teacher_forced(conditions, real), real, strict=True)
    ]
    return torch.stack(scores).sum()


def _discriminator_loss(gan: Gan, conditions: Tensor, real: list[Tensor], made: list[Tensor]) -> Tensor:
    both = [_blurred(torch.cat([one, other.detach()]), LATENT_NOISE) for one, other in zip(real, made, strict=True)]
    real_odds, made_odds = gan.discriminate(conditions.repeat(2, 1, 1), both).chunk(2)
    return (softplus(-real_odds) + softplus(made_odds)).sum(-1).mean()
