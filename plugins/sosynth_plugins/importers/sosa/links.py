"""The many ways in which SOSA lets a file say what an observation is of, when it was made, and what it found."""

import numpy as np
import pandas as pd

from sosynth.plugin import DAY, parse_iso
from sosynth_plugins.importers.sosa.names import last_segment
from sosynth_plugins.importers.sosa.properties import unit_code
from sosynth_plugins.importers.sosa.triple_index import NONE, SEVERAL, Nodes, TripleIndex, coalesce, replaced

MAX_NESTING = 16
"""How many collections up an observation may find what it does not state itself."""
_MEMBER = ("sosa:hasMember", "^sosa:isMemberOf")
_SENSOR = ("sosa:madeBySensor", "^sosa:madeObservation")
_VALUE = ("qudt:numericValue", "qudt:value", "om:hasNumericalValue", "schema:value", "saref:hasValue", "rdf:value")
_UNIT = ("qudt:hasUnit", "qudt:unit", "om:hasUnit", "saref:isMeasuredIn", "schema:unitText", "schema:unitCode")
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_NUMERIC_TYPE = r"#(?:double|float|decimal|\w*[iI]nt(?:eger)?|long|short)>$"


def observations_in(graph: TripleIndex) -> Nodes:
    """In the file's order. The class may be left out, or be a subclass that only its owner knows."""
    implied = [graph.pairs("sosa:observedProperty", *_SENSOR)[0], graph.pairs(*_MEMBER)[1]]
    others = graph.of_class("sosa:ObservationCollection", "sosa:Actuation", "sosa:Sampling", "sosa:Sample")
    found = np.concatenate([graph.of_class("sosa:Observation"), *implied])
    return np.setdiff1d(found, np.concatenate([others, graph.pairs(*_MEMBER)[0]]))


def links_of(graph: TripleIndex, nodes: Nodes) -> pd.DataFrame:
    """For each observation, the node for each of its parts."""
    parent = graph.pairs(*_MEMBER)

    def inherited(linked: Nodes) -> Nodes:
        """A collection that lists several only sums up its members, and tells nothing of any one."""
        for _ in range(MAX_NESTING):
            above, below = parent[:, (linked[parent[0]] >= 0) & (linked[parent[1]] == NONE)]
            if not len(below):
                break
            linked[below] = linked[above]
            linked[below[linked[below] != linked[above]]] = SEVERAL
        return linked[nodes]

    sensor = inherited(graph.link(*_SENSOR))
    observed = coalesce(
        inherited(graph.link("sosa:observedProperty")), graph.unique_link("sosa:observes", "^sosa:isObservedBy")[sensor]
    )
    feature = coalesce(
        inherited(graph.link("sosa:hasFeatureOfInterest", "^sosa:isFeatureOfInterestOf")),
        inherited(graph.link("sosa:hasUltimateFeatureOfInterest")),
        graph.unique_link("sosa:isPropertyOf", "^sosa:hasProperty")[observed],
    )
    literal = graph.with_prefix('"')
    phenomenon = graph.link("sosa:phenomenonTime")
    when = inherited(coalesce(phenomenon, graph.link("sosa:resultTime")))
    stamp = coalesce(literal, *(graph.link(f"time:inXSD{each}") for each in ("DateTimeStamp", "DateTime", "Date")))
    beginning, end = graph.link("time:hasBeginning")[when], graph.link("time:hasEnd")[when]

    simple, result = graph.link("sosa:hasSimpleResult")[nodes], graph.link("sosa:hasResult", "^sosa:isResultOf")[nodes]
    quantity = coalesce(graph.link("qudt:quantityValue", "om:hasValue")[result], result)
    unit_of = coalesce(*map(graph.link, _UNIT))
    unit = coalesce(unit_of[quantity], unit_of[nodes], np.maximum(unit_of[observed], NONE))
    # A result that is only a name, with no unit, is one of a set of states.
    named = np.where(unit == NONE, graph.with_prefix("<")[result], NONE)
    named[np.isin(result, graph.of_class("qudt:QuantityValue", "qudt:Quantity", "om:Measure", "sosa:Result"))] = NONE
    return pd.DataFrame(
        {
            "feature of interest": feature,
            "property": observed,
            "sensor": sensor,
            "time": coalesce(stamp[beginning], stamp[when]),
            "end": stamp[end],
            "result": coalesce(simple, *(graph.link(name)[quantity] for name in _VALUE), literal[quantity], named),
            "unit": coalesce(graph.unique_link("qudt:ucumCode")[unit], unit),
            "open": (stamp[beginning] == NONE) != (stamp[end] == NONE),
            "of phenomenon": np.isin(when, phenomenon),
        }
    )


def times_of(graph: TripleIndex, links: pd.DataFrame) -> pd.DataFrame:
    """The frame's four columns of time. A phenomenon with only a date lasted that day."""
    columns = {}
    for name, offset in (("time", "offset"), ("end", "end_offset")):
        codes, nodes = pd.factorize(links[name].to_numpy())
        text = graph.texts(nodes).str.strip()
        date_only = r"^(\d{4}-\d\d-\d\d)(Z|[-+]\d\d:\d\d)?$"
        dated, next_day = text.str.match(date_only), text.str.contains("T24:00:00", regex=False)
        text = text.str.replace(date_only, r"\1T00:00\2", regex=True).str.replace("T24:00:00", "T00:00:00")
        # The W3C's own example has a fourth field of zeros.
        clock, minutes = parse_iso(text.str.replace(r"(T\d\d:\d\d:\d\d):00", r"\1", regex=True))
        columns[name], columns[offset] = clock.mask(next_day, clock + DAY).to_numpy()[codes], minutes.to_numpy()[codes]
        if name == "time":
            whole_day = dated.to_numpy()[codes] & links["of phenomenon"] & (links["end"] == NONE)
    times = pd.DataFrame(columns, index=links.index)
    return times.assign(end=times["end"].mask(whole_day, times["time"] + DAY))


def results_of(graph: TripleIndex, links: pd.DataFrame) -> pd.DataFrame:
    """Each `value` as text, its `unit`, and whether it is a `number`."""
    codes, nodes = pd.factorize(links["result"].to_numpy())
    terms, value = graph.terms(nodes), graph.texts(nodes)
    named = terms.str.startswith("<")
    value = replaced(value, named, map(last_segment, value[named]))
    # The custom datatypes for quantities hold the unit in the text, as in "1021.45 hPa"^^cdt:ucum.
    custom = terms.str.contains(r'"\^\^<https?://w3id\.org/(?:lindt|cdt)/[^"]*$')
    unit = value.where(custom, "").str.replace(rf"^\s*{_NUMBER}\s*", "", regex=True)
    unit = unit.mask(custom & terms.str.endswith("pH>"), "[pH]")
    value = value.mask(custom, value.str.replace(rf"^\s*({_NUMBER}).*", r"\1", regex=True))
    number = custom | terms.str.contains(_NUMERIC_TYPE) | (value.str.strip().str.fullmatch(_NUMBER) & ~named)
    results = pd.DataFrame({"value": value, "unit": unit, "number": number}).take(codes).set_axis(links.index)

    codes, nodes = pd.factorize(links["unit"].to_numpy())
    stated = graph.texts(nodes).mask(graph.terms(nodes).str.startswith("_:"), "{unnamed}")
    is_iri = graph.terms(nodes).str.match("<[^<]")
    stated = replaced(stated, is_iri, map(unit_code, stated[is_iri]))
    return results.assign(unit=results["unit"].mask(results["unit"] == "", stated.array.take(codes)).str.slice(0, 60))
