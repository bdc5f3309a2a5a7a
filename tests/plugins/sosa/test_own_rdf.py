import pandas as pd
import pytest
import rdflib
from rdflib.compare import isomorphic

from sosynth import Workspace
from sosynth.errors import InputError
from sosynth.ingest import read_files
from support import shared

TIDY = """subject,property,time,end,value,sensor,label,episode
P/1 é,steps,2020-03-29T00:00:00+01:00,2020-03-30T00:00:00+02:00,1234,,,
P/1 é,heart-rate,2020-03-29T08:00:00.000001-03:30,,72.12345678901234,"a ""b"" \\ .",,visit 1
P/1 é,diastolic-pressure,2020-03-29T08:00:00Z,,879,,,
007,distance,2020-01-01T10:00:00,2020-01-01T11:00:00,5e-324,,"two
lines",
007,distance,2020-01-01T11:00:00,2020-01-01T12:00:00,0.30000000000000004,,,
""" + "".join(
    f"home,sensor-state,2020-01-01T00:00:00,,{state},M{sensor},{label},\n"
    for sensor in (9, 10, 1, 5)
    for state, label in (("ON", "Cook"), ("1", "Cook+Phone"), ("OFF", ""))
)


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rdf")
    (folder / "mixed.csv").write_text(TIDY)
    walk = pd.read_csv(shared("data/gait/gaitpdb/GaCo01_01.txt.gz"), sep="\t", header=None, nrows=500)
    walk.to_csv(folder / "GaCo01_01.txt", sep="\t", header=False, index=False)
    made = Workspace(folder / "workspace")
    made.import_files(folder / "mixed.csv", name="mixed", origin="synthetic")
    made.import_files(shared("standards/examples"), name="declared")
    made.import_files([folder / "GaCo01_01.txt", shared("data/gait/gaitpdb/demographics.txt")], name="strides")
    return made


def exported(workspace, name, path):
    workspace.export(name, path)
    return path


@pytest.mark.parametrize("suffix", [".ttl", ".nt"])
@pytest.mark.parametrize("name", ["mixed", "declared", "strides"])
def test_an_export_reads_back(workspace, tmp_path, name, suffix):
    parsed = read_files(exported(workspace, name, tmp_path / f"out{suffix}"))
    pd.testing.assert_frame_equal(parsed.frame, workspace.observations(name).reset_index(drop=True), check_exact=True)
    assert (parsed.read, parsed.notes) == (len(parsed.frame), [])
    assert parsed.origin == ("synthetic" if name == "mixed" else "real")
    if name == "declared":
        assert set(parsed.vocabulary.declared) == set(read_files(shared("standards/examples")).vocabulary.declared)
    if name == "strides":
        assert parsed.attributes.loc["GaCo01"].tolist() == ["60-69", "control", "male"]
        assert parsed.nominal == {"GaCo01"}


def test_the_order_of_triples_does_not_matter(workspace, tmp_path):
    path = exported(workspace, "mixed", tmp_path / "out.nt")
    expected = read_files(path).frame
    path.write_text("\n".join(sorted(path.read_text().splitlines(), reverse=True)))
    assert read_files(path).frame.equals(expected)


def test_another_parser_finds_one_graph_in_both_syntaxes(workspace, tmp_path):
    turtle, ntriples = (
        rdflib.Graph().parse(exported(workspace, "mixed", tmp_path / each)) for each in ("a.ttl", "a.nt")
    )
    assert isomorphic(turtle, ntriples)
    assert len(set(turtle.subjects(rdflib.RDF.type, rdflib.SOSA.Observation))) == 17


def test_real_and_synthetic_data_in_one_file_are_refused(workspace, tmp_path):
    both = [exported(workspace, name, tmp_path / f"{name}.nt").read_text() for name in ("mixed", "declared")]
    (tmp_path / "both.nt").write_text("".join(both))
    with pytest.raises(InputError, match="both real and synthetic"):
        read_files(tmp_path / "both.nt")


def test_a_dump_is_sent_to_restore(workspace, tmp_path):
    workspace.dump(tmp_path / "all.nq")
    with pytest.raises(InputError, match="sosynth restore"):
        read_files(tmp_path / "all.nq")
