import gc
import json
import shutil

import pandas as pd
import pytest

from sosynth import SosynthError, Workspace, simulation
from sosynth.mapping.iris import PartIris
from sosynth.mapping.tables import SubjectRows
from sosynth.observations.vocabulary import Vocabulary
from sosynth.repository.staging import StagedPart
from sosynth.store.embedded import EmbeddedStore
from support.commands import sosynth

COUNT = "SELECT (COUNT(*) AS ?n) { GRAPH ?g { ?o a sosa:Observation } }"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    workspace = Workspace(folder / "workspace", base_iri="https://example.org/study/")
    workspace.import_files(simulation.write("daily", folder / "study.csv", 9), "real")
    workspace.fit(dataset="real", name="model", seed=3)
    workspace.sample("model", name="sample", seed=4)
    workspace.evaluate("sample")
    return workspace


@pytest.fixture
def study(finished, tmp_path):
    return Workspace(shutil.copytree(finished.path, tmp_path / "copy"))


def stored_graphs(workspace):
    return [json.loads(each.read_text())["graph"] for each in workspace.path.glob("graphs/*/manifest.json")]


def test_lineage_reaches_generator_seeds_view_and_training_data(study):
    sample = study.lineage("sample")
    assert (sample["origin"], sample["seed"], sample["model"]["seed"], sample["model"]["generator"]) == (
        "synthetic",
        4,
        3,
        "cohort",
    )
    assert [each["name"] for each in sample["model"]["trained_on"]["files"]] == ["study.csv"]
    row = study.query("observation-lineage", origin="synthetic").iloc[0]
    assert list(row[["generator", "fit_seed", "sample_seed", "trained_on"]]) == ["cohort", 3, 4, "real"]
    assert row["view"] == sample["model"]["view"]


def test_scores_are_in_the_catalog_once_and_two_runs_agree(study):
    before = study.query("scores")
    evaluation = study.evaluate("sample")
    pd.testing.assert_frame_equal(study.query("scores"), before)
    assert len(before) == sum(each.value is not None for each in evaluation.metrics)
    assert study.query("runs")[["dataset", "privacy", "score"]].to_numpy().tolist() == [
        ["sample", evaluation.verdict["privacy"], evaluation.score]
    ]
    assert study.query("runs", origin="real").empty


def test_dropping_real_data_keeps_the_lineage_of_its_sample(study, tmp_path):
    study.drop("real")
    assert stored_graphs(study) == study.datasets()[0]["graphs"]
    assert study.lineage("sample")["model"]["trained_on"]["dropped"]
    assert study.validate().conforms
    with pytest.raises(SosynthError, match="--against"):
        study.evaluate("sample")
    study.export("sample", tmp_path / "a.csv", format="source")
    study.drop("sample")
    study.drop("model")
    assert study.query("SELECT ?s { ?s ?p ?o FILTER REGEX(STR(?s), '/(dataset|model)/') }").empty
    assert not stored_graphs(study)
    assert not list((study.path / "models").iterdir())


def test_a_graph_that_was_never_published_is_invisible_and_swept_up(study, tidy):
    before, stray = study.query(COUNT)["n"][0], "https://example.org/study/dataset/stray/1"
    part = StagedPart(PartIris.standalone(stray), Vocabulary())
    part.add(SubjectRows(study.observations("real")))
    EmbeddedStore(study.path / "graphs").write_tables(stray, part.iris, part.main.batches())
    assert stray in stored_graphs(study)
    assert study.query(COUNT)["n"][0] == study.query(COUNT.replace("GRAPH ?g", ""))["n"][0] == before
    assert study.query(f"SELECT * FROM <{stray}> {{ ?s ?p ?o }}").empty
    study.import_files(tidy("a,glucose,2024-01-01T10:00:00,,90"), "more")
    assert stray not in stored_graphs(study)


