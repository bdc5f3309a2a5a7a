"""Series and units as the report names them."""

from sosynth.evaluation.wording import unit_label
from sosynth.observations.vocabulary import Property, Vocabulary

_MAX_AXIS_LABEL = 24


def printable(content: object) -> str:
    """XML has no way to write most control characters."""
    return "".join(each if each.isprintable() or each in "\n\t" else " " for each in str(content))


def described(name: str, vocabulary: Vocabulary) -> Property:
    return vocabulary.get(name) or Property("undeclared", "1", label=name)


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def label(name: str, vocabulary: Vocabulary) -> str:
    return capitalised(described(name, vocabulary).label or name.replace("-", " "))


def series_title(name: str, period: str, vocabulary: Vocabulary) -> str:
    joint = " per " if described(name, vocabulary).cumulative else ", by "
    return label(name, vocabulary) + {"instant": "", "variable": f"{joint}interval"}.get(period, joint + period)


def with_unit(quantity: str, name: str, vocabulary: Vocabulary) -> str:
    """An axis title, with a property's unit where that says something."""
    unit = unit_label(name, vocabulary)
    return f"{quantity} ({unit})" if unit and unit != quantity.lower() else quantity


def axis_title(name: str, vocabulary: Vocabulary) -> str:
    """A long label gives way, so that the unit is never cut off."""
    text = label(name, vocabulary)
    return with_unit(text if len(text) <= _MAX_AXIS_LABEL else "Value", name, vocabulary)
