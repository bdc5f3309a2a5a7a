"""Many documents at once: each step of the network takes one character from each, and draws one for each."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import torch

from sosynth.plugin import Array

from .network import LAYERS, Network
from .text import CUES, END, WRITTEN

Result = TypeVar("Result")
Writing = Generator[str, str, Result]
"""It yields the character to read, and is sent the one that was drawn to follow it."""
Guide = Callable[[str], tuple[str, str]]
"""From the start of a completion to the first and last of `WRITTEN` that may follow."""


@dataclass(frozen=True)
class DecoderSlot:
    """One document's part of the batch's arrays."""

    memory: Array
    cues: Array
    allowed: Array

    def complete(self, prompt: str, cues: list[float], length: int, guide: Guide | None) -> Writing[str]:
        self.cues[:], self.allowed[:] = cues, True
        for each in prompt[:-1]:
            _ = yield each
        text, last = "", prompt[-1]
        while len(text) <= length:
            if guide:
                low, high = map(WRITTEN.index, guide(text))
                self.allowed[:] = False
                self.allowed[low : high + 1] = True
            if (last := (yield last)) == END:
                break
            text += last
        return text


@torch.inference_mode()
def decode(
    network: Network,
    authors: Sequence[Callable[[DecoderSlot], Writing[None]]],
    temperature: float,
    rng: np.random.Generator,
) -> None:
    memory = np.zeros((LAYERS, len(authors), network.layers.hidden_size), np.float32)
    cues, allowed = np.zeros((len(authors), CUES), np.float32), np.ones((len(authors), len(WRITTEN)), bool)
    writings = [author(DecoderSlot(memory[:, at], cues[at], allowed[at])) for at, author in enumerate(authors)]
    reading = {at: next(each) for at, each in enumerate(writings)}
    while reading:
        lanes = np.fromiter(reading, int)
        inputs = np.fromiter(map(ord, reading.values()), np.int64)[None], cues[None, lanes], memory.take(lanes, 1)
        logits, memory[:, lanes] = (each.numpy() for each in network(*map(torch.from_numpy, inputs)))
        # The largest logit after Gumbel noise is a draw from their softmax.
        noisy = logits[0] / temperature + rng.gumbel(size=logits.shape[1:])
        for at, drawn in zip(lanes.tolist(), np.where(allowed[lanes], noisy, -np.inf).argmax(1).tolist(), strict=True):
            try:
                reading[at] = writings[at].send(WRITTEN[drawn])
            except StopIteration:
                del reading[at]
