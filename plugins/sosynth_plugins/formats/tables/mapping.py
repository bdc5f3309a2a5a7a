"""The mapping: which column of a table holds what. docs/tables.md is its reference."""

import builtins
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from sosynth.plugin import SHORT_NAME, Property, period_length
from sosynth_plugins.formats.tables.table import InputTable, name_key

TEXT_ROLES = ("subject", "sensor", "label", "episode")
_SINGLE_ROLES = (*TEXT_ROLES, "subject_within", "property", "value", "unit")
_LONGEST_PERIOD_NAME = 13


def _period(text: str) -> str:
    if text != "instant" and (len(text) > _LONGEST_PERIOD_NAME or not period_length(text)):
        raise ValueError('expected "day", "hour", "minute", "instant" or a length such as "15 minutes"')
    return text


def _short_for(field: str) -> BeforeValidator:
    return BeforeValidator(lambda given: {field: given} if isinstance(given, str) else given)


_ONE_OR_MORE = BeforeValidator(lambda given: given if isinstance(given, list | tuple) else [given])

Period = Annotated[str, AfterValidator(_period)]
Name = Annotated[str, Field(pattern=f"^{SHORT_NAME.pattern}$")]
Finite = Annotated[float, Field(allow_inf_nan=False)]
TimeColumns = Annotated[list[str], Field(max_length=3), _ONE_OR_MORE]
RowFilter = dict[str, Annotated[list[str], Field(min_length=1), _ONE_OR_MORE]]
TimeUnit = Literal["second", "minute", "hour", "day", "week", "month", "year", "clock"]
Derived = Literal[
    "activity-level", "row-index", "row-number", "visit", "visit-number", "study-day", "day-number",
    "elapsed-seconds", "date", "month", "weekday", "weekend", "hour", "beyond-range", "vector-magnitude", "value",
]  # fmt: skip
MAX_STUDY_DAYS = 365_000


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class CodeMapping(_Strict):
    """What a name in a long table's property column stands for."""

    property: str
    unit: str = ""
    period: Period | None = None
    recode: dict[str, str] = {}
    missing: list[str] = []
    pair: str | None = None
    """The property of the number after the slash, in a cell such as `118/72`."""
    above: dict[str, Finite] = {}
    below: dict[str, Finite] = {}
    """Cells that stand for readings beyond the sensor's range, each with the number to store."""
    running_total: Literal["day", "forever", False] | None = None
    """Whether the values are a counter, and how long it runs. By default the values decide."""
    suffix: str = ""
    """Text after each number, as in `85 kg`."""
    clock: bool = False
    """The cells are hours and minutes, as in `7:30`, and are read as minutes."""
    constants: dict[str, str] = {}


class ColumnMapping(CodeMapping):
    """A wide table's column of values."""

    sensor: str = ""
    minute: int | None = Field(None, ge=0, lt=60)
    """Where a row is an hour: the minute of it that this column holds."""
    visit: str | None = None
    """Where a row is a person: the visit that this column holds."""
    series: str = ""
    """Where rows give their own `end`: the one period that is written to this column."""
    unit_column: str | None = None
    where: RowFilter = {}
    unless: RowFilter = {}


@dataclass(frozen=True)
class Channel:
    """The cells of one column that hold one property. In a long table they are the rows of one code."""

    column: str
    spec: ColumnMapping

    @property
    def key(self) -> str:
        return f"{self.column}: {self.spec.property}"


class AttributeMapping(_Strict):
    attribute: Name
    recode: dict[str, str] = {}
    missing: list[str] = []
    bands: Annotated[list[Finite], AfterValidator(sorted)] = []
    once: bool = False
    """It stands in a subject's first row alone."""


class PreambleField(_Strict):
    """Text above the table: the first cell of a line, or what follows a label."""

    line: int | None = Field(None, ge=1)
    label: str | None = Field(None, min_length=1)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.line is None) == (self.label is None):
            raise ValueError("give either line or label")
        return self


class PropertyDeclaration(_Strict):
    unit: str | None = None
    label: str = ""
    definition: str = ""
    minimum: float = -math.inf
    maximum: float = math.inf
    whole: bool = False
    cumulative: bool = False
    loinc: str | None = None


