"""Data goes to standard output, and progress and remarks to standard error."""

import json
import re
import sys
import time
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, Self

from sosynth.progress import Item, Progress

if TYPE_CHECKING:
    import pandas as pd


def printable(text: str) -> str:
    """Text from a user's file must not steer the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "?", text)


def say(text: str) -> None:
    print(printable(text), file=sys.stderr)


def show(text: str) -> None:
    print(printable(text))


def counted(dataset: dict[str, Any]) -> str:
    """A data set's size in words."""
    return " of ".join(
        f"{dataset[noun]:,} {noun[:-1] if dataset[noun] == 1 else noun}" for noun in ("observations", "subjects")
    )


def spending(account: dict[str, Any]) -> str:
    """A ledger's totals in words."""
    budget = "no budget is set" if account["budget"] is None else f"the budget is epsilon {account['budget']:g}"
    releases = f"{account['releases']} private release{'s' * (account['releases'] != 1)}"
    return f"spent epsilon {account['epsilon']:g} and delta {account['delta']:g} on {releases}; {budget}"


def show_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def show_table(rows: "pd.DataFrame | list[dict[str, Any]]", format: str = "table") -> None:
    if (
        isinstance(rows, list)
        and format == "table"
        and not any(type(cell) is float for row in rows for cell in row.values())
    ):
        _show_plain(rows)
        return
    import pandas as pd

    from sosynth.io.csv_writer import cell_text, csv_text

    table = pd.DataFrame(rows)
    if format == "csv":
        sys.stdout.writelines(csv_text(table))
    elif format == "json":
        table = table.replace([float("inf"), -float("inf")], None)
        show_json(table.astype(object).where(table.notna() & (table != ""), None).to_dict("records"))
    else:
        columns = []
        for name, values in table.items():
            if values.dtype.kind == "f":
                values = values.map(lambda each: float(f"{each:.6g}") if each % 1 else each)
            columns.append(([str(name), *cell_text(values)], values.dtype.kind in "fiu"))
        _show_aligned(columns)


def _show_plain(rows: list[dict[str, Any]]) -> None:
    """Texts and whole numbers need no pandas, which takes longer to load than `list` takes to run."""
    columns = []
    for name in dict.fromkeys(name for row in rows for name in row):
        cells = [row.get(name) for row in rows]
        texts = ["" if cell is None else str(cell).lower() if isinstance(cell, bool) else str(cell) for cell in cells]
        columns.append(([name, *texts], any(type(cell) is int for cell in cells)))
    _show_aligned(columns)


def _show_aligned(columns: list[tuple[list[str], bool]]) -> None:
    """Each column is its cells, and whether they are numbers."""
    padded = []
    for cells, is_number in columns:
        one_line = [" ".join(each.split()) for each in cells]
        width = max(map(len, one_line))
        padded.append([each.rjust(width) if is_number else each.ljust(width) for each in one_line])
    show("\n".join("  ".join(line).rstrip() for line in zip(*padded, strict=True)))


class Bars(Progress):
    """Bars on a terminal, and a line for each step elsewhere."""

    def __init__(self) -> None:
        self._bars: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        if self._bars:
            self._bars.stop()

    def track(self, items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
        if not sys.stderr.isatty():
            yield from _logged(items, description, total)
            return
        self._bars = bars = self._bars or _new_bars()
        bars.start()
        task = bars.add_task(description, total=total if total != 1 else None)
        try:
            for item in items:
                yield item
                bars.advance(task)
        finally:
            bars.remove_task(task)
            if not bars.tasks:
                bars.stop()

    def note(self, text: str) -> None:
        say(text)


def _logged(items: Iterable[Item], description: str, total: int | None) -> Iterator[Item]:
    say(f"{description}...")
    last = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if time.monotonic() - last > 10 and total and done < total:
            say(f"{description}: {done:,} of {total:,}")
            last = time.monotonic()


def _new_bars() -> Any:
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
    )
    return progress.Progress(
        *columns, progress.TimeElapsedColumn(), console=Console(stderr=True), transient=True, redirect_stdout=False
    )
