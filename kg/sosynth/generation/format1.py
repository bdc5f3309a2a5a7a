"""Upgrades what the core keeps in a model file of format 1. A generator upgrades its own state."""

from typing import Any

import numpy as np

from sosynth.disclosure.policy import Policy
from sosynth.disclosure.relations import SeriesConstraints
from sosynth.observations.constraints import Budget, Constraints, Order
from sosynth.observations.frame import period_length, series_name

_WAKING = ["light-activity", "moderate-activity", "vigorous-activity", "sedentary-time"]
"""Format 1 kept these inside their period, with sleep and without."""


def upgraded_policy(fields: dict[str, Any], series: list[list[str]]) -> Policy:
    """`series` are those that the model was trained on."""
    for tails in (*fields["tails"].values(), *fields["lengths"].values()):
        tails["step"] = 10.0 ** -tails.pop("decimals")
    orders, tables = fields.pop("orders"), []
    for period in sorted({period for _, period in series}):
        names = [
            name for name, its_period in series if its_period == period and series_name(name, period) in fields["tails"]
        ]
        pairs = [pair for its_period, *pair in orders if its_period == period and set(pair) <= set(names)]
        constraints = Constraints([Order(names.index(lower), names.index(upper)) for lower, upper in pairs])
        if (length := period_length(period)) and _WAKING[-1] in names:
            for parts in (_WAKING, [*_WAKING, "sleep-duration"]):
                columns = [names.index(name) for name in parts if name in names]
                constraints.budgets.append(Budget(columns, length.total_seconds() / 60))
        if constraints.orders or constraints.budgets:
            steps = np.array([fields["tails"][series_name(name, period)]["step"] for name in names])
            tables.append(SeriesConstraints(period, names, steps, constraints))
    return Policy(**fields, constraints=tables)
