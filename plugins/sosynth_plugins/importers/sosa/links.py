"""The many ways in which SOSA lets a file say what an observation is of, when it was made, and what it found."""

import numpy as np
import pandas as pd

from sosynth_plugins.importers.sosa.names import last_segment
from sosynth_plugins.importers.sosa.properties import unit_code
from sosynth_plugins.importers.sosa.triple_index import NONE, SEVERAL, Nodes, TripleIndex, coalesce, replaced

MAX_NESTING = 16
"""How many collections up an observation may find what it does not state itself."""
_MEMBER = ("sosa:hasMember", "^sosa:isMemberOf")
_SENSOR = ("sosa:madeBySensor", "^sosa:madeObservation")
_VALUE = ("qudt:numericValue", "qudt:value", "om:hasNumericalValue", "schema:value", "saref:hasValue", "rdf:value")
_UNIT = ("qudt:hasUnit", "qudt:unit", "om:hasUnit", "saref:isMeasuredIn", "schema:unitText", "schema:unitCode")
_DURATION = ("time:hasXSDDuration", "time:hasDuration", "time:hasDurationDescription")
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
    start_time, end_time = graph.link("sosa:startTime"), graph.link("sosa:endTime")
    # With both of these, an observation is its own interval.
    bounded = np.where((start_time != NONE) & (end_time != NONE), graph.identity, NONE)
    when = inherited(coalesce(phenomenon, bounded, graph.link("sosa:resultTime"), end_time, start_time))
    stamp = coalesce(literal, *(graph.link(f"time:inXSD{each}") for each in ("DateTimeStamp", "DateTime", "Date")))
    beginning = stamp[coalesce(graph.link("time:hasBeginning"), start_time)[when]]
    end = stamp[coalesce(graph.link("time:hasEnd"), end_time)[when]]
    one_sided = (beginning == NONE) != (end == NONE)
    duration = np.where(one_sided, coalesce(*map(graph.link, _DURATION))[when], NONE)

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
            "time": coalesce(beginning, stamp[when]),
            "end": end,
            "duration": duration,
            "result": coalesce(simple, *(graph.link(name)[quantity] for name in _VALUE), literal[quantity], named),
            "unit": coalesce(graph.unique_link("qudt:ucumCode")[unit], unit),
            "open": one_sided & (duration == NONE),
            "of phenomenon": np.isin(when, phenomenon),
        }
    )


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
