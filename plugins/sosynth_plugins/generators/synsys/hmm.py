"""A hidden Markov model of sequences of symbols. pomegranate fits it, and sampling needs only its parameters."""

from typing import Self

import numpy as np

from sosynth.plugin import Array, ModelPart

BREAK = -1
"""The symbol between two sequences, and the extra state that alone emits it. Both come last in every table."""
PIECE = 32
"""pomegranate takes sequences of one length at a time, so they are joined by breaks and cut into pieces this long."""
MOST_PIECES = 200
SYMBOLS_A_STATE = 8
"""With fewer, a model would learn its sequences by heart."""
SETTLED = 0.002
"""Training ends when a round adds less than this to the log-likelihood of a symbol."""


class Hmm(ModelPart, tag="hmm"):
    symbols: Array
    edges: Array
    """(state, next state)."""
    emissions: Array
    """(state, symbol)."""

    @classmethod
    def fit(
        cls, symbols: Array, opens: Array, states: int, iterations: int, rng: np.random.Generator
    ) -> tuple[Self, Array]:
        """The model, and each symbol's likeliest state. `opens` marks the first symbol of each sequence."""
        import torch
        from pomegranate.distributions import Categorical
        from pomegranate.hmm import DenseHMM

        from sosynth_plugins.generators.common.neural.runtime import seeded, tensor

        known, codes, counts = np.unique(symbols, return_inverse=True, return_counts=True)
        joined = np.insert(codes, np.flatnonzero(opens), len(known))
        pieces = torch.from_numpy(np.resize(joined, (len(joined) // PIECE + 1, PIECE, 1)))
        some = pieces[rng.permutation(len(pieces))[:MOST_PIECES]]
        states = int(np.clip(len(symbols) // SYMBOLS_A_STATE, 1, states))
        first = tensor(_first_emissions(counts, states, rng))
        with seeded(rng):
            model = DenseHMM(
                [Categorical(each[None], pseudocount=0.01, check_data=False) for each in first],
                edges=tensor(rng.dirichlet(np.full(states + 1, 10), states + 1)),
                starts=torch.eye(states + 1)[0],
                ends=torch.ones(states + 1),
                check_data=False,
            )
            model.distributions[BREAK].freeze()
            model.starts.zero_()
            best = -np.inf
            for _ in range(iterations):
                likelihood = model.summarize(some).mean().item() / PIECE
                model.from_summaries()
                # A piece starts and ends anywhere, and a state that no piece passes through gets edges of NaN.
                model.starts.zero_(), model.ends.zero_()
                model.edges.copy_(model.edges.nan_to_num().clamp(min=-15).log_softmax(dim=1))
                if likelihood < best + SETTLED:
                    break
                best = likelihood
            path = model.viterbi(pieces).numpy().ravel()[: len(joined)]
        emissions = np.vstack([each.probs.numpy() for each in model.distributions])
        emissions[:BREAK, BREAK] = 0
        return cls(known, model.edges.exp().numpy(), emissions), path[joined < len(known)].astype(int)


def _first_emissions(counts: Array, states: int, rng: np.random.Generator) -> Array:
    """Each state starts out with a leaning to one symbol, the commonest first. From equal states training crawls."""
    claims = np.sqrt(counts)[:, None] / np.arange(1, 2 * states, 2)
    favourite = np.argsort(-claims.ravel(), kind="stable")[:states] // states
    emissions = np.zeros((states + 1, len(counts) + 1))
    emissions[:BREAK, :BREAK] = counts / counts.sum() * rng.uniform(0.1, 1, (states, len(counts)))
    emissions[np.arange(states), favourite] += 0.5
    emissions[BREAK, BREAK] = 1
    return emissions / emissions.sum(axis=1, keepdims=True)


class HmmSampler:
    """Steps through a model: first the symbol, so that the caller can weigh it, and then the state that emitted it."""

    def __init__(self, hmm: Hmm, symbols: int) -> None:
        self.edges, self.emitters = hmm.edges.astype(float), np.zeros((symbols + 1, len(hmm.edges)))
        self.emitters[:BREAK, :BREAK] = 1e-15  # The caller may insist on a symbol that this model never saw.
        self.emitters[np.append(hmm.symbols, BREAK)] = hmm.emissions.T
        self.probabilities = self.edges @ self.emitters.T
        """(state, next symbol)."""

    def step(self, state: int, symbol: int, uniform: float) -> int:
        return weighted_choice(self.edges[state] * self.emitters[symbol], uniform)


def weighted_choice(weights: Array, uniform: float) -> int:
    """An index in proportion to its weight, for a `uniform` from 0 to below 1."""
    totals = weights.cumsum()
    return int(totals.searchsorted(uniform * totals[-1], "right"))
