"""Builds the mapping of one kind of table from the sample of its rows."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from sosynth.plugin import DAY, as_frame
from sosynth_plugins.formats.tables.column_names import PERSON_ID, is_identifier_name, subject_rank, words_of
from sosynth_plugins.formats.tables.inference.long_tables import (
    LongColumns,
    find_long,
    find_row_key,
    is_unit_name,
    is_value_name,
)
from sosynth_plugins.formats.tables.inference.profile import MOST, ColumnProfile
from sosynth_plugins.formats.tables.inference.properties import PropertyMatcher
from sosynth_plugins.formats.tables.inference.roles import (
    IDENTIFIER,
    RowKeys,
    attribute_keys,
    derivation,
    is_constant_within,
    visit_schedule,
    why_withheld,
)
from sosynth_plugins.formats.tables.inference.sample import RowSample
from sosynth_plugins.formats.tables.inference.subjects import (
    AmbiguousError,
    count_groups,
    find_subject,
    group_codes,
)
from sosynth_plugins.formats.tables.inference.time_columns import ONE_OFF_DATE, TimeChoice, find_time, is_counted_name
from sosynth_plugins.formats.tables.measure_names import unit_code
from sosynth_plugins.formats.tables.running_totals import counter_span
from sosynth_plugins.formats.tables.table import name_key
from sosynth_plugins.formats.tables.visits import repeated_measures, schedule

CONSTANT, EMPTY, ROW_DETAIL = "the same in every row", "empty", "details of single rows"
_REUSED_IDS = 1.25
"""With this many people for each ID, the IDs are reused, and it is not that a few people moved."""
_SHORTEST_NAME = 4
_SITE = re.compile(r"(site|cent(er|re)|clinic|cohort|study)(id|no|code|name)?")


class MappingDraft:
    """`keys` is the table's part of a mapping file, and the other fields say what was assumed."""

    def __init__(self, sample: RowSample, usual_mark: str, matcher: PropertyMatcher, is_alone: bool) -> None:
        """`is_alone` says that the import has no recordings, so this table is not just a list of their subjects."""
        self._sample, self._mark, self._matcher, self._is_alone = sample, usual_mark, matcher, is_alone
        self.keys: dict[str, Any] = defaultdict(dict)
        self.left_out: dict[str, list[str]] = defaultdict(list)
        """Columns, by reason."""
        self.time_description = ""
        self.measures: list[tuple[str, dict[str, Any]]] = []
        """Each as the table names it, with its keys."""
        self.moments = np.zeros(0, int)
        """A number for each subject and time in the sample."""

    def build(self) -> None:
        columns = self._profiles(self._sample)
        files = self._sample.files
        subject, rough = _find_keys(columns, files)
        subjects = subject.codes if subject else files
        if subject:
            self.keys["subject"] = subject.name
        free = [each for each in columns if each is not subject]
        if subject:
            free = self._without_namesakes(free, subject)
        if subject and (site := _site_of_reused_ids(free, subjects)):
            self.keys["subject_within"], subjects = site.name, group_codes(subjects, site.codes)
        one_row_each = subject is not None and count_groups(subjects) == len(subjects)
        has_no_keys = not subject and not rough and not files.any()
        if has_no_keys and self._is_alone and self._build_by_visit(free, RowKeys(np.arange(len(files)), files, None)):
            self.keys["row_subjects"] = True
            return
        if one_row_each and self._is_alone and self._build_by_visit(free, RowKeys(subjects, files, None)):
            return
        time = self._find_time(free, subjects, one_row_each, subject)
        if time and time.untimed:
            self.keys["unless"] = time.untimed
        rows = RowKeys(subjects, files, time.times if time else None)
        free = [each for each in free if not time or each.name not in time.columns]
        if time is None:
            self._build_people(free, rows)
        else:
            self._build_series(free, rows, time)

    def _without_namesakes(self, columns: list[ColumnProfile], subject: ColumnProfile) -> list[ColumnProfile]:
        """A column that is named after a subject would give its property their name."""
        names = {words_of(name) for name in subject.distinct if len(name) >= _SHORTEST_NAME and name[0].isalpha()}
        words = {word for name in names for word in name}
        kept = []
        for column in columns:
            own = set(words_of(column.name))
            if own & words and any(own >= set(name) for name in names):
                self._leave_out(column, IDENTIFIER)
            else:
                kept.append(column)
        return kept

    def _profiles(self, sample: RowSample) -> list[ColumnProfile]:
        return [ColumnProfile(name, cells, self._mark) for name, cells in sample.cells.items()]

    def _find_time(
        self, columns: list[ColumnProfile], subjects: np.ndarray, one_row_each: bool, subject: ColumnProfile | None
    ) -> TimeChoice | None:
        """`None` for a table of people."""
        time = find_time(columns, subjects, rows_repeat=len(subjects) > count_groups(subjects))
        if subject and one_row_each:
            if not time or not self._is_alone or ONE_OFF_DATE.search(name_key(time.columns[0])):
                return None
            if subject_rank(subject.name) < PERSON_ID and len(subjects) > 2:
                raise AmbiguousError(
                    f"whether each {subject.name} is another person, as each has one row: "
                    f'subject = "{subject.name}", or no subject if all rows are one person\'s'
                )
        if time:
            self.time_description = time.description
            return time
        if not subject or count_groups(self._sample.files, subjects) == len(subjects):
            raise AmbiguousError('which column holds the times: time = "COLUMN"')
        self.time_description = "none, so each subject's rows are taken for consecutive days"
        days = pd.Series(subjects).groupby(subjects).cumcount()
        return TimeChoice({"time_unit": "day"}, [], pd.Timestamp(0) + days * DAY, self.time_description)

    def _leave_out(self, column: ColumnProfile, reason: str) -> None:
        self.left_out[reason].append(column.name)
        self.keys.setdefault("ignore", []).append(column.name)

    def _screened(self, columns: Sequence[ColumnProfile], rows: RowKeys) -> list[ColumnProfile]:
        """Without the columns that follow from others, say nothing, or never travel."""
        kept = []
        for column in (each if is_counted_name(each.name) else each.cleaned() for each in columns):
            if column.kind == "empty":
                self._leave_out(column, EMPTY)
            elif kind := derivation(column, rows, self._sample.is_complete):
                self.keys["derived"][column.name] = kind
            elif "visits" not in self.keys and (visits := visit_schedule(column, rows)):
                self.keys["visits"], self.keys["derived"][column.name] = visits, "visit"
            elif reason := why_withheld(column, rows):
                self._leave_out(column, reason)
            elif len(column.levels) == 1 and column.kind == "text" and rows.people > 1:
                self._leave_out(column, CONSTANT)
            else:
                kept.append(column)
        return kept

    def _add_attribute(self, column: ColumnProfile, rows: RowKeys) -> bool:
        spec = attribute_keys(column, rows)
        if spec is None:
            return False
        taken = {each["attribute"] for each in self.keys["attributes"].values()}
        if spec["attribute"] in taken:
            spec["attribute"] += f"-{len(taken) + 1}"
        self.keys["attributes"][column.name] = spec
        return True

    def _build_people(self, columns: Sequence[ColumnProfile], rows: RowKeys) -> None:
        self.time_description = self.time_description or "none, so it is a table of people"
        for column in self._screened(columns, rows):
            if not self._add_attribute(column, rows):
                self._leave_out(column, ROW_DETAIL)

    def _build_by_visit(self, columns: list[ColumnProfile], rows: RowKeys) -> bool:
        """A row for each person, and a column for each measure at each visit."""
        by_name = {each.name: each for each in columns if each.kind != "date"}
        split = repeated_measures(list(by_name))
        if not split:
            return False
        visits = self.keys["visits"] = schedule(list(dict.fromkeys(label for _, label in split.values())))
        self.keys["period"] = "day"
        self.time_description = f"the visits {', '.join(visits)} in the columns' names, on nominal days"
        for stem in dict.fromkeys(stem for stem, _ in split.values()):
            names = [name for name in split if split[name][0] == stem]
            stacked = ColumnProfile(
                stem, pd.concat([by_name[name].cells for name in names], ignore_index=True), self._mark
            )
            subjects = np.tile(rows.subjects, len(names))
            reason = EMPTY if stacked.kind == "empty" else why_withheld(stacked, RowKeys(subjects, subjects, None))
            spec = {} if reason else self._measure(stacked, beside=list(by_name))
            for name in names:
                if reason:
                    self._leave_out(by_name[name], reason)
                else:
                    self.keys["values"][name] = spec | {"visit": split[name][1]}
        self._build_people([each for each in columns if each.name not in split], rows)
        return True

    def _build_series(self, columns: list[ColumnProfile], rows: RowKeys, time: TimeChoice) -> None:
        self.keys.update(time.keys)
        moments = self.moments = group_codes(rows.subjects, time.times.to_numpy())
        timed = time.times.notna().to_numpy()
        # Rows with no time are left out, and must not look like repeats.
        moments = np.where(timed, moments, moments.max() + 1 + np.arange(len(moments)))
        long = find_long(columns, rows.subjects, moments)
        roles = [long.measure, long.value, long.unit] if long else []
        others = [each for each in columns if each not in roles]
        for column in [each for each in others if long and is_value_name(each.name)]:
            # Hospital and trial databases give each value twice, as text and as a number or in two units.
            others.remove(column)
            if long and column.cells.equals(long.value.cells):
                self.keys["derived"][column.name] = "value"
            else:
                self._leave_out(column, ROW_DETAIL)
        units = {} if long else _unit_columns(others)
        others = [each for each in others if each not in units.values()]
        companions = [each for each in others if long and self._is_companion(each, long, rows)]
        others = self._screened([each for each in others if each not in companions], rows)
        has_series = count_groups(moments) > rows.people
        if rows.people > 1:
            # With one time for each person, every column is constant, and the numbers are what was measured.
            candidates = [each for each in others if has_series or long or each.kind == "text"]
            attributes = [each for each in candidates if self._add_attribute(each, rows)]
            others = [each for each in others if each not in attributes]
        key = long.measure if long else find_row_key(others, moments)
        if long:
            self._add_codes(long, companions, rows)
        names = [each.name for each in others]
        for column in others:
            if column is key:
                continue
            if key is None or is_constant_within(column, moments):
                self.keys["values"][column.name] = self._measure(column, units.get(column.name), names)
            elif long:
                self._leave_out(column, ROW_DETAIL)
            else:
                self.keys["values"][column.name] = [
                    self._measure(own) | {"where": {key.name: level}}
                    for level in key.distinct
                    if (own := column.select((key.cells == level).to_numpy(), f"{column.name} {level}")).kind != "empty"
                ]
        moment_count = count_groups(moments, key.codes if key else moments)
        if "subject" not in self.keys and moment_count < len(moments) / 2:
            raise AmbiguousError('who each row is about, since most times repeat: subject = "COLUMN"')
        is_repeated = moment_count < MOST * len(moments)
        self._set_period(rows, time, {each.name: each for each in (*columns, *others)}, is_repeated)

    def _is_companion(self, column: ColumnProfile, long: LongColumns, rows: RowKeys) -> bool:
        """Such as the label of a code, or its reference range."""
        is_fixed = column.level_count > 1 and is_constant_within(column, long.measure.codes)
        is_plain = column.kind != "date" and not is_identifier_name(column.name)
        return is_fixed and is_plain and not is_constant_within(column, rows.subjects)

    def _measure(
        self, column: ColumnProfile, unit: ColumnProfile | None = None, beside: Sequence[str] = ()
    ) -> dict[str, Any]:
        cells = [] if unit is None else list(unit.cells[unit.present & column.present].value_counts().index)
        codes = {cell: unit_code(cell) for cell in cells} if column.kind == "number" else {}
        if len(codes) > 1 and not all(codes.values()) and len(set(map(name_key, codes))) > 1:
            raise AmbiguousError(
                f'how {column.name} converts between {" and ".join(codes)}: units = {{ CELL = "UCUM" }}'
            )
        spec = self._matcher.describe(column, list(dict.fromkeys(filter(None, codes.values()))), beside)
        if unit is not None:
            self.keys["units"] |= {cell: codes.get(cell, "") for cell in unit.levels.to_pylist() if cell in cells}
            self.keys["units"] |= dict.fromkeys(filter(None, unit.absent_cells), "")
            spec |= {} if "property" in self.keys else {"unit_column": unit.name}
        self.measures.append((column.name, spec))
        return spec

    def _add_codes(self, long: LongColumns, companions: list[ColumnProfile], rows: RowKeys) -> None:
        self.keys |= {"property": long.measure.name, "value": long.value.name}
        self.keys |= {"unit": long.unit.name} if long.unit else {}
        for code in long.measure.distinct:
            own = (long.measure.cells == code).to_numpy()
            constants = {each.name: each.cells[own].max() for each in companions}
            label = next((text for text in constants.values() if text[:1].isalpha() and code.isdigit()), code)
            values = long.value.select(own, label).cleaned()
            keys = RowKeys(rows.subjects[own], rows.files[own], None)
            if reason := EMPTY if values.kind == "empty" else why_withheld(values, keys):
                self.left_out[reason].append(code)
                self.keys["unless"].setdefault(long.measure.name, []).append(code)
                continue
            unit = long.unit.select(own, long.unit.name) if long.unit else None
            spec = self.keys["codes"][code] = self._measure(values, unit, long.measure.distinct)
            spec["constants"] = constants

    def _set_period(self, rows: RowKeys, time: TimeChoice, columns: dict[str, ColumnProfile], repeats: bool) -> None:
        """Dates are days. Amounts on a regular grid cover its step, unless they only rise and so are a counter's."""
        times = time.times.dropna()
        if "end" in self.keys or times.empty:
            return
        if (times == times.dt.normalize()).all():
            self.keys |= {} if repeats else {"period": "day"}
            return
        frame = pd.DataFrame({"subject": rows.subjects, "time": time.times})
        for name, spec in self.measures:
            observed = self._matcher.vocabulary.get(spec["property"])
            if not observed or not observed.cumulative:
                continue
            if name in self.keys["values"]:
                own = frame.assign(value=columns[name].numbers)
            elif name in self.keys["codes"]:
                rows_of = columns[self.keys["property"]].cells == name
                own = frame[rows_of].assign(value=columns[self.keys["value"]].select(rows_of, name).numbers.to_numpy())
            else:
                continue
            if span := counter_span(own, ["subject"]):
                spec["running_total"] = span
            elif period := _regular_step(own.dropna()):
                is_shared = "property" not in self.keys and _regular_step(frame.dropna()) == period
                (self.keys if is_shared else spec)["period"] = period


