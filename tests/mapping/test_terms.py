"""Typed columns and the text of terms, each way."""

from datetime import datetime

import pyarrow as pa
import pyoxigraph as ox
from hypothesis import given, settings
from hypothesis import strategies as st

from sosynth.mapping import kinds
from sosynth.mapping.decoding import decode
from sosynth.mapping.rendering import render
from sosynth.mapping.schema import TEMPLATES
from sosynth.sparql.terms import parse_term

PARTS = ["https://example.org/dataset/a/1", "https://example.org/dataset/a/12"]
VALUES = {
    kinds.VARCHAR: st.text(st.characters(codec="utf-8")) | st.sampled_from(["o", "a/b", "%41", '"\\\n\x7f\ufffe']),
    kinds.TIMESTAMP: st.datetimes(datetime(1, 1, 2), datetime(9999, 12, 30)) | st.just(datetime(2024, 1, 1)),
    kinds.OFFSET: st.none() | st.integers(-840, 840),
    pa.bool_(): st.booleans(),
    pa.int32(): st.integers(0, 1),
    pa.int64(): st.integers(0, 10**18 - 1),
    pa.float64(): st.floats(allow_nan=False),
    kinds.DECIMAL.types[0]: st.decimals(-(10**9), 10**9, places=18),
}
KINDS = [*TEMPLATES, kinds.STRING, kinds.BOOLEAN, kinds.INTEGER, kinds.DECIMAL, kinds.DOUBLE, kinds.DATE_TIME]


@settings(max_examples=400)
@given(st.sampled_from(KINDS), st.data())
def test_a_term_is_written_as_oxigraph_writes_it_and_read_back_to_the_same_values(kind, data):
    values = tuple(data.draw(VALUES[each]) for each in kind.types)
    [text] = render(kind, [pa.array([value], type) for value, type in zip(values, kind.types, strict=True)], PARTS)
    store = ox.Store()
    store.load(f"<a:s> <a:p> {text.as_py()} .", ox.RdfFormat.N_TRIPLES)
    [quad] = store
    assert str(quad.object) == text.as_py()
    assert decode(quad.object, PARTS) == (kind, values)


def test_another_spelling_of_a_nodes_iri_is_another_iri():
    for rest in ("o/01", "o/1/", "subject/%41", "subject/%c3%ab", "subject/ë", "instant/2024-01-01T00:00:00+00:00"):
        assert decode(parse_term(f"<{PARTS[0]}/{rest}>"), PARTS)[0] == kinds.IRI
    assert decode(parse_term(f"<{PARTS[0]}3/o/1>"), PARTS)[0] == kinds.IRI
