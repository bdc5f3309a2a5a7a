"""Takes parsed input through the gate."""

from dataclasses import dataclass, field, replace
from typing import Unpack

import pandas as pd

from sosynth.catalog.resource import mint
from sosynth.errors import InputError
from sosynth.executor import Executor
from sosynth.ingest.reader import ParsedInput, Paths, ReadOptions, read_files
from sosynth.ingest.summary import ImportSummary, explain_warnings, shortened
from sosynth.mapping.iris import Iris
from sosynth.mapping.part import PartData
from sosynth.plugin import Problem
from sosynth.repository.backend import Backend
from sosynth.repository.write import gate


@dataclass(frozen=True)
class Checked:
    """Parsed input that has passed the gate."""

    parsed: ParsedInput
    content: PartData
    warnings: pd.Series = field(repr=False)


def read_and_check(backend: Backend, paths: Paths, skip_invalid: bool, **options: Unpack[ReadOptions]) -> Checked:
    """Does not hold the workspace, and does not create it."""
    parsed = read_files(
        paths,
        vocabulary=backend.catalog().vocabulary(),
        progress=backend.progress,
        executor=backend.executor,
        **options,
    )
    first = f"{mint(backend.folder.base_iri, 'dataset')}/1"
    refuse_problems(parsed, skip_invalid)
    if parsed.frame.empty:
        raise _nothing_to_store(parsed)
    checked = check_parsed(
        parsed,
        PartData(parsed.frame, Iris(first, first), parsed.attributes, parsed.nominal),
        skip_invalid,
        backend.executor,
    )
    if parsed.frame.empty:
        raise _nothing_to_store(parsed)
    return checked


def check_parsed(parsed: ParsedInput, content: PartData, skip_invalid: bool, executor: Executor) -> Checked:
    flags = gate(content, parsed.vocabulary, executor)
    if flags.violations.empty:
        return Checked(parsed, content, flags.warnings)
    parsed.problems += [Problem(parsed.location(row), message) for row, message in flags.violations.items()]
    refuse_problems(parsed, skip_invalid)
    parsed.keep(~parsed.frame.index.isin(flags.violations.index))
    known = pd.concat([parsed.frame["subject"], content.earlier["subject"]]).unique()
    attributes = content.attributes[content.attributes.index.isin(known)]
    return check_parsed(parsed, replace(content, frame=parsed.frame, attributes=attributes), skip_invalid, executor)


def refuse_problems(parsed: ParsedInput, skip_invalid: bool) -> None:
    count = len(parsed.problems)
    if count == 1 and not skip_invalid:
        raise InputError(f"{parsed.problems[0]}; fix it or pass --skip-invalid")
    if count and not skip_invalid:
        lines = shortened([str(each) for each in parsed.problems])
        raise InputError("\n".join([*lines, f"{count:,} values cannot be read; fix them or pass --skip-invalid"]))


def _nothing_to_store(parsed: ParsedInput) -> InputError:
    reasons = [f"skipped {count:,}: {reason}" for reason, count in parsed.skipped.most_common()]
    details = shortened([*reasons, *map(str, parsed.problems), *parsed.notes])
    location = next(iter(parsed.sources)).name + (" and the other files" if len(parsed.sources) > 1 else "")
    remedy = "import it with the files that hold them, or `sosynth declare` the properties that are not known"
    return InputError("\n  ".join([f"{location}: no observations to store; {remedy}", *details]))


def summarise(checked: Checked, name: str, origin: str) -> ImportSummary:
    parsed = checked.parsed
    return ImportSummary(
        name=name,
        origin=origin,
        read=parsed.read,
        stored=len(parsed.frame),
        subjects=parsed.frame["subject"].nunique(),
        skipped=dict(parsed.skipped) | ({"unreadable": len(parsed.problems)} if parsed.problems else {}),
        invalid=[str(each) for each in parsed.problems],
        implausible=len(checked.warnings),
        warnings=explain_warnings(parsed, checked.warnings),
        ignored=parsed.ignored,
        notes=parsed.notes,
    )
