"""The mapping from node tables to triples, as data. The rewriter and the N-Triples writer both read it.

A row describes one node. It gives a triple for each rule whose columns are not null. `part` and `scope` are in no
file: they are the part that the graph belongs to, and the part under which the data set's subjects lie.
"""

from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa

from sosynth.mapping.kinds import BOOLEAN, DATE_TIME, DOUBLE, INTEGER, IRI, OFFSET, STRING, Template, TermKind
from sosynth.rdf.namespaces import iri

PART_COLUMNS = ("part", "scope")

OBSERVATION = Template.of("{part}/o/{number}")
SUBJECT = Template.of("{part}/subject/{name}")
SENSOR = Template.of("{part}/sensor/{name}/{name}")
EPISODE = Template.of("{part}/episode/{name}/{name}")
INTERVAL = Template.of("{part}/interval/{time}/{time}/{name}")
INSTANT = Template.of("{part}/instant/{time}")
ACTIVITY = Template.of("{part}/occurrence/{number}/{name}")
OVERLAP = Template.of("{part}/overlap/{name}/{name}")
PHASE = Template.of("{part}/phase/{number}/{name}")
STRIDE = Template.of("{part}/stride/{number}")
SERIES = Template.of("{part}/series/{name}/{name}")
IMPLAUSIBLE_SERIES = Template.of("{part}/implausible-series/{name}/{name}")
TOTAL = Template.of("{part}/total/{number}")


@dataclass(frozen=True)
class TermMap:
    """How a row gives a term: from columns, or as one constant IRI."""

    kind: TermKind
    columns: tuple[str, ...] = ()
    constant: str = ""
    prefixes: tuple[str, ...] = ("",)
    """Every IRI in the column starts with one of these, which spares most patterns a scan."""

    @property
    def required_columns(self) -> list[str]:
        """A row has the term where none of these is null."""
        typed = zip(self.columns, self.kind.types, strict=False)
        return [name for name, type in typed if type != OFFSET and name not in PART_COLUMNS]


@dataclass(frozen=True)
class Rule:
    predicate: TermMap
    objects: tuple[TermMap, ...]
    """A stored row gives at most one of them."""


@dataclass(frozen=True, eq=False)
class NodeTable:
    name: str
    node: TermMap
    rules: tuple[Rule, ...]
    has_one_row_per_node: bool = True
    is_shared: bool = False
    """Several subjects' rows refer to one node. Each batch repeats those that it refers to, in the main graph."""

    @cached_property
    def schema(self) -> pa.Schema:
        terms = [self.node, *(each for rule in self.rules for each in (rule.predicate, *rule.objects))]
        types = {name: type for each in terms for name, type in zip(each.columns, each.kind.types, strict=False)}
        return pa.schema({name: type for name, type in types.items() if name not in PART_COLUMNS})


def _term(kind: TermKind, columns: str, *prefixes: str) -> TermMap:
    return TermMap(kind, tuple(columns.split()), prefixes=tuple(map(iri, prefixes)) or ("",))


def _constant(name: str) -> TermMap:
    return TermMap(IRI, constant=iri(name))


def _rule(predicate: str, *objects: TermMap) -> Rule:
    return Rule(_constant(predicate), objects)


def _is_a(name: str) -> Rule:
    return _rule("rdf:type", _constant(name))


_SUBJECT = _term(SUBJECT, "scope subject")
_SENSOR = _term(SENSOR, "scope subject sensor")
_EPISODE = _term(EPISODE, "scope subject episode")
_INTERVAL = _term(INTERVAL, "part start start_offset end end_offset period")
_ACTIVITY = _term(ACTIVITY, "part activity label")
_OVERLAP = _term(OVERLAP, "part overlap label")
_PHASE = _term(PHASE, "part stride label")
_STRIDE = _term(STRIDE, "part stride")
_PROPERTY = _term(IRI, "property", "prop:")
_FOOT = _term(IRI, "foot", "sos:LeftFoot", "sos:RightFoot")

_LABEL = _rule("sos:name", _term(STRING, "label"))
_PERIOD = _rule("sos:period", _term(STRING, "period"))
_SPAN = (
    _rule("sos:ofSubject", _SUBJECT),
    _rule("prov:startedAtTime", _term(DATE_TIME, "start start_offset")),
    _rule("prov:endedAtTime", _term(DATE_TIME, "end end_offset")),
)
_SERIES_RULES = (
    _is_a("sos:Series"),
    _rule("sos:ofProperty", _PROPERTY),
    _PERIOD,
    _rule("sos:count", _term(INTEGER, "count")),
    _rule("sos:sum", _term(DOUBLE, "sum")),
    _rule("sos:sumOfSquares", _term(DOUBLE, "sum_of_squares")),
    _rule("sos:lowest", _term(DOUBLE, "lowest")),
    _rule("sos:highest", _term(DOUBLE, "highest")),
)

