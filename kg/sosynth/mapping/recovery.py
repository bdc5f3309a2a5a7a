"""A part's rows, recovered from its triples: for a dump, and for a workspace of format 1."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sosynth.mapping.iris import PartIris
from sosynth.mapping.kinds import VARCHAR
from sosynth.mapping.schema import TABLES
from sosynth.mapping.tables import SubjectRows
from sosynth.rdf.namespaces import iri, term
from sosynth.rdf.triples import Block, join
from sosynth.sparql.columns import QueryResult
from sosynth.sparql.frames import attribute_table, typed_frame

_DIRECT = {
    "subject": "sosa:hasFeatureOfInterest",
    "property": "sosa:observedProperty",
    "value": "sosa:hasSimpleResult",
    "sensor": "sosa:madeBySensor",
    "label": "sos:during",
    "episode": "sos:inEpisode",
    "warning": "sos:warning",
}
_PREDICATES = {f"<{rule.predicate.constant}>" for table in TABLES.values() for rule in table.rules}
_ATTRIBUTE = f"<{iri('attr:')}"


def foreign_predicates(blocks: Iterable[Block]) -> list[str]:
    """Those that no node table has a column for."""
    predicates = {block.predicate for block in blocks}
    return sorted(each for each in predicates - _PREDICATES if not each.startswith(_ATTRIBUTE))


class PartTriples:
    """The triples of a part's two graphs."""

    def __init__(self, part: str, blocks: Iterable[Block]) -> None:
        self._part = part
        self._blocks: dict[str, list[Block]] = defaultdict(list)
        for block in blocks:
            self._blocks[block.predicate].append(block)

    @cached_property
    def iris(self) -> PartIris:
        blocks = self._blocks.get(term(_DIRECT["subject"]), [])
        subjects = [*(each.objects for each in blocks), *(each.subjects for each in self._attribute_blocks())]
        scope = subjects[0][0].as_py()[1:].rpartition("/subject/")[0] if subjects else self._part
        return PartIris(self._part, scope)

    def rows(self) -> SubjectRows:
        observations, result_times = self._pairs("sosa:resultTime")
        intervals = self._objects(observations, "sosa:phenomenonTime")
        starts = self._objects(self._objects(intervals, "time:hasBeginning"), "time:inXSDDateTime")
        frame = self._frame(
            observation=observations,
            period=self._objects(intervals, "sos:period").fill_null('"instant"'),
            time=pc.coalesce(starts, result_times),
            end=pc.if_else(starts.is_valid(), result_times, None),
            **{name: self._objects(observations, predicate) for name, predicate in _DIRECT.items()},
        )
        for name, predicate in (("record", "sos:sourceRecord"), ("version", "sos:sourceVersion")):
            digits = pc.extract_regex(self._objects(observations, predicate), r"(?P<digits>-?\d+)")
            frame[name] = digits.flatten()[0].fill_null("0").cast(pa.int64()).to_numpy()
        frame = frame.sort_values("position", ignore_index=True)
        nominal = self._frame(subject=self._pairs("sos:hasNominalDates")[0])["subject"]
        return SubjectRows(frame.drop(columns="position"), self._attributes(), set(nominal))

    def _attribute_blocks(self) -> list[Block]:
        return [block for predicate, own in self._blocks.items() if predicate.startswith(_ATTRIBUTE) for block in own]

    def _attributes(self) -> pd.DataFrame:
        blocks = self._attribute_blocks()
        rows = self._frame(
            subject=_concatenated(each.subjects for each in blocks),
            attribute=_concatenated(pa.repeat(each.predicate, len(each.subjects)) for each in blocks),
            text=_concatenated(each.objects for each in blocks),
        )
        return attribute_table(rows.drop_duplicates())

    def _pairs(self, predicate: str) -> tuple[pa.Array, pa.Array]:
        blocks = self._blocks.get(term(predicate), [])
        return _concatenated(each.subjects for each in blocks), _concatenated(each.objects for each in blocks)

    def _objects(self, subjects: pa.Array, predicate: str) -> pa.Array:
        known, objects = self._pairs(predicate)
        return objects.take(pc.index_in(subjects, known)) if len(known) else pa.nulls(len(subjects), VARCHAR)

    def _frame(self, **terms: pa.Array) -> pd.DataFrame:
        table = pa.table({name: each.dictionary_encode() for name, each in terms.items()})
        return typed_frame(QueryResult.of_terms(table), self._part, is_ordered=True)


def _concatenated(arrays: Iterable[pa.Array]) -> pa.Array:
    return pa.concat_arrays([pa.array([], VARCHAR), *map(join, arrays)])
