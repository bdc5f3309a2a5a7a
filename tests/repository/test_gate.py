"""The gate works on typed columns, and must find what the shapes find in the same triples as text."""

import numpy as np
import pandas as pd
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from sosynth.mapping.blocks import table_blocks
from sosynth.mapping.iris import PartIris
from sosynth.mapping.tables import SubjectRows, node_tables
from sosynth.mapping.triples import table_ntriples
from sosynth.observations.frame import as_frame
from sosynth.observations.vocabulary import Vocabulary
from sosynth.rdf.namespaces import PREFIXES
from sosynth.validation import check, read_blocks

IRIS = PartIris.standalone("https://example.org/dataset/a/1")
TIMES = st.sampled_from(["2024-01-01", "2024-01-01T00:00:00.12", "2024-01-01T01:00", "2024-01-02", "0900-01-01"])
OFFSETS = st.sampled_from([None, None, 0, 60, -840, 870])
ROWS = st.fixed_dictionaries(
    {
        "subject": st.sampled_from(["a", "b c"]),
        "property": st.sampled_from(["steps", "heart-rate", "sleep-duration", "sensor-state", "undeclared"]),
        "time": TIMES,
        "end": st.none() | TIMES,
        "offset": OFFSETS,
        "end_offset": OFFSETS,
        "value": st.sampled_from([None, -1, 0, 70, 2000, float("inf")]),
        "state": st.sampled_from(["", "", "", "ON"]),
        "label": st.sampled_from(["", "Cook", "Cook+Eat"]),
    }
)


def tables_of(rows):
    frame = pd.DataFrame(rows)
    for name in ("time", "end"):
        frame[name] = np.array([each[name] for each in rows], "datetime64[us]")
    return node_tables(SubjectRows(as_frame(frame)))


def assert_same_reports(tables, **options):
    typed = check(table_blocks(tables, IRIS), Vocabulary(), **options)
    as_text = check(read_blocks(table_ntriples(tables, IRIS)), Vocabulary(), **options)
    pd.testing.assert_frame_equal(typed.results, as_text.results)
    assert (typed.checked, typed.details.keys()) == (as_text.checked, as_text.details.keys())
    return typed


@settings(max_examples=12, phases=[Phase.generate])
@given(st.lists(ROWS, min_size=3, max_size=12))
def test_the_results_are_those_for_the_triples(rows):
    assert_same_reports(tables_of(rows))


def test_a_users_shape_may_name_a_time_or_a_node(tmp_path):
    row = {"subject": "a", "property": "heart-rate", "value": 70, "end": None}
    tables = tables_of([row | {"time": "2024-01-01"}, row | {"time": "2024-01-02"}])
    for constraint, failures in (
        ('sh:path sosa:resultTime ; sh:hasValue "2024-01-01T00:00:00"^^xsd:dateTime', 1),
        (f"sh:path sosa:hasFeatureOfInterest ; sh:in (<{IRIS.part}/subject/a>)", 0),
        ("sh:path sosa:resultTime ; sh:maxLength 18", 2),
    ):
        prefixes = "".join(f"@prefix {name}: <{PREFIXES[name]}> .\n" for name in ("sh", "sosa", "xsd"))
        (tmp_path / "s.ttl").write_text(f"{prefixes}<a:shape> sh:targetClass sosa:Observation ; {constraint} .")
        assert assert_same_reports(tables, shapes=tmp_path / "s.ttl").counts["violation"] == failures
