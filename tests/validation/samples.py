"""A small graph with every kind of node in docs/graph.md, and ways to check variations of it."""

import pyoxigraph as ox

from sosynth.observations.vocabulary import Vocabulary
from sosynth.rdf.namespaces import PREFIXES
from sosynth.validation import check
from sosynth.validation.files import triple_blocks

EX = "https://example.org/"
SHAPES = "https://w3id.org/sosynth/shapes#"
PROLOGUE = "".join(f"@prefix {prefix}: <{namespace}> .\n" for prefix, namespace in {**PREFIXES, "": EX}.items())
SAMPLE = """
:ann a sosa:FeatureOfInterest, sos:Person ; sos:name "P01" ; attr:sex "female" ; sos:hasNominalDates true .
:watch a sosa:Sensor ; sos:name "L1" ; sos:wornAt sos:LeftFoot .
:visit a sos:Episode ; sos:name "visit-1" ; sos:ofSubject :ann .
:start a time:Instant ; time:inXSDDateTime "2016-04-12T00:00:00"^^xsd:dateTime .
:end a time:Instant ; time:inXSDDateTime "2016-04-13T00:00:00"^^xsd:dateTime .
:day a time:Interval ; time:hasBeginning :start ; time:hasEnd :end ;
    sos:period "day" ; sos:minutes 1440e0 ; sos:week "2016-W15" .

:sitting a sosa:Observation ; sosa:hasFeatureOfInterest :ann ; sosa:madeBySensor :watch ;
    sosa:observedProperty prop:sedentary-time ; sosa:hasSimpleResult 700e0 ;
    sosa:resultTime "2016-04-13T00:00:00"^^xsd:dateTime ; sosa:phenomenonTime :day ; sos:inEpisode :visit .
:pulse a sosa:Observation ; sosa:hasFeatureOfInterest :ann ; sosa:madeBySensor :watch ;
    sosa:observedProperty prop:heart-rate ; sosa:hasSimpleResult 61e0 ;
    sosa:resultTime "2016-04-12T08:00:00.250000+02:00"^^xsd:dateTime ; sos:during :sleep .
:door a sosa:Observation ; sosa:hasFeatureOfInterest :ann ; sosa:madeBySensor :watch ;
    sosa:observedProperty prop:sensor-state ; sosa:hasSimpleResult "OPEN" ;
    sosa:resultTime "2016-04-12T08:00:00Z"^^xsd:dateTime ; sos:during :both .

:sleep a sos:ActivityOccurrence ; sos:name "Sleep" ; sos:ofSubject :ann ;
    prov:startedAtTime "2016-04-12T00:00:00"^^xsd:dateTime ; prov:endedAtTime "2016-04-12T08:00:00"^^xsd:dateTime .
:call a sos:ActivityOccurrence ; sos:name "Call" ; sos:ofSubject :ann ;
    prov:startedAtTime "2016-04-12T07:00:00"^^xsd:dateTime ; prov:endedAtTime "2016-04-12T08:00:00"^^xsd:dateTime .
:both a sos:ActivityOverlap ; sos:name "Sleep+Call" ; sos:within :sleep, :call .
:phase a sos:PhaseOccurrence ; sos:name "mid-stance" ; sos:phase sos:MidStance ; sos:inStride :stride .
:stride a sos:Stride ; sos:ofSubject :ann ; sos:side sos:LeftFoot ; sos:strideSeconds 1e0 ; sos:stanceSeconds 6e-1 ;
    prov:startedAtTime "2016-04-12T09:00:00"^^xsd:dateTime ; prov:endedAtTime "2016-04-12T09:00:01"^^xsd:dateTime .
:series a sos:Series ; sos:ofProperty prop:steps ; sos:period "day" ; sos:count 1 ; sos:sum 9e0 ; sos:lowest 9e0 .
:total a sos:DayTotal ; sos:ofSubject :ann ; sos:ofProperty prop:steps ; sos:onDay :day ;
    sos:period "hour" ; sos:sum 9e0 .
prop:mood a sos:QuantityProperty ; sos:name "mood" ; qudt:hasUnit unit:UNITLESS ;
    sos:plausibleMinimum 1e0 ; sos:plausibleMaximum 5e0 .

:real a sos:RealDataset ; sos:name "study" ; sos:origin "real" ; sos:kind "daily" ; dct:hasPart :part ; sos:graph :g .
:part a sos:Part ; sos:mainGraph :g ; sos:contentHash "ab" ; sos:observations 3 ; prov:wasGeneratedBy :import .
:import a sos:Import ; prov:used :file .
:file a sos:SourceFile ; sos:contentHash "cd" .
:model a mls:Model ; sos:name "m" ; sos:contentHash "ef" ; prov:wasGeneratedBy :fit .
:fit a sos:Fit ; prov:used :real ; sos:generator "cohort" ; sos:seed 0 ; sos:holdout 2e-1 .
:fake a sos:SyntheticDataset ; sos:name "s" ; sos:origin "synthetic" ; sos:kind "daily" ;
    dct:hasPart :part ; sos:graph :g ; prov:wasGeneratedBy :sampling .
:sampling a sos:Sampling ; prov:used :model ; sos:seed 0 .
:ledger a sos:PrivacyLedger ; sos:dataKey "ab" ; sos:epsilonBudget 6e0 .
:charge a sos:PrivacyCharge ; sos:inLedger :ledger ; sos:epsilon 4e0 ; sos:delta 1e-8 .
:evaluation a sos:Evaluation ; sos:evaluated :fake ; sos:privacy "pass" .
:score a dqv:QualityMeasurement ; dqv:isMeasurementOf :ks ; dqv:value 3e-2 .
"""


def parse(turtle):
    return [quad.triple for quad in ox.parse(PROLOGUE + turtle, ox.RdfFormat.TURTLE)]


def nodes(turtle):
    return [triple.object for triple in parse(f":s :p {turtle} .")]


def copy_of(name, predicate, objects, copy="copy"):
    """A node of the sample under another name, with other objects (or none) for one predicate."""
    old, new, changed = nodes(f"{name}, :{copy}, {predicate}")
    kept = [ox.Triple(new, p, o) for s, p, o in parse(SAMPLE) if s == old and p != changed]
    return kept + (parse(f":{copy} {predicate} {objects} .") if objects else [])


def checked(triples, vocabulary=None, **options):
    return check(triple_blocks(triples), vocabulary or Vocabulary(), **options)


def shapes_file(folder, turtle):
    path = folder / "own.ttl"
    path.write_text(PROLOGUE + turtle)
    return path