class TableMapping(_Strict):
    """One kind of table."""

    name: Annotated[str, Field(pattern=r"^\w[\w-]{0,63}$")] | None = None
    files: Annotated[list[str], _ONE_OR_MORE] = []
    sheet: str | None = None
    header: list[str] = []
    skip: int = Field(0, ge=0)
    subject: str | None = None
    subject_within: str | None = None
    """A column, such as the site, within which the subjects' IDs are unique."""
    row_subjects: bool = False
    """Each row is another person, though no column names them."""
    time: TimeColumns = []
    end: TimeColumns = []
    period: Period | None = None
    time_unit: TimeUnit | None = None
    visits: dict[str, Annotated[int, Field(ge=-MAX_STUDY_DAYS, le=MAX_STUDY_DAYS)]] = {}
    start: Annotated[list[PreambleField], Field(max_length=2), _ONE_OR_MORE] = []
    epoch: PreambleField | None = None
    rate: PreambleField | Annotated[Finite, Field(gt=0)] | None = None
    sensor: str | None = None
    label: str | None = None
    episode: str | None = None
    values: dict[str, Annotated[list[Annotated[ColumnMapping, _short_for("property")]], _ONE_OR_MORE]] = {}
    property: str | None = None
    value: str | None = None
    unit: str | None = None
    units: dict[str, str] = {}
    codes: dict[str, Annotated[CodeMapping, _short_for("property")]] = {}
    attributes: dict[str, Annotated[AttributeMapping, _short_for("attribute")]] = {}
    where: RowFilter = {}
    unless: RowFilter = {}
    constants: dict[str, str] = {}
    derived: dict[str, Derived] = {}
    missing: list[str] = []
    optional: list[str] = []
    ignore: list[str] = []
    records: bool = False
    repeats: bool = False
    verbatim: bool = False
    date_order: Literal["dmy", "mdy"] | None = None
    decimal: Literal[".", ","] | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if bool(self.property) != bool(self.value) or ((self.codes or self.unit) and not self.property):
            raise ValueError("give either [values] for a wide table, or both property and value for a long one")
        if not self.observes and not (self.subject and self.attributes):
            raise ValueError("give [values], or property and value, or subject and [attributes]")
        if (self.rate and not self.start) or (self.start and not (self.time or self.rate or self.epoch or self.period)):
            raise ValueError("start goes with a rate, an epoch, a period or a column of elapsed time")
        if unlisted := {each.spec.visit for each in self.wide_channels()} - {None, *self.visits}:
            raise ValueError(f"the visit {unlisted.pop()} is not listed under [visits]")
        has_times = (
            self.time
            or self.start
            or self.visits
            or self.time_unit
            or (self.period if self.end else self.period == "day")
        )
        if self.observes and not has_times:
            raise ValueError('give time, the column of times, or period = "day" for daily records with no dates')
        return self

    @builtins.property
    def observes(self) -> bool:
        return bool(self.values or self.value)

    @builtins.property
    def time_is_visit(self) -> bool:
        """Whether `visits` gives the times, and not only the labels of a derived column."""
        return bool(self.visits) and "visit" not in self.derived.values()

    @builtins.property
    def is_stepped(self) -> bool:
        """Whether the rows have no times, and follow each other from a start at a fixed step."""
        return bool(self.start) and not self.time

    def wide_channels(self) -> Iterator[Channel]:
        return (Channel(column, spec) for column, specs in self.values.items() for spec in specs)

    def code_channel(self, name: str, code: CodeMapping) -> Channel:
        fields: dict[str, Any] = dict(code) | {"where": {self.property: [name]}, "unit_column": self.unit}
        return Channel(self.value or "", ColumnMapping.model_construct(**fields))

    @builtins.property
    def columns(self) -> list[str]:
        """The columns that it reads."""
        specs = [each.spec for each in self.wide_channels()]
        single = [*(getattr(self, role) for role in _SINGLE_ROLES), *(spec.unit_column for spec in specs)]
        filtered = [name for each in (self, *specs) for name in (*each.where, *each.unless)]  # type: ignore[attr-defined]
        return list(
            dict.fromkeys([*filter(None, single), *self.time, *self.end, *self.values, *self.attributes, *filtered])
        )

    @builtins.property
    def written_columns(self) -> list[str]:
        """The columns that it does not read, and that a `source` export fills."""
        specs = [*(each.spec for each in self.wide_channels()), *self.codes.values()]
        return [*self.derived, *self.constants, *(name for spec in specs for name in spec.constants)]

    def missing_columns(self, table: InputTable) -> list[str]:
        return [name for name in self.columns if name not in table and name not in self.optional]

    def unknown_columns(self, table: InputTable) -> list[str]:
        """The table's columns that it does not mention."""
        known = {name_key(name) for name in (*self.columns, *self.ignore, *self.written_columns, "")}
        return [name for name in table.header if name_key(name) not in known]

    def is_for(self, table: InputTable) -> bool:
        """Whether the names of the file and the sheet allow it."""
        path = table.reader.source.path
        is_named = not self.files or any(path.absolute().match(pattern) for pattern in self.files)
        return is_named and self.sheet in (None, getattr(table.reader, "name", None))

    def fits(self, table: InputTable) -> bool:
        if any(name not in table for name in self.time) or self.missing_columns(table) or not self.is_for(table):
            return False
        # Any column that is not accounted for might be the one that tells people apart.
        if self.subject and self.subject not in table and not self.records and self.unknown_columns(table):
            return False
        return not self.values or any(name in table for name in self.values)

    def within(self, table: InputTable) -> "TableMapping":
        """Without the optional columns that the table lacks, and with the others spelt as the table spells them."""

        def spelt(name: str | None) -> str | None:
            return table.header[table.position(name)] if name is not None and name in table else None

        def keyed(by_column: dict[str, Any]) -> dict[str | None, Any]:
            return {spelt(name): each for name, each in by_column.items() if name in table}

        def respelt(spec: Any) -> Any:
            changes: dict[str, Any] = {"constants": keyed(spec.constants)}
            if isinstance(spec, ColumnMapping):
                changes |= {"where": keyed(spec.where), "unless": keyed(spec.unless)}
                changes["unit_column"] = spelt(spec.unit_column)
            return spec.model_copy(update=changes)

        changes: dict[str, Any] = {"optional": [], "ignore": [], "files": [], "sheet": None}
        changes |= {role: spelt(getattr(self, role)) for role in _SINGLE_ROLES}
        changes |= {role: [spelt(name) for name in getattr(self, role) if name in table] for role in ("time", "end")}
        changes |= {
            role: keyed(getattr(self, role)) for role in ("attributes", "derived", "constants", "where", "unless")
        }
        changes["values"] = keyed({name: list(map(respelt, specs)) for name, specs in self.values.items()})
        changes["codes"] = {name: respelt(code) for name, code in self.codes.items()}
        return self.model_copy(update=changes)


class MappingFile(_Strict):
    table: list[TableMapping] = []
    properties: dict[Name, PropertyDeclaration] = {}
    codes: dict[str, Annotated[CodeMapping, _short_for("property")]] = {}
    """For formats that are not mapped tables, such as FHIR with local codes."""

    @builtins.property
    def declared(self) -> list[Property]:
        return [Property(name=name, **each.model_dump()) for name, each in self.properties.items()]
