"""Many documents at once: each step of the network takes one character from each, and draws one for each."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import torch

from sosynth.plugin import Array

from .network import LAYERS, Network
from .text import CONDITIONS, END, WRITTEN

Result = TypeVar("Result")
Decoding = Generator[str, str, Result]
"""It yields the character to read, and is sent the one that was drawn to follow it."""
Guide = Callable[[str], tuple[str, str]]
"""From the start of a completion to the first and last of `WRITTEN` that may follow."""


@dataclass(frozen=True)
class DecoderSlot:
    """One document's part of the batch's arrays."""

    memory: Array
    conditions: Array
    allowed: Array

    def complete(self, prompt: str, conditions: list[float], length: int, guide: Guide | None) -> Decoding[str]:
        self.conditions[:], self.allowed[:] = conditions, True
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
    writers: Sequence[Callable[[DecoderSlot], Decoding[None]]],
    temperature: float,
    rng: np.random.Generator,
) -> None:
    memory = np.zeros((LAYERS, len(writers), network.layers.hidden_size), np.float32)
    conditions, allowed = np.zeros((len(writers), CONDITIONS), np.float32), np.ones((len(writers), len(WRITTEN)), bool)
    decodings = [
        writer(DecoderSlot(memory[:, index], conditions[index], allowed[index])) for index, writer in enumerate(writers)
    ]
    reading = {index: next(each) for index, each in enumerate(decodings)}
    while reading:
        sequences = np.fromiter(reading, int)
        inputs = (
            np.fromiter(map(ord, reading.values()), np.int64)[None],
            conditions[None, sequences],
            memory.take(sequences, 1),
        )
        logits, memory[:, sequences] = (each.numpy() for each in network(*map(torch.from_numpy, inputs)))
        # The largest logit after Gumbel noise is a draw from their softmax.
        noisy = logits[0] / temperature + rng.gumbel(size=logits.shape[1:])
        for index, drawn in zip(
            sequences.tolist(), np.where(allowed[sequences], noisy, -np.inf).argmax(1).tolist(), strict=True
        ):
            try:
                reading[index] = decodings[index].send(WRITTEN[drawn])
            except StopIteration:
                del reading[index]
