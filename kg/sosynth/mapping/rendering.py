"""Typed columns to the text of their terms, a whole column at a time."""

from collections.abc import Callable, Sequence
from urllib.parse import quote

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyoxigraph as ox

from sosynth.mapping import kinds
from sosynth.mapping.kinds import VARCHAR, Template, TermKind
from sosynth.observations.times import format_iso
from sosynth.rdf.triples import coded, join


def render(kind: TermKind, columns: Sequence[pa.Array], parts: Sequence[str]) -> pa.Array:
    """Canonical N-Triples terms, as Oxigraph writes them. `parts` are the IRIs that a template's indexes refer to."""
    if kind == kinds.BLANK:
        return join("_:", columns[0])
    text = lexical_forms(kind, columns, parts)
    if kind.is_iri:
        return join("<", text, ">")
    if kind.types[0] != VARCHAR:
        return join('"', text, f'"^^<{kind.datatype}>')
    quoted = _amended(
        join('"', text, '"'), text, r'[\x00-\x1f"\\\x7f\x{fffe}\x{ffff}]', lambda each: str(ox.Literal(each))
    )
    if kind == kinds.LANG_STRING:
        return join(quoted, "@", columns[1])
    return quoted if kind == kinds.STRING else join(quoted, f"^^<{kind.datatype}>")


def render_distinct(kind: TermKind, columns: Sequence[pa.Array], parts: Sequence[str]) -> pa.DictionaryArray:
    """As `render`, dictionary-encoded, and each distinct term is rendered once."""
    codes, firsts = distinct_rows(columns)
    terms = render(kind, [each.take(firsts) for each in columns], parts)
    if not terms.null_count:
        return coded(codes, terms)
    is_term = terms.is_valid().to_numpy(zero_copy_only=False)
    return coded(np.where(is_term, np.cumsum(is_term) - 1, -1)[codes], terms.drop_null())


def lexical_forms(kind: TermKind, columns: Sequence[pa.Array], parts: Sequence[str]) -> pa.Array:
    """What SPARQL's `STR` gives."""
    if isinstance(kind, Template):
        return join(*(each for text, slot, own in kind.filled(columns) for each in (text, _slot(slot, own, parts))))
    if kind == kinds.DATE_TIME:
        return _without_trailing_zeros(_iso(*columns), columns[0])
    if kind == kinds.DECIMAL:
        digits = [None if each is None else f"{each:f}".rstrip("0").rstrip(".") for each in columns[0].to_pylist()]
        return pa.array(digits, VARCHAR)
    text = columns[0].cast(VARCHAR)
    return _amended(text, text, "[en]", _positional) if kind == kinds.DOUBLE else text


def distinct_rows(columns: Sequence[pa.Array]) -> tuple[np.ndarray, np.ndarray]:
    """A code for each row, and the first row with each code. A null is a value like any other."""
    codes, count = np.zeros(len(columns[0]), np.int64), 1
    for column in columns:
        if column.null_count == len(column):
            continue
        if pa.types.is_dictionary(column.type):
            column = column.indices
        if pa.types.is_integer(column.type) and not column.null_count and pc.all(_rises(column)).as_py():
            return np.arange(len(column)), np.arange(len(column))  # Keys, which are slow to hash.
        encoded = pc.dictionary_encode(column, null_encoding="encode")
        if len(encoded.dictionary) > 1:
            codes = codes * len(encoded.dictionary) + encoded.indices.to_numpy()
            codes = pd.factorize(codes)[0] if count > 1 else codes
            count = len(encoded.dictionary)
    # Codes are given in order of appearance, so a new one is the largest so far.
    return codes, np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))


def _rises(column: pa.Array) -> pa.Array:
    return pc.greater(column[1:], column[:-1])


def _slot(slot: str, columns: Sequence[pa.Array], parts: Sequence[str]) -> pa.Array:
    if slot == "part":
        return pa.array(parts, VARCHAR).take(columns[0])
    if slot == "time":
        return _iso(*columns)
    text = columns[0].cast(VARCHAR)
    if slot == "number":
        return text
    names = text.dictionary_encode()
    return pa.array([quote(name, safe="") for name in names.dictionary.to_pylist()], VARCHAR).take(names.indices)


def _iso(clock: pa.Array, offset: pa.Array) -> pa.Array:
    text = join(format_iso(clock.to_pandas(), offset.cast(pa.float32()).to_pandas()))
    return pc.if_else(clock.is_valid(), text, None) if clock.null_count else text


def _without_trailing_zeros(times: pa.Array, clock: pa.Array) -> pa.Array:
    has_fractions = pc.any(pc.not_equal(pc.subsecond(clock), 0)).as_py()
    return pc.replace_substring_regex(times, r"(\.\d*[1-9])0+($|[-+Z])", r"\1\2") if has_fractions else times


def _positional(number: str) -> str:
    """Arrow writes `1e+22`, `inf` and `nan`."""
    return np.format_float_positional(float(number), trim="-").replace("inf", "INF").replace("nan", "NaN")


def _amended(usual: pa.Array, texts: pa.Array, pattern: str, spell: Callable[[str], str]) -> pa.Array:
    """`usual`, except where the text matches the pattern: those few are spelled by Python."""
    is_special = pc.match_substring_regex(texts, pattern).fill_null(False)
    if not is_special.true_count:
        return usual
    return pc.replace_with_mask(usual, is_special, pa.array(map(spell, texts.filter(is_special).to_pylist()), VARCHAR))
