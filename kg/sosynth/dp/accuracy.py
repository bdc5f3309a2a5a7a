"""How far off an analyst's estimates will be. It uses counts alone, true or noisy."""

import math
from collections.abc import Collection, Mapping
from statistics import fmean

from sosynth.dp import allocation
from sosynth.dp.budget import Budget
from sosynth.dp.curator import noise_deviation
from sosynth.dp.schema import Schema
from sosynth.parts import ModelPart

_TRAITS_A_SERIES = 5.5
"""Level, trend, spread, memory, and mostly an amount and a rhythm."""
_MEAN_FACTOR, _CORRELATION_FACTOR = 8.0, 1.2
"""From the noise in a sum to the error in a sample. `benchmarks/differential_privacy.py errors` checks them."""
_MEAN_BIAS, _CORRELATION_BIAS = 0.04, 0.03
"""What the model gets wrong however little noise there is."""
_USABLE_MEAN_ERROR, _USABLE_CORRELATION_ERROR = 0.25, 0.15


class Accuracy(ModelPart, tag="accuracy"):
    """Root-mean-square errors, over all series."""

    mean: float
    """Of a series' mean, in standard deviations of its values."""
    correlation: float
    """Of a correlation across people: with an attribute, where there are any."""

    @property
    def is_usable(self) -> bool:
        return self.mean <= _USABLE_MEAN_ERROR and self.correlation <= _USABLE_CORRELATION_ERROR

    def __str__(self) -> str:
        return (
            f"Expect a series' mean to be off by about {self.mean:.2g} standard deviations, more for a rare one, "
            f"and a correlation across people by about {self.correlation:.2g}."
        )


def expected_accuracy(
    budget: Budget, shares: Mapping[str, float], schema: Schema, people: float, holders: Collection[float]
) -> Accuracy:
    """A statistic among k that share a query gets the root of k times the query's noise.

    `holders` says how many people have each series. The noise is the same for a rare one, and so weighs more.
    """
    traits = _TRAITS_A_SERIES * len(schema.series)
    attributes = len(schema.numeric_attributes) + sum(max(len(each) - 1, 1) for each in schema.categories.values())
    # Without attributes, a trait is paired with the others of its series and with the same one of other series.
    partners = attributes or (_TRAITS_A_SERIES + len(schema.series)) / 2
    purpose = allocation.GROUPS if attributes else allocation.LINKS
    mean = noise_deviation(budget, shares[allocation.SHAPES]) * math.sqrt(schema.quantities)
    correlation = noise_deviation(budget, shares[purpose]) * math.sqrt(traits * partners)
    return Accuracy(
        math.hypot(_MEAN_FACTOR * mean * fmean(each**-2 for each in holders) ** 0.5, _MEAN_BIAS),
        min(math.hypot(_CORRELATION_FACTOR * correlation / people, _CORRELATION_BIAS), 1.0),
    )
