"""What the importers of devices' own tables share."""

import re
from collections.abc import Sequence

from sosynth.plugin import Property
from sosynth_plugins.formats.tables.column_names import PERSON_NAME, subject_rank
from sosynth_plugins.formats.tables.mapping import TableMapping
from sosynth_plugins.formats.tables.table import InputTable

EVENT_MARKER = Property("event-marker", "1", "event marker pressed", minimum=0, maximum=1, whole=True)


def with_added_subject(mapping: TableMapping, table: InputTable) -> TableMapping:
    """People join their participants' files and add a column of IDs, without which all would count as one."""
    added = [name for name in mapping.unknown_columns(table) if subject_rank(name) >= PERSON_NAME]
    return mapping.model_copy(update={"subject": max(added, key=subject_rank)}) if added else mapping


def first_match(pattern: str, texts: Sequence[str]) -> re.Match[str] | None:
    return next(filter(None, (re.fullmatch(pattern, text.strip(), re.IGNORECASE) for text in texts)), None)
