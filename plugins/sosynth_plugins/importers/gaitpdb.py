"""Reads PhysioNet's Gait in Parkinson's Disease database."""

import re
from collections.abc import Iterator, Sequence

import pandas as pd

from sosynth.plugin import DAY, NOMINAL_START, TEXT, Batch, Importer, ImportSettings, Source
from sosynth_plugins.formats.health_records import age_band
from sosynth_plugins.formats.insoles.recording import FootColumns, InsoleRecording
from sosynth_plugins.formats.insoles.samples import separator_of
from sosynth_plugins.formats.lines import head_lines, line_blocks
from sosynth_plugins.formats.tables import RowBatch, find_table

_WIDTH = 19
_FEET = (
    FootColumns({f"L{n}": n for n in range(1, 9)}, total=17),
    FootColumns({f"R{n}": 8 + n for n in range(1, 9)}, total=18),
)
_DEMOGRAPHICS = ("Study", "Group", "Subjnum", "Gender", "Age")
_NAME = re.compile(r"(Ga|Ju|Si)(Co|Pt)(\d+)_(\d{1,3})", re.I)


class Gaitpdb(Importer):
    """Walks on insoles with eight force sensors a foot, as in PhysioNet's gaitpdb, and its demographics table."""

    def recognises(self, source: Source, settings: ImportSettings) -> bool:
        lines = head_lines(source, settings)[:5]
        return 2 * sum(map(_is_sample, lines)) > len(lines) or bool(find_table(source, settings, _DEMOGRAPHICS))

    def read(self, sources: Sequence[Source], settings: ImportSettings) -> Iterator[Batch]:
        others = 0
        for source in sources:
            if table := find_table(source, settings, _DEMOGRAPHICS):
                yield from (
                    Batch(source, attributes=_attributes(rows), problems=rows.problems) for rows in table.batches()
                )
                continue
            stem = source.path.name.removesuffix(".gz").rsplit(".", 1)[0]
            if named := _NAME.fullmatch(stem):
                subject = named[1].title() + named[2].title() + named[3]
                constants, day = {"subject": subject, "episode": f"{subject}_{named[4]}"}, int(named[4]) - 1
            else:
                constants, day, others = {"episode": stem}, others, others + 1
            # A day for each walk keeps one person's walks from overlapping.
            recording = InsoleRecording(
                source, _FEET, "plantar-force", NOMINAL_START + day * DAY, constants, nominal_dates=True
            )
            separator = separator_of("".join(head_lines(source, settings)[:5]))
            yield from recording.batches(line_blocks(source, settings), separator, _WIDTH)


def _is_sample(line: str) -> bool:
    """Whether it is 19 numbers, of which the last two are the totals of each foot."""
    try:
        cells = [float(cell.replace(",", ".")) for cell in line.split(separator_of(line))]
    except ValueError:
        return False
    return len(cells) == _WIDTH and all(
        abs(sum(cells[index] for index in foot.sensors.values()) - cells[total]) <= 5 + 0.05 * abs(cells[total])
        for total, foot in enumerate(_FEET, start=17)
    )


def _attributes(rows: RowBatch) -> pd.DataFrame:
    # The published ID column has a typo, Juc010, so a subject's name is put together from its parts.
    group = rows["Group"].str.upper().replace({"1": "PD", "2": "CO"})
    age = pd.to_numeric(rows["Age"], errors="coerce")
    attributes = {
        "subject": rows["Study"].str.title()
        + group.map({"PD": "Pt", "CO": "Co"}).astype(TEXT)
        + rows["Subjnum"].str.zfill(2),
        "sex": rows["Gender"].str.lower().map({"1": "male", "2": "female", "male": "male", "female": "female"}),
        "age-band": age[age.between(0, 130)].map(age_band),
        "diagnosis": group.map({"PD": "parkinsons", "CO": "control"}),
    }
    return pd.DataFrame(attributes).melt("subject", var_name="attribute").dropna()