def _find_keys(columns: Sequence[ColumnProfile], files: np.ndarray) -> tuple[ColumnProfile | None, TimeChoice | None]:
    """The column of subjects, and the likeliest times before those are known."""
    rough = find_time(columns, files, rows_repeat=False)
    free = [each for each in columns if not rough or each.name not in rough.columns]
    return find_subject(free, files, group_codes(rough.times.to_numpy()) if rough else None), rough


def _regular_step(rows: pd.DataFrame) -> str | None:
    """The period from one row to the next, if most rows have the same and none a shorter."""
    steps = rows.sort_values("time").groupby("subject")["time"].diff().dropna()
    steps = steps[steps > pd.Timedelta(0)]
    if steps.empty:
        return None
    step = steps.mode()[0]
    if (steps == step).mean() < 0.5 or (steps >= step).mean() < 0.99 or step > DAY or step % pd.Timedelta(seconds=1):
        return None
    start = pd.Timestamp(0) + step * pd.Series(range(4))
    return as_frame({"time": start, "end": start + step})["period"][0]


def _unit_columns(columns: Sequence[ColumnProfile]) -> dict[str, ColumnProfile]:
    """By the measure that each is named after, as `weight_unit` is. A lone `unit` belongs to the column before it."""
    found = {}
    numeric = {words_of(each.name): each.name for each in columns if each.kind == "number"}
    for position, column in enumerate(columns):
        if column.kind == "text" and is_unit_name(column.name):
            stem = words_of(column.name)[:-1]
            before = columns[position - 1] if position else column
            if stem in numeric:
                found[numeric[stem]] = column
            elif not stem and before.kind == "number" and all(map(unit_code, column.distinct)):
                found[before.name] = column
    return found


def _site_of_reused_ids(columns: Sequence[ColumnProfile], subjects: np.ndarray) -> ColumnProfile | None:
    """Where each site numbers its people from 1, one ID is several people: each site's rows then stand together."""
    for column in columns:
        if _SITE.fullmatch(name_key(column.name)) and column.present.all():
            people = group_codes(subjects, column.codes)
            stays = 1 + int((np.diff(column.codes) != 0).sum())
            if count_groups(people) >= _REUSED_IDS * count_groups(subjects) and stays == len(column.levels):
                return column
    return None