def test_a_dump_restores_with_its_provenance(study, tmp_path):
    study.dump(tmp_path / "dump.nq.gz")
    restored = Workspace(tmp_path / "new")
    restored.restore(tmp_path / "dump.nq.gz")
    assert restored.lineage("sample") == study.lineage("sample")
    pd.testing.assert_frame_equal(restored.observations("real"), study.observations("real"), check_exact=True)
    pd.testing.assert_frame_equal(restored.query("scores"), study.query("scores"))
    with pytest.raises(SosynthError, match=r"copy .* there"):
        restored.sample("model", name="more")
    shutil.copytree(study.path / "models", restored.path / "models", dirs_exist_ok=True)
    restored.sample("model", name="more", seed=4)
    assert restored.lineage("more")["content_hashes"] == study.lineage("sample")["content_hashes"]
    with pytest.raises(SosynthError, match="not empty"):
        restored.restore(tmp_path / "dump.nq.gz")


def test_a_dump_that_was_cut_short_is_refused(study, tmp_path):
    study.dump(tmp_path / "dump.nq")
    (tmp_path / "cut.nq").write_text("".join((tmp_path / "dump.nq").read_text().splitlines(keepends=True)[:-3]))
    with pytest.raises(SosynthError, match="not a whole dump"):
        Workspace(tmp_path / "new").restore(tmp_path / "cut.nq")
    assert not (tmp_path / "new").exists()


def test_a_failed_generate_leaves_no_model(study):
    with pytest.raises(SosynthError, match="--where sex=other"):
        study.generate(dataset="real", name="new", where={"sex": "other"})
    assert [each["name"] for each in study.models()] == ["model"]
    assert len(list((study.path / "models").iterdir())) == 1


def test_an_append_changes_no_older_models_lineage(study, tidy):
    before = study.lineage("sample")["model"]["trained_on"]
    study.import_files(tidy("new,steps,2024-01-01,2024-01-02,10"), "real", append=True)
    assert study.lineage("sample")["model"]["trained_on"] == before
    assert study.lineage("real")["subjects"] == before["subjects"] + 1


def test_a_cohort_of_fewer_than_five_is_not_sampled_for_sharing(study):
    cohort = 'SELECT * {\n#include observation\n?subject sos:name ?name FILTER (?name < "P03") }'
    with pytest.raises(SosynthError, match="fewer than five"):
        study.generate(dataset="real", name="two", view=cohort)


def test_a_cohort_is_picked_by_query(study):
    cohort = 'SELECT ?subject ?property ?period ?time ?end ?value {\n#include observation\n?subject attr:sex "female" }'
    assert study.generate(dataset="real", name="women", view=cohort, holdout=0)["subjects"] == 5
    assert set(study.view("attributes", "women")["text"]) == {"female"}


def test_a_workspace_in_memory_makes_the_same_sample_and_leaves_nothing(finished):
    workspace = Workspace(":memory:")
    workspace.import_files(finished.path.parent / "study.csv", "real")
    workspace.fit(dataset="real", name="model", seed=3)
    workspace.sample("model", name="sample", seed=4)
    pd.testing.assert_frame_equal(workspace.observations("sample"), finished.observations("sample"))
    pd.testing.assert_frame_equal(workspace.query("daily-values"), finished.query("daily-values"))
    with pytest.raises(SosynthError, match="SERVICE"):
        workspace.query("SELECT * { SERVICE <urn:elsewhere> { ?s ?p ?o } }")
    workspace.drop("sample")
    assert workspace.query(COUNT)["n"][0] == workspace.datasets()[0]["observations"]
    folder = workspace.path
    del workspace
    gc.collect()
    assert not folder.exists()


def test_listing_loads_no_heavy_library(finished):
    done = sosynth("list", "--workspace", finished.path, cwd=finished.path, PYTHONPROFILEIMPORTTIME="1")
    assert "sample" in done.stdout
    assert not {"numpy", "pyarrow", "duckdb", "httpx"} & set(done.stderr.split())
