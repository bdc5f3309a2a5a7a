"""Every shipped importer keeps the contract, and the check catches one that does not."""

import gzip
from itertools import islice

import pandas as pd
import pytest

from sosynth.plugin import Batch, Importer, registry
from sosynth.testing import check_importer
from support import ROOT, device_files, shared, study_tables

EXCERPTS = {
    "casas": ("home/casas-30-days.txt", 200),
    "fhir": ("biosignal/mimic-iv-fhir-demo/MimicObservationVitalSignsED.ndjson.gz", 20),
    "fitabase": ("activity/fitabase/dailyActivity_merged.csv", 30),
    "gaitpdb": ("gait/gaitpdb/SiCo01_01.txt.gz", 800),
    "mapping": ("biosignal/glucose/Hall2018_processed.csv.gz", 30),
    "moticon": ("gait/moticon/text_export.txt", None),
    "mox2-5": ("activity/mox2-5/MOX2_5_data_unlabelled.csv", 30),
    "tidy": ("../tasks/mixed/train.csv.gz", 30),
}
SOSA = """@prefix sosa: <http://www.w3.org/ns/sosa/> .
<urn:o> a sosa:Observation ; sosa:hasFeatureOfInterest <urn:p> ; sosa:hasSimpleResult 61 ;
    sosa:observedProperty <https://w3id.org/sosynth/property/heart-rate> ;
    sosa:resultTime "2024-03-14T08:00:00"^^<http://www.w3.org/2001/XMLSchema#dateTime> .
"""


def samples_for(name, folder):
    if written := [each(folder) for each, importer in device_files.WRITERS.items() if importer == name]:
        return [file for path in written for file in (sorted(path.iterdir()) if path.is_dir() else [path])]
    if name == "apple-health":
        return [min(shared("data/biosignal/apple-health").rglob("*.xml"))]
    if name == "omop":
        return [shared("cases/files/omop-units/measurement.csv")]
    if name in EXCERPTS:
        source, lines = shared(f"data/{EXCERPTS[name][0]}"), EXCERPTS[name][1]
        with (gzip.open if source.suffix == ".gz" else open)(source, "rb") as stream:
            content, file = b"".join(islice(stream, lines)), source.name.removesuffix(".gz")
    else:
        content = {"sosa": SOSA, "table": study_tables.redcap(people=8).to_csv(index=False)}[name].encode()
        file = "sample.ttl" if name == "sosa" else "sample.csv"
    (folder / file).write_bytes(content)
    return [folder / file]


@pytest.mark.parametrize("entry", registry.entries("importer"), ids=lambda entry: entry.name)
def test_shipped_importers(entry, tmp_path):
    mapping = ROOT / "examples/mappings/glucose.toml" if entry.name == "mapping" else None
    check_importer(entry.load(), *samples_for(entry.name, tmp_path), private=device_files.PRIVATE, mapping=mapping)


class Careless(Importer):
    def recognises(self, source, settings):
        return b"," in source.head

    def read(self, sources, settings):
        for source in sources:
            name, time, value = source.path.read_bytes().decode(errors="replace").split(",")
            rows = pd.DataFrame([{"sensor": name, "property": "heart-rate", "time": time, "value": value}])
            yield Batch(source, rows, layout={"file": source.path.name})


def test_the_check_names_every_breach(tmp_path):
    (tmp_path / "pulse.txt").write_text("Margaret,2024-03-14,61")
    with pytest.raises(AssertionError) as failure:
        check_importer(Careless, tmp_path / "pulse.txt", private=["Margaret"])
    for breach in (
        "takes notes.txt",
        "holds the name pulse.txt",
        "'Margaret' would be stored",
        "gzipped samples",
        "damaged",
    ):
        assert breach in str(failure.value)
