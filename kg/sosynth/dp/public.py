"""What is taken as public of the properties."""

import math
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

from sosynth.observations.vocabulary import Property, Vocabulary


def public_properties(vocabulary: Vocabulary) -> dict[str, Property]:
    """Without what an importer may have concluded from everybody's values.

    That is a minimum of zero, that values are whole, and any text. No importer concludes a maximum or another minimum,
    so a declaration that has one was stated by somebody.
    """
    public = dict(vocabulary)
    for each in vocabulary.declared:
        bare = Property(each.name, each.unit, cumulative=each.cumulative)
        is_stated = math.isfinite(each.maximum) or each.minimum not in (0, -math.inf)
        stated = replace(bare, minimum=each.minimum, maximum=each.maximum, whole=each.whole)
        public[each.name] = stated if is_stated else bare
    return public


def declarations(properties: Mapping[str, Property], names: set[str]) -> list[dict[str, Any]]:
    kept = ("name", "unit", "minimum", "maximum", "whole", "cumulative")
    shipped = Vocabulary()
    return [{key: asdict(properties[name])[key] for key in kept} for name in sorted(names) if name not in shipped]
