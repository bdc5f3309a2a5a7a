"""Clients of one server share one ledger."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from sosynth import SosynthError
from sosynth.catalog.ledger import BudgetError
from sosynth.dp.mechanism import NothingReleasedError
from sosynth.services import private_fit
from support import cohorts


def test_of_two_fits_at_once_only_one_fits_the_budget(client, monkeypatch):
    first, second = client("first"), client("second")
    first.import_files(cohorts.trial(3), "study")
    for limit in (0.3, 1.1):
        second.budget("study", limit=limit)
    both_checked = Barrier(2)
    monkeypatch.setattr(private_fit, "_forecast", lambda *_: both_checked.wait(60))

    def fit(workspace):
        with pytest.raises(SosynthError) as refusal:
            workspace.fit(dataset="study", name=workspace.path.name, epsilon=0.7)
        return refusal.type

    with ThreadPoolExecutor(2) as pool:
        assert set(pool.map(fit, (first, second))) == {BudgetError, NothingReleasedError}
    monkeypatch.undo()
    first.import_files(cohorts.trial(4), "next-week")
    with pytest.raises(BudgetError):
        first.fit(dataset="next-week", name="model", epsilon=0.7)
    first.drop("study")
    second.import_files(cohorts.trial(3), "again")
    assert second.budget("again") == {"releases": 1, "epsilon": 0.7, "delta": 1e-8, "budget": 1.1}
