"""Columns of RDF terms as typed pandas columns. Each distinct term is read once."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyoxigraph as ox

from sosynth.observations.frame import TEXT
from sosynth.rdf.namespaces import iri
from sosynth.rdf.triples import as_bytes, join

_INTEGERS = [iri(f"xsd:{name}") for name in ("integer", "int", "long")]
_NUMBERS = [*_INTEGERS, *(iri(f"xsd:{name}") for name in ("double", "float", "decimal"))]


class Terms:
    """One column of a result."""

    def __init__(self, column: pa.ChunkedArray) -> None:
        array = column.combine_chunks()
        # Unbound cells point to one more term, which is empty.
        self._codes = array.indices.fill_null(len(array.dictionary)).to_numpy()
        terms = pd.Series(pd.array(pa.concat_arrays([array.dictionary, pa.array([""], pa.large_string())]), TEXT))
        self.is_iri = terms.str.startswith("<") & ~terms.str.startswith("<<")
        quoted = terms.str.startswith('"')
        self.lexical = terms.mask(self.is_iri, terms.str.slice(1, -1))
        self.datatype = pd.Series("", index=terms.index, dtype=TEXT)
        if quoted.any():
            lexical, datatype = pc.extract_regex(
                pa.array(terms[quoted]), r'^"(?P<a>.*)"(?:\^\^<(?P<b>.*)>|@.*)?$'
            ).flatten()
            self.lexical[quoted], self.datatype[quoted] = pd.array(lexical, TEXT), pd.array(datatype, TEXT)
            escaped = quoted & terms.str.contains("\\", regex=False)
            self.lexical[escaped] = terms[escaped].map(lambda text: parse_term(text).value).astype(TEXT)
        bare = terms[~quoted & ~self.is_iri]
        for name, pattern in (("double", r"[+\-.\d].*"), ("integer", r"[+-]?\d+"), ("boolean", "true|false")):
            self.datatype[bare.index[bare.str.fullmatch(pattern)]] = iri(f"xsd:{name}")
        self.is_number = self.datatype.isin(_NUMBERS)

    def spread(self, per_term: pd.Series) -> pd.Series:
        """From a value for each distinct term to one for each row."""
        return pd.Series(per_term.array.take(self._codes))

    def all_are(self, *datatypes: str) -> bool:
        return len(self.datatype) > 1 and bool(self.datatype[:-1].isin(datatypes).all())

    def numbers(self) -> pd.Series:
        """For each term, NaN where it is no number."""
        digits = self.lexical.where(self.is_number & self.lexical.str.fullmatch(r"[+-]?([\d.]+([eE][+-]?\d+)?|INF)"))
        return pd.Series(np.asarray(pc.cast(pa.array(digits), pa.float64())))

    def column(self, rename: Callable[[pd.Series], pd.Series] | None = None) -> pd.Series:
        """Numbers, truth values, or text that is empty where unbound. `rename` may shorten IRIs."""
        if self.all_are(*_INTEGERS) and self.lexical.str.len().max() < 19:
            integers = self.spread(self.lexical.replace("", None).astype("Int64"))
            return integers if integers.hasnans else integers.astype("int64")
        if self.all_are(*_NUMBERS):
            return self.spread(self.numbers())
        if self.all_are(iri("xsd:boolean")):
            return self.spread(self.lexical.isin(["true", "1"]).astype("boolean").mask(self.lexical == ""))
        return self.spread(self.text(rename))

    def text(self, rename: Callable[[pd.Series], pd.Series] | None = None) -> pd.Series:
        """For each term."""
        return self.lexical.mask(self.is_iri, rename(self.lexical[self.is_iri])) if rename else self.lexical


def parse_term(text: str) -> Any:
    return next(ox.parse(f"<a:s> <a:p> {text} .", ox.RdfFormat.TURTLE, lenient=True)).object


def as_ntriples(terms: pa.Array) -> pa.Array:
    """Results write some numbers and truth values bare, and N-Triples never does."""
    bare = pc.match_substring_regex(terms, '^[^<"_]')
    spelled = pa.array([str(parse_term(each)) for each in terms.filter(bare).to_pylist()], terms.type)
    return pc.replace_with_mask(terms, bare, spelled)


def triples_text(subjects: pa.ChunkedArray, predicates: pa.ChunkedArray | str, objects: pa.ChunkedArray) -> bytes:
    """Columns of a result as N-Triples."""
    lines = join(subjects, " ", predicates, " ", as_ntriples(join(objects)), " .\n")
    return as_bytes(lines)
