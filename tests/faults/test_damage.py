"""Files that are damaged or from a later release, and a disk with no room."""

import hashlib
import json
import random
import shutil

import pandas as pd
import pytest

from sosynth import SosynthError, Workspace
from sosynth.generation import model_file
from sosynth.io.atomic import replacing
from sosynth.services import dump
from sosynth.store.embedded import EmbeddedStore, StoreError
from support.traces import WHO


def flip_a_bit(content):
    at = random.Random(len(content)).randrange(len(content))
    return content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]


DAMAGES = {"cut short": lambda content: content[:-9], "emptied": lambda content: b"", "one bit": flip_a_bit}


def snapshot(folder):
    return {
        each: (each.stat().st_mtime_ns, each.is_file() and hashlib.sha256(each.read_bytes()).digest())
        for each in (folder, *folder.rglob("*"))
    }


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_table_is_named_and_never_read_and_its_data_set_can_be_dropped(study, damage):
    for pattern in ("observations-0.parquet", "manifest.json"):
        for file in study.path.glob(f"graphs/*/{pattern}"):
            file.write_bytes(DAMAGES[damage](file.read_bytes()))
        for use in (
            lambda: study.observations("real"),
            lambda: study.validate("real"),
            lambda: study.dump(study.path.with_name("dump.nq")),
            lambda: study.query("SELECT * { ?s !sos:name ?o }"),
        ):
            with pytest.raises(SosynthError, match=f"{pattern}: missing or damaged"):
                use()
    study.drop("real")
    assert [each["name"] for each in study.datasets()] == ["other", "sample"]


def test_a_lost_graph_does_not_read_as_an_empty_one(study):
    for folder in study.path.glob("graphs/*/"):
        shutil.rmtree(folder)
    with pytest.raises(SosynthError, match="missing or damaged"):
        study.query("by-property")


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_model_is_refused(study, damage):
    [file] = study.path.glob("models/*")
    file.write_bytes(DAMAGES[damage](file.read_bytes()))
    for use in (lambda: study.sample("model", name="more"), lambda: study.evaluate("sample")):
        with pytest.raises(SosynthError, match="the model model is damaged"):
            use()
    study.drop("model")
    assert not list(study.path.glob("models/*"))


@pytest.mark.parametrize("damage", [*DAMAGES, "lost"])
def test_a_store_without_its_catalog_is_not_started_afresh(study, damage):
    before, catalog = study.datasets(), study.path / "graphs/catalog.nq.gz"
    content = catalog.read_bytes()
    catalog.unlink() if damage == "lost" else catalog.write_bytes(DAMAGES[damage](content))
    for use in (study.datasets, lambda: study.declare("mood", "1")):
        with pytest.raises(SosynthError, match="missing or damaged"):
            use()
    catalog.write_bytes(content)
    assert study.datasets() == before
    assert study.validate().conforms


def test_a_workspace_of_a_newer_format_is_refused_untouched(study, launch):
    study.dump(study.path.with_name("dump.nq"))
    settings = study.path / "workspace.json"
    settings.write_text(json.dumps({"format": 99, "anything": "else"}))
    before = snapshot(study.path)
    for line in (
        *("list", "lineage sample", "query by-property", "validate", "view daily --dataset real", "evaluate sample"),
        *("import later.csv --name new", "import later.csv --name real --append", "declare mood --unit 1"),
        *("fit --dataset real --name new", "sample model --name new", "generate --dataset real --name new"),
        *("compare --dataset real", "synthesize real.csv --out out", "export real --out out.csv", "serve --port 0"),
        *("drop real", f"forget {WHO} --dataset real --yes", "dump --out out.nq", "restore dump.nq"),
    ):
        done = launch(study, line)
        assert (done.status, "format 99" in done.output, "upgrade sosynth" in done.output) == (1, True, True), line
    assert snapshot(study.path) == before


def test_a_dump_and_a_model_file_of_a_newer_format_are_refused(study, tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        for module in (dump, model_file):
            later.setattr(module, "FORMAT", 99)
        study.dump(tmp_path / "dump.nq")
        study.fit(dataset="real", name="later", holdout=0)
    with pytest.raises(SosynthError, match="upgrade sosynth"):
        study.sample("later", name="more")
    with pytest.raises(SosynthError, match="upgrade sosynth"):
        Workspace(tmp_path / "new").restore(tmp_path / "dump.nq")
    assert not (tmp_path / "new").exists()


def test_a_full_disk_stops_no_reading_and_leaves_no_half_of_a_file(study, launch):
    for line in ("list", "query by-property", "view daily --dataset sample", "validate real"):
        full, usual = launch(study, line, fault="full disk"), launch(study, line)
        assert (full.status, full.output) == (0, usual.output)
    before = set(study.path.parent.rglob("*"))
    for line in (
        "export real --out out.csv",
        "dump --out out.nq.gz",
        "fit --dataset real --name new --holdout 0",
        "drop real",
    ):
        done = launch(study, line, fault="full disk")
        assert (done.status, "free space" in done.output) == (1, True), done.output
    assert set(study.path.parent.rglob("*")) == before


def test_a_change_that_took_effect_though_it_failed_keeps_its_data(study, monkeypatch):
    update = EmbeddedStore.update

    def failing(store, text):
        update(store, text)
        raise StoreError("no space left")

    monkeypatch.setattr(EmbeddedStore, "update", failing)
    with pytest.raises(StoreError):
        study.import_files(study.path.with_name("real.csv"), "new")
    pd.testing.assert_frame_equal(study.observations("new"), study.observations("real"))


def test_the_draft_of_a_killed_export_goes_with_the_next_and_a_running_ones_stays(study, launch):
    folder, line = study.path.parent, "export real --out out.csv"
    assert launch(study, line).status == 0
    steps = json.loads((folder / "steps.json").read_text())
    kills = (launch(study, line, fault="kill", step=step) for step in range(len(steps)))
    assert any(list(folder.glob(".partial-*/out.csv")) for _ in kills)
    with replacing(folder / "out.csv") as draft:
        draft.write_text("slower")
        assert launch(study, line).status == 0
        assert list(folder.glob(".partial-*/out.csv")) == [draft]
    assert (folder / "out.csv").read_text() == "slower"
