"""The whole job for a DataFrame: the result is one too, and no file is written until it is saved."""

import html
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Unpack

import numpy as np
import pandas as pd

from sosynth.catalog.catalog import DATASET
from sosynth.evaluation import Evaluation
from sosynth.ingest.dataframes import flattened, index_levels, is_observation_frame
from sosynth.ingest.reader import Paths, ReadOptions
from sosynth.ingest.summary import ImportSummary
from sosynth.io.dtypes import typed_like
from sosynth.observations.frame import TEXT
from sosynth.plugin import Export, registry
from sosynth.repository.backend import Backend
from sosynth.services.drop import Undo
from sosynth.services.evaluating.command import record
from sosynth.services.export import check_private_formats, layouts_of, prepare_export
from sosynth.services.report import report
from sosynth.services.synthesizing.command import (
    SynthesisConfig,
    command_line,
    import_source,
    require_shareable,
    synthesize_dataset,
)
from sosynth.services.synthesizing.output_folder import check_folder, folder_report, write_folder

_FRAME_HEIGHT = "80vh"
_LARGEST_EXACT = 2**53
"""Of the integers that a double holds."""
_PRIVATE_DECIMALS = 4


@dataclass(frozen=True, repr=False)
class SyntheticTable:
    """What `sosynth.synthesize` made. A notebook shows it as the report."""

    data: pd.DataFrame
    """With the input's columns, order and types. Columns that cannot travel are empty."""
    evaluation: Evaluation
    imported: ImportSummary
    """With what was `assumed` of the columns, and the same as `inferred_mapping`, to edit."""
    _backend: Backend = field(compare=False)
    _formats: Sequence[str] | None
    _report: Callable[[], str] = field(compare=False)
    _write: Callable[[Path], tuple[list[Path], list[str]]] = field(compare=False)
    _is_private: bool = False

    def save(self, folder: str | PathLike[str]) -> list[Path]:
        """Write the folder that the command writes, and return its files."""
        out = Path(folder)
        check_folder(out, self._backend, [], self._formats)
        return self._write(out)[0]

    def __repr__(self) -> str:
        verdicts = ", ".join(f"{aspect} {verdict}" for aspect, verdict in self.evaluation.verdict.items())
        standing = "May be shared" if self.evaluation.decision.may_be_shared else "Do not share"
        if self._is_private:  # A notebook keeps this text, and the import's counts are outside the guarantee.
            return f"{standing}: {len(self.data):,} synthetic rows. {self.evaluation.decision.reason}"
        return f"{standing}: {len(self.data):,} synthetic rows; {verdicts}\n{self.imported}"

    def _repr_html_(self) -> str:
        """In a frame, so that the page's styles and the notebook's stay apart."""
        page = html.escape(self._report())
        style = f"width: 100%; height: {_FRAME_HEIGHT}; border: 0"
        return (
            f"<pre>{html.escape(repr(self))}</pre>"
            f'<iframe title="Report" sandbox style="{style}" srcdoc="{page}"></iframe>'
        )


def synthesize_table(
    backend: Backend,
    table: Paths,
    config: SynthesisConfig,
    formats: Sequence[str] | None,
    skip_invalid: bool,
    **options: Unpack[ReadOptions],
) -> SyntheticTable:
    if config.fit.epsilon is not None:
        return _private_table(backend, table, config, formats, **options)
    config.check()
    command = command_line(config, formats, skip_invalid, options)
    with Undo(backend) as undo:
        imported = import_source(backend, table, skip_invalid, undo, **options)
        assessment = synthesize_dataset(backend, imported.name, config, undo)
        # Drawing takes seconds, and a one-off job has no later use for the page.
        page = folder_report(assessment, command, config.is_for_own_use) if backend.is_persistent else None
        record(backend, assessment, page)
    require_shareable(assessment.evaluation, config, "own_use=True gives the data, which is not for sharing.")
    with backend.reading() as session:
        export = prepare_export(session, assessment.dataset, with_rows=False)
        data = _in_shape_of(table, export) if isinstance(table, pd.DataFrame) else _observations(export)
    own_use = config.is_for_own_use

    def write(out: Path) -> tuple[list[Path], list[str]]:
        return write_folder(backend, assessment, out, formats, folder_report(assessment, command, own_use), own_use)

    summary, shown = replace(imported, mapping_file=None), partial(report, assessment, command)
    return SyntheticTable(data, assessment.evaluation, summary, backend, formats, shown, write)


