"""Takes parsed input through the gate."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Unpack

import pandas as pd

from sosynth.catalog.resource import mint
from sosynth.errors import InputError
from sosynth.ingest.reader import ParsedInput, Paths, ReadOptions, read_partitions
from sosynth.ingest.summary import ImportSummary, explain_warnings, shortened
from sosynth.mapping.iris import PartIris
from sosynth.mapping.tables import SubjectRows
from sosynth.plugin import Problem
from sosynth.repository.backend import Backend
from sosynth.repository.gate import Flags
from sosynth.repository.staging import StagedPart

_FEW_PROBLEMS, _STRAY_SHARE = 10, 0.05
"""Beyond both, unreadable values are a kind of row and not slips, and skipping them would distort the data."""


class ImportTally:
    """What an import stores and leaves out, summed over its partitions. It keeps no rows but the flagged ones."""

    def __init__(self, parsed: ParsedInput) -> None:
        self.parsed = replace(parsed, frame=parsed.frame[:0].copy(), locations=parsed.locations[:0].copy())
        self.stored = 0
        self._subjects: set[str] = set()
        self._flagged: list[tuple[pd.DataFrame, pd.DataFrame, pd.Series]] = []

    def add(self, partition: ParsedInput, warnings: pd.Series) -> None:
        self.stored += len(partition.frame)
        self._subjects.update(partition.frame["subject"].unique())
        self._flagged.append((partition.frame.loc[warnings.index], partition.locations.loc[warnings.index], warnings))

    def summary(self, name: str, origin: str) -> ImportSummary:
        parsed = self.parsed
        frame, locations, warnings = (pd.concat(each, ignore_index=True) for each in zip(*self._flagged, strict=True))
        return ImportSummary(
            name=name,
            origin=origin,
            read=self.stored + parsed.read,
            stored=self.stored,
            subjects=len(self._subjects),
            skipped=dict(parsed.skipped) | ({"unreadable": len(parsed.problems)} if parsed.problems else {}),
            invalid=[str(each) for each in parsed.problems],
            implausible=len(warnings),
            warnings=explain_warnings(replace(parsed, frame=frame, locations=locations), warnings),
            ignored=parsed.ignored,
            notes=parsed.notes,
            assumed=parsed.assumptions,
            inferred_mapping=parsed.inferred_mapping,
        )


@dataclass(frozen=True)
class Checked:
    """Input that has passed the gate, and is ready to be stored."""

    tally: ImportTally
    part: StagedPart

    @property
    def parsed(self) -> ParsedInput:
        """With no rows."""
        return self.tally.parsed


def read_and_check(
    backend: Backend,
    paths: Paths,
    skip_invalid: bool,
    keep_unknown: bool = False,
    per_person: bool = False,
    **options: Unpack[ReadOptions],
) -> Checked:
    """Does not hold the workspace, and does not create it."""
    catalog = backend.catalog()
    partitions = read_partitions(
        paths,
        vocabulary=catalog.vocabulary(),
        inferred=catalog.imported_properties(),
        progress=backend.progress,
        executor=backend.executor,
        keep_unknown=keep_unknown,
        per_person=per_person,
        **options,
    )
    parsed: ParsedInput | None = next(partitions)
    assert parsed
    iris = PartIris.standalone(f"{mint(backend.folder.base_iri, 'dataset')}/1")
    tally, part = ImportTally(parsed), StagedPart(iris, parsed.vocabulary, backend.executor)
    refuse_problems(parsed, skip_invalid)
    for _ in backend.progress.track([None], "Checking", 1):
        while parsed:
            tally.add(parsed, passed(parsed, partial(_stage, part, parsed), skip_invalid))
            parsed = None  # Or two partitions would be in memory at once.
            parsed = next(partitions, None)
    if not tally.stored:
        raise _nothing_to_store(tally.parsed)
    return Checked(tally, part)


def _stage(part: StagedPart, parsed: ParsedInput) -> Flags:
    attributes = parsed.attributes[parsed.attributes.index.isin(parsed.frame["subject"].unique())]
    return part.add(SubjectRows(with_records(parsed), attributes, parsed.nominal))


def with_records(parsed: ParsedInput) -> pd.DataFrame:
    """The frame, with the record and the version that each row has in its source."""
    return parsed.frame.assign(record=parsed.locations["record"], version=parsed.locations["version"])


def passed(parsed: ParsedInput, gate: Callable[[], Flags], skip_invalid: bool) -> pd.Series:
    """The gate's warnings, once it finds no violation. Rows with one are refused, or taken out of `parsed`."""
    while len((flags := gate()).violations):
        parsed.problems += [Problem(parsed.location(row), message) for row, message in flags.violations.items()]
        refuse_problems(parsed, skip_invalid)
        parsed.keep(~parsed.frame.index.isin(flags.violations.index))
    return flags.warnings


def refuse_problems(parsed: ParsedInput, skip_invalid: bool) -> None:
    count = len(parsed.problems)
    if not count or skip_invalid:
        return
    remedy = next((each.remedy for each in parsed.problems if each.remedy), None)
    share = count / (count + len(parsed.frame))
    if not remedy and count >= _FEW_PROBLEMS and share > _STRAY_SHARE:
        remedy = f"that is {share:.0%} of them, and too many to leave out. Fix them, or say what they mean in a mapping"
    if count == 1:
        raise InputError(f"{parsed.problems[0]}; {remedy or 'fix it or pass --skip-invalid'}")
    lines = shortened([str(each) for each in parsed.problems])
    last = f"{count:,} values cannot be read; {remedy or 'fix them or pass --skip-invalid'}"
    raise InputError("\n".join([*lines, last]))


def _nothing_to_store(parsed: ParsedInput) -> InputError:
    reasons = [f"skipped {count:,}: {reason}" for reason, count in parsed.skipped.most_common()]
    details = shortened([*reasons, *map(str, parsed.problems), *parsed.notes]) + parsed.assumptions
    location = next(iter(parsed.sources)).name + (" and the other files" if len(parsed.sources) > 1 else "")
    remedy = "import it with the files that hold them, or `sosynth declare` the properties that are not known"
    return InputError("\n  ".join([f"{location}: no observations to store; {remedy}", *details]))
