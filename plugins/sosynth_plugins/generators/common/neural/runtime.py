"""Where networks run, and where their random numbers come from."""

import random
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
import torch
from numpy.typing import ArrayLike


def training_device() -> torch.device:
    """Sampling stays on the CPU, so that a model needs no GPU once it is trained."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def tensor(values: ArrayLike, device: torch.device | None = None) -> torch.Tensor:
    return torch.from_numpy(np.array(values, np.float32)).to(device)


@contextmanager
def seeded(rng: np.random.Generator) -> Iterator[None]:
    """Seed the global generators of torch, NumPy and Python from `rng`, and put them back afterwards.

    Inside, torch has one thread: networks this small gain little from more, and sums would depend on their number.
    """
    seed = int(rng.integers(2**32))
    with torch.random.fork_rng(range(torch.cuda.device_count())), ExitStack() as afterwards:
        afterwards.callback(random.setstate, random.getstate())
        afterwards.callback(np.random.set_state, np.random.get_state())
        afterwards.callback(torch.set_num_threads, torch.get_num_threads())
        random.seed(seed)
        np.random.seed(seed)
        torch.manual_seed(seed)
        torch.set_num_threads(1)
        yield
