"""The tables of subjects, attributes, sensors and episodes. A data set describes each once, whatever its parts."""

from collections.abc import Collection

import pandas as pd
import pyarrow as pa

from sosynth.mapping.columns import foot_iris, node_table, optional_texts, texts
from sosynth.mapping.rendering import distinct_rows
from sosynth.observations.frame import UNKNOWN_PREFIX, foot_of, homes, people_of
from sosynth.rdf.namespaces import iri
from sosynth.rdf.triples import distinct

_SOURCE = ["subject", "sensor", "episode", "property"]


def subject_tables(
    frame: pd.DataFrame,
    observations: pa.Table,
    earlier: pd.DataFrame,
    attributes: pd.DataFrame,
    nominal: Collection[str],
) -> dict[str, pa.Table]:
    """What the frame has and the data set's `earlier` rows have not. `observations` is the frame's table."""
    own = frame.iloc[distinct_rows([observations[name].combine_chunks() for name in _SOURCE])[1]]
    known = distinct(earlier[_SOURCE])[1] if len(earlier) else earlier

    def new(*columns: str) -> pd.DataFrame:
        rows = own[list(columns)].drop_duplicates()
        if known.empty:
            return rows
        return rows[~pd.MultiIndex.from_frame(rows).isin(pd.MultiIndex.from_frame(known[list(columns)]))]

    names = new("subject")["subject"]
    classes = pd.Series(iri("sos:Person"), index=names.index)
    classes[names.isin(homes(frame))] = iri("sos:Home")
    classes[people_of(names) == UNKNOWN_PREFIX] = iri("sos:UnknownPerson")
    is_nominal = [True if name in nominal else None for name in names]

    sensors = new("subject", "sensor")
    insoles = own.loc[own["property"].str.startswith("plantar-"), "sensor"]
    feet = foot_of(sensors["sensor"]).where(sensors["sensor"].isin(insoles), "")
    episodes = new("subject", "episode")
    return {
        "subjects": node_table("subjects", {"subject": names, "class": classes, "nominal": is_nominal}),
        "attributes": _attribute_table(attributes),
        "sensors": node_table(
            "sensors", {**sensors, "name": optional_texts(sensors["sensor"]), "foot": foot_iris(feet)}
        ),
        "episodes": node_table("episodes", dict(episodes[episodes["episode"] != ""].items())),
    }


def _attribute_table(attributes: pd.DataFrame) -> pa.Table:
    facts = [
        (subject, name, text)
        for name, column in attributes.items()
        for subject, text in column.dropna().items()
        if text
    ]
    rows = pd.DataFrame(facts, columns=["subject", "attribute", "text"])
    return node_table("attributes", {**rows, "attribute": texts(rows["attribute"], lambda name: iri(f"attr:{name}"))})
