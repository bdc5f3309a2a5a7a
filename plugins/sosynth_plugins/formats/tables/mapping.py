"""The mapping file: which column of a table holds what. docs/tables.md is its reference."""

import builtins
import math
import tomllib
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from sosynth.plugin import SHORT_NAME, InputError, Property, Source, period_length
from sosynth_plugins.formats.tables.table import InputTable, name_key

MAX_MAPPING_CHARACTERS = 2**20
TEXT_ROLES = ("subject", "sensor", "label", "episode")


def _period(text: str) -> str:
    if text != "instant" and (len(text) > 12 or not period_length(text)):
        raise ValueError('expected "day", "hour", "minute", "instant" or a length such as "15 minutes"')
    return text


def _short_for(field: str) -> BeforeValidator:
    return BeforeValidator(lambda given: {field: given} if isinstance(given, str) else given)


Period = Annotated[str, AfterValidator(_period)]
Name = Annotated[str, Field(pattern=f"^{SHORT_NAME.pattern}$")]
TimeColumns = Annotated[
    list[str], Field(max_length=2), BeforeValidator(lambda given: [given] if isinstance(given, str) else given)
]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class CodeMapping(_Strict):
    """What a name in a long table's property column stands for."""

    property: str
    unit: str = ""
    period: Period | None = None


class ColumnMapping(CodeMapping):
    """A wide table's column of values."""

    sensor: str = ""
    minute: int | None = Field(None, ge=0, lt=60)
    """Where a row is an hour: the minute of it that this column holds."""
    series: str = ""
    """Where rows give their own `end`: the one period that is written to this column."""
    recode: dict[str, str] = {}


class AttributeMapping(_Strict):
    attribute: Name
    recode: dict[str, str] = {}
    bands: Annotated[list[Annotated[float, Field(allow_inf_nan=False)]], AfterValidator(sorted)] = []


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
    subject: str | None = None
    time: TimeColumns = []
    end: TimeColumns = []
    period: Period | None = None
    sensor: str | None = None
    label: str | None = None
    episode: str | None = None
    values: dict[str, Annotated[ColumnMapping, _short_for("property")]] = {}
    property: str | None = None
    value: str | None = None
    unit: str | None = None
    codes: dict[str, Annotated[CodeMapping, _short_for("property")]] = {}
    attributes: dict[str, Annotated[AttributeMapping, _short_for("attribute")]] = {}
    derived: dict[str, Literal["activity-level"]] = {}
    missing: list[str] = []
    optional: list[str] = []
    ignore: list[str] = []
    records: bool = False
    verbatim: bool = False
    date_order: Literal["dmy", "mdy"] | None = None
    decimal: Literal[".", ","] | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if bool(self.property) != bool(self.value) or (self.values and (self.property or self.codes or self.unit)):
            raise ValueError("give either [values] for a wide table, or both property and value for a long one")
        if not self.observes and not (self.subject and self.attributes):
            raise ValueError("give [values], or property and value, or subject and [attributes]")
        if self.attributes and not self.subject:
            raise ValueError("[attributes] needs subject, the column that says whose they are")
        if self.observes and not self.time and not (self.period == "day" if not self.end else self.period):
            raise ValueError('give time, the column of times, or period = "day" for daily records with no dates')
        return self

    @builtins.property
    def observes(self) -> bool:
        return bool(self.values or self.value)

    @builtins.property
    def columns(self) -> list[str]:
        """The columns that it reads."""
        single = [getattr(self, role) for role in (*TEXT_ROLES, "property", "value", "unit")]
        return [*filter(None, single), *self.time, *self.end, *self.values, *self.attributes]

    def missing_columns(self, table: InputTable) -> list[str]:
        return [name for name in self.columns if name not in table and name not in self.optional]

    def unknown(self, table: InputTable) -> list[str]:
        """The table's columns that it does not mention."""
        known = {name_key(name) for name in (*self.columns, *self.ignore, *self.derived, "")}
        return [name for name in table.header if name_key(name) not in known]

    def fits(self, table: InputTable) -> bool:
        if any(name not in table for name in self.time) or self.missing_columns(table):
            return False
        # Any column that is not accounted for might be the one that tells people apart.
        if self.subject and self.subject not in table and not self.records and self.unknown(table):
            return False
        return not self.values or any(name in table for name in self.values)

    def within(self, table: InputTable) -> "TableMapping":
        """Without the optional columns that the table lacks, and with the others spelt as the table spells them."""

        def spelt(name: str | None) -> str | None:
            return table.header[table.position(name)] if name and name in table else None

        changes: dict[str, Any] = {"optional": [], "ignore": []}
        for role in (*TEXT_ROLES, "property", "value", "unit"):
            changes[role] = spelt(getattr(self, role))
        for role in ("time", "end"):
            changes[role] = [spelt(name) for name in getattr(self, role) if name in table]
        for role in ("values", "attributes", "derived"):
            changes[role] = {spelt(name): each for name, each in getattr(self, role).items() if name in table}
        return self.model_copy(update=changes)


class MappingFile(_Strict):
    table: list[TableMapping] = []
    properties: dict[Name, PropertyDeclaration] = {}

    @builtins.property
    def declared(self) -> list[Property]:
        return [Property(name=name, **each.model_dump()) for name, each in self.properties.items()]


def load_mapping(path: Any) -> MappingFile:
    """The user's mapping file. One table may be described at its top level, and any number under `[[table]]`."""
    if path is None:
        return MappingFile()
    with Source(path).text() as stream:
        text = stream.read(MAX_MAPPING_CHARACTERS + 1)
    if len(text) > MAX_MAPPING_CHARACTERS:
        raise InputError(f"{path}: larger than the limit of 1 MiB for a mapping; check that this is the mapping file")
    return _parsed(text, path)


@lru_cache(maxsize=1)
def _parsed(text: str, path: Path) -> MappingFile:
    try:
        top = tomllib.loads(text)
        file = MappingFile.model_validate({name: top.pop(name) for name in ("table", "properties") if name in top})
        return file.model_copy(update={"table": [TableMapping.model_validate(top), *file.table]}) if top else file
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML ({error}); fix the mapping") from error
    except ValidationError as error:
        faults = [
            ".".join(str(step + 1 if isinstance(step, int) else step) for step in each["loc"])
            + ": "
            + ("unknown key" if each["type"] == "extra_forbidden" else each["msg"].removeprefix("Value error, "))
            for each in error.errors()[:5]
        ]
        raise InputError(f"{path}: {'; '.join(each.removeprefix(': ') for each in faults)}; fix the mapping") from error
