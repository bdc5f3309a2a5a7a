import gzip
import json

import pyoxigraph as ox
import pytest
from hypothesis import given
from hypothesis import strategies as st
from validation.samples import SAMPLE, parse

from sosynth.errors import InputError
from sosynth.observations.vocabulary import Vocabulary
from sosynth.validation import check, file_blocks, read_blocks
from sosynth.validation.files import FORMATS
from sosynth.validation.literals import lexical

TRIPLES = parse(SAMPLE)
RDF = '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:e="http://example.org/">{}</rdf:RDF>'
SUFFIXES = [".ttl", ".nt", ".nq", ".trig", ".rdf", ".jsonld"]


def rows(blocks):
    return {
        (s, p, o)
        for subjects, p, objects in blocks
        for s, o in zip(subjects.to_pylist(), objects.to_pylist(), strict=True)
    }


def written(suffix):
    graph = ox.NamedNode("a:graph") if FORMATS[suffix].supports_datasets else ox.DefaultGraph()
    return ox.serialize([ox.Quad(*each, graph) for each in TRIPLES], format=FORMATS[suffix])


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_every_syntax_gives_the_same_triples_plain_or_gzipped_with_a_byte_order_mark(tmp_path, suffix):
    (tmp_path / f"a{suffix}").write_bytes(written(suffix))
    (tmp_path / f"b{suffix.upper()}.gz").write_bytes(gzip.compress(b"\xef\xbb\xbf" + written(suffix)))
    for path in tmp_path.iterdir():
        assert rows(file_blocks(path)) == {tuple(map(str, each)) for each in TRIPLES}


@given(st.lists(st.text() | st.text(' ."\n\\@^<>'), min_size=1), st.integers(0, 5))
def test_any_text_survives_being_read_in_pieces(texts, cut):
    triples = [ox.Triple(ox.BlankNode("b"), ox.NamedNode("a:p"), ox.Literal(text)) for text in texts]
    pieces = [ox.serialize(part, format=ox.RdfFormat.N_TRIPLES) for part in (triples[:cut], triples[cut:])]
    assert {lexical(value) for _, _, value in rows(read_blocks(pieces))} == set(texts)


@given(st.sampled_from(SUFFIXES), st.integers(0, 5000), st.integers(0, 30), st.binary(max_size=4))
def test_a_damaged_file_is_checked_or_refused_with_its_name(tmp_path, suffix, position, lost, noise):
    path, text = tmp_path / f"data{suffix}", written(suffix)
    path.write_bytes(text[:position] + noise + text[position + lost :])
    try:
        assert check(file_blocks(path), Vocabulary()).summary().startswith(("Conforms", "Does not conform"))
    except InputError as error:
        assert str(error).startswith(str(path))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.ttl", "<a:s> <a:p> 1 .\n<a:s> oops .", "a.ttl:2: not valid Turtle"),
        ("a.rdf", RDF.format("\n<e:a>"), "a.rdf:2: not valid RDF/XML"),
        ("a.jsonld", '{\n\n"a" 1}', "a.jsonld:3: not valid JSON-LD"),
        ("a.csv", "subject,value", "not named as an RDF file"),
        ("a.rdf", '<!DOCTYPE r [<!ENTITY a "x"><!ENTITY b "&a;&a;">]>' + RDF.format(""), "XML entities"),
        ("a.rdf", '<!DOCTYPE r [<!-- <!ENTITY b "&a;&a;"> -->]>' + RDF.format(""), "XML entities"),
        ("a.rdf", '<!DOCTYPE r [<!ENTITY a SYSTEM "other.txt">]>' + RDF.format(""), "XML entities"),
        ("a.rdf", RDF.format("<e:a>" * 200 + "</e:a>" * 200), "nested deeper"),
        ("a.jsonld", '{"a:p":' * 200 + "1" + "}" * 200, "nested deeper"),
        ("a.jsonld", "[" * 100_000, "nested deeper"),
        (
            "a.jsonld",
            json.dumps({"@context": [{f"t{position}": f"t{position + 1}:x" for position in range(2000)}]}),
            "1,000 terms",
        ),
        ("a.ttl", "<a:s> <a:p> " + "<<( <a:s> <a:p> " * 2000, "triple terms"),
    ],
    ids=lambda each: each[:20],
)
def test_a_bad_file_is_refused_with_its_place(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        file_blocks(tmp_path / name)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.ttl: No such file"):
        file_blocks(tmp_path / "gone.ttl")


@pytest.mark.parametrize("engine", ["fast", "pyshacl"])
def test_rdf_1_2_annotations_do_no_harm(tmp_path, engine):
    (tmp_path / "a.ttl").write_bytes(written(".ttl") + b'<a:s> <a:p> "x\\n"@en--ltr {| <a:by> <a:me> |} .')
    assert check(file_blocks(tmp_path / "a.ttl"), Vocabulary(), engine=engine).conforms