_TABLES = (
    # An instant has only an end.
    NodeTable(
        "observations",
        _term(OBSERVATION, "part position"),
        (
            _is_a("sosa:Observation"),
            _rule("sosa:hasFeatureOfInterest", _SUBJECT),
            _rule("sosa:observedProperty", _PROPERTY),
            _rule("sosa:madeBySensor", _SENSOR),
            _rule("sosa:resultTime", _term(DATE_TIME, "end end_offset")),
            _rule("sosa:phenomenonTime", _INTERVAL),
            _rule("sosa:hasSimpleResult", _term(DOUBLE, "value"), _term(STRING, "state")),
            _rule("sos:during", _ACTIVITY, _OVERLAP, _PHASE),
            _rule("sos:inEpisode", _EPISODE),
            _rule("sos:warning", _term(STRING, "warning")),
            _rule("sos:sourceRecord", _term(INTEGER, "record")),
            _rule("sos:sourceVersion", _term(INTEGER, "version")),
        ),
    ),
    NodeTable(
        "intervals",
        _INTERVAL,
        (
            _is_a("time:Interval"),
            _rule("time:hasBeginning", _term(INSTANT, "part start start_offset")),
            _rule("time:hasEnd", _term(INSTANT, "part end end_offset")),
            _PERIOD,
            _rule("sos:minutes", _term(DOUBLE, "minutes")),
            _rule("sos:week", _term(STRING, "week")),
        ),
        is_shared=True,
    ),
    NodeTable(
        "instants",
        _term(INSTANT, "part time offset"),
        (_is_a("time:Instant"), _rule("time:inXSDDateTime", _term(DATE_TIME, "time offset"))),
        is_shared=True,
    ),
    NodeTable(
        "subjects",
        _SUBJECT,
        (
            _is_a("sosa:FeatureOfInterest"),
            _rule("rdf:type", _term(IRI, "class", "sos:Person", "sos:Home", "sos:UnknownPerson")),
            _rule("sos:name", _term(STRING, "subject")),
            _rule("sos:hasNominalDates", _term(BOOLEAN, "nominal")),
        ),
    ),
    NodeTable(
        "attributes",
        _SUBJECT,
        (Rule(_term(IRI, "attribute", "attr:"), (_term(STRING, "text"),)),),
        has_one_row_per_node=False,
    ),
    NodeTable(
        "sensors",
        _SENSOR,
        (_is_a("sosa:Sensor"), _rule("sos:name", _term(STRING, "name")), _rule("sos:wornAt", _FOOT)),
    ),
    NodeTable(
        "episodes",
        _EPISODE,
        (_is_a("sos:Episode"), _rule("sos:name", _term(STRING, "episode")), _rule("sos:ofSubject", _SUBJECT)),
    ),
    NodeTable("activities", _ACTIVITY, (_is_a("sos:ActivityOccurrence"), _LABEL, *_SPAN)),
    NodeTable("overlaps", _OVERLAP, (_is_a("sos:ActivityOverlap"), _LABEL)),
    NodeTable(
        "overlap_members",
        _OVERLAP,
        (_rule("sos:within", _term(ACTIVITY, "part activity activity_label")),),
        has_one_row_per_node=False,
    ),
    NodeTable(
        "phases",
        _PHASE,
        (
            _is_a("sos:PhaseOccurrence"),
            _LABEL,
            _rule("sos:phase", _term(IRI, "phase", "sos:")),
            _rule("sos:inStride", _STRIDE),
        ),
    ),
    NodeTable(
        "strides",
        _STRIDE,
        (
            _is_a("sos:Stride"),
            *_SPAN,
            _rule("sos:inEpisode", _EPISODE),
            _rule("sos:side", _FOOT),
            _rule("sos:strideSeconds", _term(DOUBLE, "stride_seconds")),
            _rule("sos:stanceSeconds", _term(DOUBLE, "stance_seconds")),
        ),
    ),
    NodeTable(
        "totals",
        _term(TOTAL, "part number"),
        (
            _is_a("sos:DayTotal"),
            _rule("sos:ofSubject", _SUBJECT),
            _rule("sos:ofProperty", _PROPERTY),
            _rule("sos:onDay", _INTERVAL),
            _rule("sos:period", _term(STRING, "source_period")),
            _rule("sos:sum", _term(DOUBLE, "sum")),
        ),
    ),
    NodeTable("series", _term(SERIES, "part name period"), _SERIES_RULES),
    NodeTable("implausible_series", _term(IMPLAUSIBLE_SERIES, "part name period"), _SERIES_RULES),
)
TABLES = {table.name: table for table in _TABLES}
TEMPLATES = tuple(dict.fromkeys(table.node.kind for table in _TABLES if isinstance(table.node.kind, Template)))
