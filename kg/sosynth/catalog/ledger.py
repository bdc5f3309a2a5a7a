"""The ledger of private releases. It stands apart from the data sets, so that dropping or erasing one refunds nothing.

A ledger knows its data by keys: the data set's identifier, and the digests of its content and of its files. So it
follows a data set through appends and withdrawals, and is found again when the same data is imported again.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyoxigraph as ox

from sosynth.catalog.catalog import Catalog, parts_of
from sosynth.catalog.resource import Resource, mint, now, statements
from sosynth.errors import SosynthError

LEDGER, CHARGE = "sos:PrivacyLedger", "sos:PrivacyCharge"
_TOLERANCE = 1e-9
"""So that ten releases at 0.1 fit a budget of 1."""


class BudgetError(SosynthError):
    """A fit would pass the budget that was set on its data set."""


@dataclass(frozen=True)
class Account:
    """The ledgers of one body of data. There are several only until the next change joins them."""

    ledgers: Sequence[Resource]
    keys: frozenset[str]

    @classmethod
    def of(cls, dataset: Resource, same_people: Iterable[Resource] = ()) -> "Account":
        keys = {key for each in (dataset, *same_people) for key in _keys(each)}
        ledgers = [each for each in dataset.every(LEDGER) if not keys.isdisjoint(each.all("sos:dataKey"))]
        return cls(ledgers, frozenset(keys.union(*(each.all("sos:dataKey") for each in ledgers))))

    @property
    def charges(self) -> list[Resource]:
        return [charge for each in self.ledgers for charge in each.linked_from("sos:inLedger")]

    @property
    def budget(self) -> float | None:
        return min((limit for each in self.ledgers for limit in each.all("sos:epsilonBudget")), default=None)

    def spent(self, parameter: str) -> float:
        """Epsilons add up, and so do deltas."""
        return float(f"{math.fsum(each.get(f'sos:{parameter}') for each in self.charges):.12g}")

    def require_room(self, name: str, epsilon: float) -> None:
        spent = self.spent("epsilon")
        if self.budget is not None and spent + epsilon > self.budget + _TOLERANCE:
            left = self.budget - spent
            remedy = f"choose --epsilon {left:g} or less, or " if left > _TOLERANCE else ""
            raise BudgetError(
                f"--epsilon {epsilon:g} would pass the budget of {name}, which has spent {spent:g} of {self.budget:g}; "
                f"{remedy}sample from an earlier model, which costs nothing"
            )

    def to_dict(self) -> dict[str, Any]:
        spent = {parameter: self.spent(parameter) for parameter in ("epsilon", "delta")}
        return {"releases": len(self.charges), **spent, "budget": self.budget}


def charge(
    catalog: Catalog, base_iri: str, dataset: Resource, same_people: Sequence[Resource], epsilon: float, delta: float
) -> None:
    """Call it before any noise is drawn. The check and the entry are one step, so two fits cannot both fit in."""
    with catalog.locked():
        account = Account.of(catalog.resource(dataset.iri), same_people)
        account.require_room(dataset.name, epsilon)
        ledger, added, removed = _joined(account, base_iri, dataset.name, account.budget)
        facts = {"sos:inLedger": ledger, "sos:epsilon": epsilon, "sos:delta": delta, "prov:startedAtTime": now()}
        catalog.change([*added, *statements(mint(base_iri, "charge"), CHARGE, facts)], removed)


def set_budget(catalog: Catalog, base_iri: str, dataset: Resource, epsilon: float | None) -> None:
    with catalog.locked():
        _, added, removed = _joined(Account.of(catalog.resource(dataset.iri)), base_iri, dataset.name, epsilon)
        catalog.change(added, removed)


def _joined(
    account: Account, base_iri: str, name: str, budget: float | None
) -> tuple[ox.NamedNode, set[ox.Triple], set[ox.Triple]]:
    """One ledger for the whole account, with what to add to the catalog for that and what to remove."""
    ledger = ox.NamedNode(account.ledgers[0].iri if account.ledgers else mint(base_iri, "ledger"))
    facts = {"dct:title": name, "sos:dataKey": sorted(account.keys), "sos:epsilonBudget": budget}
    before = {
        triple
        for each in account.ledgers
        for triple in statements(each.iri, LEDGER, {predicate: each.all(predicate) for predicate in facts})
    }
    after = set(statements(ledger.value, LEDGER, facts))
    for each in account.charges:
        before |= set(statements(each.iri, "", {"sos:inLedger": each.get("sos:inLedger")}))
        after |= set(statements(each.iri, "", {"sos:inLedger": ledger}))
    return ledger, after - before, before - after


def _keys(dataset: Resource) -> Iterator[str]:
    """A file of one subject gives no key, since its digest must go when they are forgotten."""
    if identifier := dataset.get("dct:identifier"):
        yield identifier
    parts = parts_of(dataset)
    while parts:
        part = parts.pop()
        parts += part.all("prov:wasRevisionOf")
        files = [each for run in part.all("prov:wasGeneratedBy") for each in run.all("prov:used")]
        shared = [each for each in files if each.is_a("sos:SourceFile") and not each.get("sos:soleSubject")]
        yield from (digest for each in (part, *shared) for digest in each.all("sos:contentHash"))
