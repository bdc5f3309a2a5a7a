"""Looks items up in the real data, batch by batch: first all are collected, and then each real batch is searched."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from sosynth.evaluation.panels import Panel
from sosynth.evaluation.privacy.copy_rate import Matches, by_ratio, copy_rate_metric
from sosynth.evaluation.privacy.neighbours import nearest_two
from sosynth.evaluation.privacy.subsample import balanced_indices
from sosynth.evaluation.result import Metric
from sosynth.evaluation.statistics import Array

Role = Literal["real", "unseen", "synthetic", "rescaled"]
_NOWHERE = -(2**40)
"""The position of an item that is not part of the batch being searched."""


class PanelBatches(NamedTuple):
    """Each reads at least one panel of whole subjects. All have one codebook."""

    real: Callable[[], Iterable[Panel]]
    unseen_days: Callable[[], Iterable[Panel]]
    synthetic: Callable[[], Iterable[Sequence[Panel]]]
    """As it is, and rescaled."""


class Items(NamedTuple):
    content: Array
    """A hash, or a row of numbers."""
    subject: Array
    position: Array
    """Among the things of its panel that are searched."""


class CopyTest(ABC):
    """Items of the real and the unseen data are looked up too, and give the rate of chance matches."""

    roles: tuple[Role, ...] = ("real", "unseen", "synthetic")
    max_items: int | None = None

    def __init__(self) -> None:
        self._collected: dict[Role, list[Items]] = defaultdict(list)

    @abstractmethod
    def items(self, panel: Panel) -> Items: ...

    @abstractmethod
    def search(self, batch: int, real: Panel) -> None: ...

    @abstractmethod
    def matches(self, role: Role) -> Matches: ...

    @abstractmethod
    def metrics(self) -> Iterator[Metric]: ...

    def collect(self, role: Role, panel: Panel) -> None:
        if role in self.roles:
            self._collected[role].append(self.items(panel))

    @cached_property
    def queries(self) -> tuple[Items, Array, Array]:
        """All items to look up, each one's place in `roles`, and the number of the batch that it came from."""
        chosen = []
        for index, role in enumerate(self.roles):
            parts = self._collected.pop(role)
            batch = np.arange(len(parts), dtype=np.int32).repeat([len(each.subject) for each in parts])
            items = Items(*map(np.concatenate, zip(*parts, strict=True)))
            columns = [*items, np.full(len(batch), index, np.int8), batch]
            if self.max_items and len(batch) > self.max_items:
                kept = balanced_indices(items.subject, self.max_items)
                columns = [each[kept] for each in columns]
            chosen.append(columns)
        *fields, roles, batches = map(np.concatenate, zip(*chosen, strict=True))
        return Items(*fields), roles, batches

    def has_role(self, role: Role) -> Array:
        return self.queries[1] == self.roles.index(role)

    def rate_metric(self, name: str, what: str, margin: float, series: str | None = None) -> Metric:
        own, unseen, *versions = map(self.matches, self.roles)
        return copy_rate_metric(name, what, versions, own, unseen, margin, series)


class ExactCopyTest(CopyTest):
    """An item is a copy where the real data holds its hash once. A more frequent one identifies nobody."""

    _counts: Array | int = 0

    @abstractmethod
    def hashes(self, panel: Panel) -> Array:
        """Of all that an item could be a copy of."""

    @cached_property
    def _distinct(self) -> tuple[Array, pd.Index]:
        codes, hashes = pd.factorize(self.queries[0].content)
        return codes, pd.Index(hashes)

    def search(self, batch: int, real: Panel) -> None:
        wanted = self._distinct[1]
        self._counts += np.bincount(wanted.get_indexer(self.hashes(real)) + 1, minlength=len(wanted) + 1)[1:]

    def matches(self, role: Role) -> Matches:
        own = self.has_role(role)
        others = np.asarray(self._counts)[self._distinct[0][own]] - (role == "real")
        return Matches(others == 1, self.queries[0].subject[own])


class NearCopyTest(CopyTest):
    """An item is a copy where one real one is much nearer to it than any other."""

    roles = ("real", "unseen", "synthetic", "rescaled")
    sliding = False
    """See `nearest_two`."""
    _distances: Sequence[Array] = ()

    @abstractmethod
    def rows(self, panel: Panel) -> Array:
        """All that an item could be a copy of."""

    def search(self, batch: int, real: Panel) -> None:
        items, _, source = self.queries
        if len(known := self.rows(real)):
            own = np.where(self.has_role("real") & (source == batch), items.position, _NOWHERE)
            found = nearest_two(items.content, known, own, self.sliding)
            self._distances = list(np.sort([*self._distances, *found], axis=0)[:2])

    def nearest(self, role: Role) -> Array:
        return self._distances[0][self.has_role(role)]

    def matches(self, role: Role) -> Matches:
        own = self.has_role(role)
        return by_ratio(self._distances[0][own], self._distances[1][own], self.queries[0].subject[own])


def run_tests(tests: Sequence[CopyTest], data: PanelBatches) -> Iterator[Metric]:
    for role, panel in _with_roles(data):
        for test in tests:
            test.collect(role, panel)
    for batch, panel in enumerate(data.real()):
        for test in tests:
            test.search(batch, panel)
    for test in tests:
        yield from test.metrics()


def _with_roles(data: PanelBatches) -> Iterator[tuple[Role, Panel]]:
    yield from (("real", panel) for panel in data.real())
    yield from (("unseen", panel) for panel in data.unseen_days())
    for as_given, rescaled in data.synthetic():
        yield "synthetic", as_given
        yield "rescaled", rescaled
