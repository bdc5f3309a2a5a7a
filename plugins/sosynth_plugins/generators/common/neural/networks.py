"""Dense layers, and weights as the plain arrays that a model file holds."""

from collections.abc import Mapping
from itertools import pairwise
from typing import TypeVar

import numpy as np
import torch
from torch import nn

Network = TypeVar("Network", bound=nn.Module)


def dense(*widths: int) -> nn.Sequential:
    """Layers from the first width to the last, with a ReLU after each but the last."""
    return nn.Sequential(*[layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU())][:-1])


def weights_of(network: nn.Module) -> dict[str, np.ndarray]:
    """A copy, which further training leaves alone."""
    return {name: each.cpu().numpy().copy() for name, each in network.state_dict().items()}


def with_weights(network: Network, weights: Mapping[str, np.ndarray]) -> Network:
    """The same network, holding the weights and set to evaluate."""
    network.load_state_dict({name: torch.tensor(each) for name, each in weights.items()})
    return network.eval()
