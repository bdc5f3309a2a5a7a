"""Subjects with their attributes, sensors and episodes. A data set describes each once, whatever its parts."""

from collections.abc import Collection, Iterator

import pandas as pd
import pyarrow as pa

from sosynth.mapping.iris import Iris
from sosynth.observations.frame import UNKNOWN_PREFIX, foot_of, homes, people_of
from sosynth.rdf.namespaces import term
from sosynth.rdf.triples import STRING, Block, describe, strings

FEET = {"left": term("sos:LeftFoot"), "right": term("sos:RightFoot")}


def foot_terms(feet: pd.Series) -> pa.Array:
    return pa.array([FEET.get(foot) for foot in feet], STRING)


def subject_blocks(
    frame: pd.DataFrame, earlier: pd.DataFrame, attributes: pd.DataFrame, nominal: Collection[str], iris: Iris
) -> Iterator[Block]:
    """What the frame has and the data set's `earlier` rows have not."""

    def new(*columns: str) -> pd.DataFrame:
        rows, known = (each[list(columns)].drop_duplicates() for each in (frame, earlier))
        return rows[~pd.MultiIndex.from_frame(rows).isin(pd.MultiIndex.from_frame(known))]

    names = new("subject")["subject"]
    classes = pd.Series(term("sos:Person"), index=names.index)
    classes[names.isin(homes(frame))] = term("sos:Home")
    classes[people_of(names) == UNKNOWN_PREFIX] = term("sos:UnknownPerson")
    true = f'"true"^^{term("xsd:boolean")}'
    subjects = iris.subjects(names)
    yield from describe(subjects, {"a": "sosa:FeatureOfInterest", "sos:name": strings(names)})
    yield from describe(
        subjects,
        {
            "a": pa.array(classes.tolist(), STRING),
            "sos:hasNominalDates": pa.array([true if name in nominal else None for name in names], STRING),
        },
    )
    described = iris.subjects(attributes.index.to_series())
    yield from describe(described, {f"attr:{name}": strings(values) for name, values in attributes.items()})

    sensors = new("subject", "sensor")
    insoles = frame.loc[frame["property"].str.startswith("plantar-"), "sensor"].unique()
    yield from describe(
        iris.owned(sensors, "sensor"),
        {
            "a": "sosa:Sensor",
            "sos:name": strings(sensors["sensor"]),
            "sos:wornAt": foot_terms(foot_of(sensors["sensor"]).where(sensors["sensor"].isin(insoles), "")),
        },
    )
    episodes = new("subject", "episode").query("episode != ''")
    yield from describe(
        iris.owned(episodes, "episode"),
        {
            "a": "sos:Episode",
            "sos:name": strings(episodes["episode"]),
            "sos:ofSubject": iris.subjects(episodes["subject"]),
        },
    )
