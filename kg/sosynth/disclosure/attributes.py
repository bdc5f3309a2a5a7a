"""Which values of attributes may be shared. Any combination may, since new people's are drawn and not copied."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from sosynth.disclosure import in_words
from sosynth.disclosure.extremes import fit_tails, redraw
from sosynth.disclosure.withheld import Withheld, percent
from sosynth.observations.resolution import resolution, round_to

OTHER = "other"
"""Stands for the rare values of an attribute, where together they are a group's."""
_MAX_NUMBERED_CATEGORIES = 10
"""An attribute with no more distinct numbers, none of them rare, is taken to be a code."""
_NUMBER = r"[-+]?((0|[1-9]\d{0,14})(\.\d*)?|\.\d+)"
"""With no leading zero, as a postcode may have."""


def attribute_variables(attributes: pd.DataFrame, min_group: int) -> pd.DataFrame:
    """Real people's attributes as a model should see them: numbers as floats, and text with rare values merged."""
    columns = {}
    for name, texts in attributes.items():
        numbers = _numbers(texts, min_group)
        columns[name] = _merged(texts, texts, min_group) if numbers is None else numbers
    return pd.DataFrame(columns, attributes.index)


def attribute_text(values: np.ndarray, real: np.ndarray) -> np.ndarray:
    """Numbers as text, rounded like the `real` ones. NaN is empty."""
    rounded = round_to(values, resolution(real)) + 0.0
    return np.array(["" if np.isnan(value) else f"{value:.15g}" for value in rounded], object)


def shared_attributes(
    drawn: pd.DataFrame, real: pd.DataFrame, min_group: int, rng: np.random.Generator
) -> pd.DataFrame:
    """A sample's attributes, with rare values merged or left out and the extremes of numbers redrawn."""
    columns = {}
    for name, texts in real.reindex(columns=drawn.columns, fill_value="").items():
        if (numbers := _numbers(texts, min_group)) is None:
            columns[name] = _merged(drawn[name], texts, min_group)
        else:
            known = numbers.dropna()
            values = pd.to_numeric(drawn[name], errors="coerce").astype(float)
            values = redraw(values, fit_tails(known, known.index.to_series(), min_group), rng)
            columns[name] = attribute_text(values.to_numpy(), known.to_numpy())
    return pd.DataFrame(columns, drawn.index).astype(drawn.dtypes)


def withheld_attributes(real: pd.DataFrame, min_group: int) -> Iterator[Withheld]:
    """Names the attribute and never the value."""
    too_few = f"fewer than {in_words(min_group)} people"
    for name, texts in real.items():
        if (numbers := _numbers(texts, min_group)) is not None:
            known = numbers.dropna()
            tails = fit_tails(known, known.index.to_series(), min_group)
            share = round(float((~known.between(tails["low"], tails["high"])).mean()), 2)
            if tails["low_scale"] or tails["high_scale"] or share:
                text = f"{name}: extremes that {too_few} reach ({percent(share)} of people): moved inwards"
                yield Withheld("attribute-tail", text, str(name), share)
            continue
        merged = _merged(texts, texts, min_group)
        share = round(float((merged != texts).mean()), 2)
        if (merged == "").all() and (texts != "").any():
            yield Withheld("attribute", f"{name}: each value is had by {too_few}: left out", str(name), share)
        elif (merged != texts).any():
            fate = f"merged as {OTHER}" if (merged[merged != texts] == OTHER).all() else "left empty"
            text = f"{name}: values that {too_few} have ({percent(share)} of people): {fate}"
            yield Withheld("attribute-value", text, str(name), share)


def _numbers(texts: pd.Series, min_group: int) -> pd.Series | None:
    """The attribute as numbers, unless it is categorical."""
    counts = texts[texts != ""].value_counts()
    if counts.sum() < 2 * min_group or not counts.index.astype(str).str.fullmatch(_NUMBER).all():
        return None
    if len(counts) <= _MAX_NUMBERED_CATEGORIES and counts.min() >= min_group:
        return None
    return pd.to_numeric(texts.where(texts != "")).astype(float)


def _merged(texts: pd.Series, real: pd.Series, min_group: int) -> pd.Series:
    counts = real[real != ""].value_counts()
    is_common = counts >= min_group
    may_merge = is_common.any() and counts[~is_common | (counts.index == OTHER)].sum() >= min_group
    return texts.astype(object).where(texts.isin(["", *counts.index[is_common]]), OTHER if may_merge else "")
