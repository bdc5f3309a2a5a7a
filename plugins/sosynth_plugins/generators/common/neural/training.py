"""The training loop."""

import math
from collections.abc import Callable, Iterator

import torch
from torch import nn

from sosynth.plugin import Progress, SosynthError

from .networks import weights_of, with_weights


def train(
    network: nn.Module,
    epoch: Callable[[], object],
    epochs: int,
    progress: Progress,
    *,
    loss: Callable[[], float] | None = None,
    patience: int | None = None,
) -> None:
    """Call `epoch` up to `epochs` times.

    With `loss`, which judges the network after each epoch, it ends up with its best weights. With `patience` too,
    training stops once so many epochs in a row have not bettered them.
    """
    best, lowest, best_epoch = None, math.inf, 0
    for number in progress.track(range(epochs), "Training", epochs):
        network.train()
        epoch()
        network.eval()
        if loss is None:
            continue
        with torch.no_grad():
            current = loss()
        if current < lowest:
            best, lowest, best_epoch = weights_of(network), current, number
        elif patience is not None and number - best_epoch >= patience:
            break
    if best is not None:
        with_weights(network, best)
    if not all(each.isfinite().all() for each in network.parameters()):
        raise SosynthError("training diverged; try another --seed, or a lower learning rate")


def batches(rows: int, size: int) -> Iterator[torch.Tensor]:
    """One pass over the row numbers, in random order. Sizes differ by one at most, so no batch is a lone row."""
    yield from torch.randperm(rows).tensor_split(math.ceil(rows / size))


def descend(optimizer: torch.optim.Optimizer, loss: torch.Tensor) -> None:
    """One step for the optimizer's own parameters. Other networks that the loss passes through get no gradient."""
    optimizer.zero_grad()
    loss.backward(inputs=[each for group in optimizer.param_groups for each in group["params"]])
    optimizer.step()
