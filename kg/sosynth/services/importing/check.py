"""Takes a reading through the gate."""

from dataclasses import dataclass, field, replace
from typing import Unpack

import pandas as pd

from sosynth.catalog.records import mint
from sosynth.errors import InputError
from sosynth.executor import Executor
from sosynth.ingest.reader import Paths, Reading, ReadOptions, read_files
from sosynth.ingest.summary import ImportSummary, explain_warnings, shortened
from sosynth.mapping.iris import Iris
from sosynth.mapping.part import Content
from sosynth.plugin import Problem
from sosynth.repository.backend import Backend
from sosynth.repository.write import gate


@dataclass(frozen=True)
class Checked:
    """A reading that has passed the gate."""

    reading: Reading
    content: Content
    warnings: pd.Series = field(repr=False)


def read_and_check(backend: Backend, paths: Paths, skip_invalid: bool, **options: Unpack[ReadOptions]) -> Checked:
    """Does not hold the workspace, and does not create it."""
    reading = read_files(
        paths,
        vocabulary=backend.catalog().vocabulary(),
        progress=backend.progress,
        executor=backend.executor,
        **options,
    )
    first = f"{mint(backend.folder.base_iri, 'dataset')}/1"
    refuse_problems(reading, skip_invalid)
    if reading.frame.empty:
        raise _nothing_to_store(reading)
    checked = check_reading(
        reading,
        Content(reading.frame, Iris(first, first), reading.attributes, reading.nominal),
        skip_invalid,
        backend.executor,
    )
    if reading.frame.empty:
        raise _nothing_to_store(reading)
    return checked


def check_reading(reading: Reading, content: Content, skip_invalid: bool, executor: Executor) -> Checked:
    flags = gate(content, reading.vocabulary, executor)
    if flags.violations.empty:
        return Checked(reading, content, flags.warnings)
    reading.problems += [Problem(reading.place(row), message) for row, message in flags.violations.items()]
    refuse_problems(reading, skip_invalid)
    reading.keep(~reading.frame.index.isin(flags.violations.index))
    known = pd.concat([reading.frame["subject"], content.earlier["subject"]]).unique()
    attributes = content.attributes[content.attributes.index.isin(known)]
    return check_reading(reading, replace(content, frame=reading.frame, attributes=attributes), skip_invalid, executor)


def refuse_problems(reading: Reading, skip_invalid: bool) -> None:
    count = len(reading.problems)
    if count == 1 and not skip_invalid:
        raise InputError(f"{reading.problems[0]}; fix it or pass --skip-invalid")
    if count and not skip_invalid:
        lines = shortened([str(each) for each in reading.problems])
        raise InputError("\n".join([*lines, f"{count:,} values cannot be read; fix them or pass --skip-invalid"]))


def _nothing_to_store(reading: Reading) -> InputError:
    reasons = [f"skipped {count:,}: {reason}" for reason, count in reading.skipped.most_common()]
    details = shortened([*reasons, *map(str, reading.problems), *reading.notes])
    location = next(iter(reading.sources)).name + (" and the other files" if len(reading.sources) > 1 else "")
    remedy = "import it with the files that hold them, or `sosynth declare` the properties that are not known"
    return InputError("\n  ".join([f"{location}: no observations to store; {remedy}", *details]))


def summarise(checked: Checked, name: str, origin: str) -> ImportSummary:
    reading = checked.reading
    return ImportSummary(
        name=name,
        origin=origin,
        read=reading.read,
        stored=len(reading.frame),
        subjects=reading.frame["subject"].nunique(),
        skipped=dict(reading.skipped) | ({"unreadable": len(reading.problems)} if reading.problems else {}),
        invalid=[str(each) for each in reading.problems],
        implausible=len(checked.warnings),
        warnings=explain_warnings(reading, checked.warnings),
        ignored=reading.ignored,
        notes=reading.notes,
    )