def _private_table(
    backend: Backend,
    table: Paths,
    config: SynthesisConfig,
    formats: Sequence[str] | None,
    **options: Unpack[ReadOptions],
) -> SyntheticTable:
    """The DataFrame's columns and their types are taken as public."""
    from sosynth.services.synthesizing.private_command import import_and_sample
    from sosynth.services.synthesizing.private_folder import private_evaluation, private_report, write_private_folder
    from sosynth.services.synthesizing.private_layout import private_layout

    check_private_formats(formats or ())
    imported, _, stored = import_and_sample(backend, table, config, **options)
    sample = stored.with_plain_names()
    layouts = layouts_of(backend.catalog().named(imported.name, DATASET))
    stated = next((each["stated"] for each in layouts if "stated" in each), None)
    if stated and isinstance(table, pd.DataFrame) and not is_observation_frame(table):
        layout = private_layout(stated, stored.release, flattened(table))
        # The type of a column of objects is its cells' own, and so is not public.
        typed = table.astype(dict.fromkeys(table.columns[table.dtypes == "object"], TEXT))
        data = _in_shape_of(typed, replace(stored.export(with_rows=True), layouts=[layout]), is_private=True)
        data = data.round(dict.fromkeys(data.select_dtypes("floating"), _PRIVATE_DECIMALS))
    else:
        columns = table.columns if isinstance(table, pd.DataFrame) and is_observation_frame(table) else None
        data = _observations(sample.export(with_rows=True), columns)
    write = partial(write_private_folder, sample, formats=formats, progress=backend.progress)
    evaluation, summary = private_evaluation(sample.release), replace(imported, mapping_file=None)
    return SyntheticTable(data, evaluation, summary, backend, formats, partial(private_report, sample), write, True)


def _observations(export: Export, columns: pd.Index | None = None) -> pd.DataFrame:
    return pd.concat((batch.observations.reindex(columns=columns) for batch in export.batches()), ignore_index=True)


def _in_shape_of(table: pd.DataFrame, export: Export, is_private: bool = False) -> pd.DataFrame:
    layout = next((each for each in export.layouts if "table" in each), None)
    if layout is None or is_observation_frame(table):
        return _observations(export, table.columns if layout else None)
    model, subject = flattened(table), layout["table"].get("subject")

    def compact(text: pd.DataFrame) -> pd.DataFrame:
        """Numbers and times take less memory than their text, and their type does not depend on other rows."""
        for position, (_, column) in enumerate(model.items()):
            if column.dtype.kind in "biufM" and text.columns[position] != subject:
                text.isetitem(position, typed_like(text.iloc[:, position], column))
        return text

    parts = registry.entry("exporter", "source").load()().tables(export)
    text = pd.concat([compact(each) for each in parts if list(each) == layout["columns"]], ignore_index=True)
    columns, names = {}, []
    for position, (name, column) in enumerate(model.items()):
        header, cells = text.columns[position], text.iloc[:, position]
        if header == subject and _holds_numbers(column):
            cells = pd.Series(pd.factorize(cells)[0] + 1).astype(TEXT) if is_private else _new_numbers(cells, column)
        columns[position] = cells if cells.dtype.kind in "biufM" else typed_like(cells, column)
        # The layout has another name for a column that is named after a subject.
        names.append(name if str(name).strip() == header else header)
    data = pd.DataFrame(columns, copy=False)
    data.columns = pd.Index(names)
    levels = index_levels(table)
    if not levels:
        return data
    return data.set_index(names[: len(levels)]).rename_axis([table.index.names[level] for level in levels])


def _holds_numbers(column: pd.Series) -> bool:
    values = column.cat.categories if isinstance(column.dtype, pd.CategoricalDtype) else column
    return pd.api.types.infer_dtype(values) in ("integer", "floating", "mixed-integer-float")


def _new_numbers(subjects: pd.Series, real: pd.Series) -> pd.Series:
    """Numbers that no real subject has, as far as the type allows, so that nobody takes a new person for a real one."""
    codes, distinct = pd.factorize(subjects)
    taken = real.dropna().astype(float)
    first = 10 ** len(str(int(taken.max()))) + 1 if taken.min() <= len(distinct) else 1
    largest = np.iinfo(str(real.dtype).lower()).max if real.dtype.kind in "iu" else _LARGEST_EXACT
    return pd.Series(codes + (first if first + len(distinct) <= min(largest, _LARGEST_EXACT) else 1)).astype(TEXT)
