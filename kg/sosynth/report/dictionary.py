"""The data dictionary of a synthetic data set."""

from collections import Counter
from collections.abc import Iterable

import pandas as pd

from sosynth.observations.frame import SERIES
from sosynth.observations.vocabulary import Vocabulary
from sosynth.report.names import described

_FIELDS = ["kind", "name", "period", "label", "definition", "unit", "loinc", "count"]
_COLUMNS = {
    "subject": "The synthetic person or home.",
    "property": "What was observed: the name of one of the series below.",
    "time": "The instant, or the start of the period, in ISO 8601 on the subject's local clock.",
    "end": "The end of the period, in ISO 8601. Empty for an instant.",
    "value": "A number in the row's unit, or a state such as ON.",
    "unit": "The value's unit, as a UCUM code. Empty for a state.",
    "sensor": "Which sensor made the observation, where that is known.",
    "label": "The activity under way, or the gait phase.",
    "episode": "The visit, session or trial that the observation belongs to.",
}


def data_dictionary(frames: Iterable[pd.DataFrame], vocabulary: Vocabulary, attributes: pd.DataFrame) -> pd.DataFrame:
    """A row for each column of the tidy file, each series and each attribute. `count` is how many values it has."""
    filled, sizes = Counter[str](), Counter[tuple[str, str]]()
    for frame in frames:
        counts = {name: (frame[name] != "").sum() for name in ("sensor", "label", "episode")}
        counts |= {"end": frame["end"].count(), "unit": frame["value"].count()}
        filled.update(dict.fromkeys(_COLUMNS, len(frame)) | counts)
        sizes.update(frame.groupby(SERIES).size().to_dict())
    rows = [("column", name, "", name, definition, "", "", filled[name]) for name, definition in _COLUMNS.items()]
    for (name, period), count in sorted(sizes.items()):
        about = described(name, vocabulary)
        code = (about.daily_loinc if period == "day" else None) or about.loinc or ""
        rows.append(("series", name, period, about.label or name, about.definition, about.unit or "", code, count))
    for name, values in attributes.items():
        known = (values.notna() & (values != "")).sum()
        rows.append(("attribute", name, "", name, "A fact about a subject, as text. Empty is unknown.", "", "", known))
    return pd.DataFrame(rows, columns=_FIELDS).astype({"count": int})
