"""The folder of `synthesize --epsilon`, and all else that leaves of a private sample."""

import gzip
import json
import re
import shutil
import zipfile
from unittest import mock

import numpy as np
import pandas as pd
import pytest

import sosynth
from sosynth import SosynthError, Workspace, simulation
from sosynth.errors import UsageError
from support import cohorts, commands

SECRETS = ("zzcanary", "zz-rare", "zzsecret", "zzwatch", "zzlabel", "zzvisit", "zzfile", "1987-", "333.33")
FORMATS = ["wide", "turtle", "ntriples", "parquet", "fhir", "omop"]


def contents(path):
    """Of a file or a folder, by name, without the data set's random identifier and what is derived from it."""
    found = {}
    for file in sorted(each for each in [path, *path.rglob("*")] if each.is_file()):
        text = file.read_bytes()
        if file.suffix == ".zip":
            with zipfile.ZipFile(file) as archive:
                text = b"".join(map(archive.read, archive.namelist()))
        text = re.sub(rb"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b[0-9a-f]{12}\b", b"ID", text)
        found[str(file.relative_to(path))] = re.sub(rb"20[2-9]\d-\d\d-\d\d", b"TODAY", text).decode("latin-1")
    return found


@pytest.fixture(scope="module", autouse=True)
def seeded_noise():
    """The command line's test, in a process of its own, has OpenDP's."""
    with mock.patch("sosynth.services.private_fit.Curator", cohorts.SeededCurator):
        yield


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A trial with one person who stands out in every way."""
    folder = tmp_path_factory.mktemp("study")
    canary = {"subject": "zzcanary", "sensor": "zzwatch", "label": "zzlabel", "episode": "zzvisit"}
    canary |= {"time": pd.Timestamp("1987-06-05 03:17"), "value": 333.33, "subject:arm": "zzsecret"}
    rows = pd.DataFrame([canary | {"property": name, "subject:zz-rare": "yes"} for name in ("body-weight", "zz-rare")])
    pd.concat([cohorts.trial(150), rows]).to_csv(folder / "zzfile.csv", index=False)
    workspace = Workspace(folder / "workspace")
    done = workspace.synthesize(folder / "zzfile.csv", folder / "out", epsilon=10, seed=3, formats=FORMATS)
    return folder, workspace, done


def test_the_folder_is_a_function_of_the_model_file_and_the_seed(study, tmp_path):
    """So whatever it tells of anybody, the release tells too."""
    folder, _, done = study
    shutil.copy(folder / "out/model.zip", tmp_path)
    again = Workspace(tmp_path / "empty").synthesize(tmp_path / "model.zip", tmp_path / "out", seed=3, formats=FORMATS)
    assert [each.name for each in again.files] == [each.name for each in done.files] and len(done.files) == 12
    assert contents(tmp_path / "out") == contents(folder / "out")
    assert not (tmp_path / "empty").exists()


def test_nothing_of_one_person_is_in_the_folder_or_in_an_export(study, tmp_path):
    folder, workspace, done = study
    for format in ("tidy", "turtle", "fhir"):
        workspace.export(done.sample, tmp_path / format, format=format)
    for name, text in (contents(folder / "out") | contents(tmp_path)).items():
        assert [each for each in SECRETS if each in text] == [], name
    assert re.search(r'generatedAtTime "[\d-]+T00:00:00', (tmp_path / "turtle").read_text("utf-8"))
    assert (tmp_path / "tidy").read_bytes() == (folder / "out/synthetic.csv").read_bytes()
    with pytest.raises(UsageError, match="outside the guarantee"):
        workspace.export(done.sample, tmp_path / "source.csv", format="source")


def test_every_account_opens_with_the_decision_and_the_guarantee(study):
    folder, workspace, done = study
    for name in ("report.html", "statement.html"):
        page = (folder / "out" / name).read_text("utf-8")
        assert re.search(r"<h1>May be shared.*?epsilon 10 and delta 1e-08.*Where the budget went", page, re.DOTALL)
    stated = json.loads((folder / "out/evaluation.json").read_text("utf-8"))
    assert stated["decision"]["may_be_shared"] and stated["differential_privacy"]["epsilon"] == 10
    assert stated["metrics"] == []
    assert [(each["decision"], each["epsilon"]) for each in workspace.datasets()] == [
        ("Do not share", None),
        ("May be shared", 10),
    ]
    assert workspace.lineage(done.sample)["model"]["trained_on"]["spent"]["epsilon"] == 10
    assert workspace.validate().conforms


def test_the_stewards_comparison_does_not_decide(study):
    _, workspace, done = study
    evaluation = workspace.evaluate(done.sample)
    assert evaluation.decision.may_be_shared and "outside the guarantee" in evaluation.decision.judged_against
    assert evaluation.verdict["fidelity"] != "unknown"


def test_the_report_draws_in_a_browser(study, browser):
    page = browser.new_page(viewport={"width": 390, "height": 800})
    page.set_content((study[0] / "out/report.html").read_text("utf-8"))
    assert page.locator("figure svg").count() >= 3
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_damaged_model_file_is_refused(study, tmp_path):
    with zipfile.ZipFile(study[0] / "out/model.zip") as whole, zipfile.ZipFile(tmp_path / "model.zip", "w") as part:
        part.writestr("model.json", whole.read("model.json"))
    with pytest.raises(SosynthError, match="damaged"):
        Workspace(tmp_path / "w").synthesize(tmp_path / "model.zip", tmp_path / "out")


def test_a_dataframe_comes_back_in_its_columns_with_nothing_that_was_read_from_its_cells(tmp_path):
    rows = cohorts.trial(200)
    table = pd.DataFrame(
        {
            "id": pd.factorize(rows["subject"])[0] + np.where(rows.index < 4, 987_654, 1),
            "date": rows["time"],
            "weight_lb": (rows["value"] * 2.2).round(1),
            "pain": np.resize([1, 2, 3, 5, 2], len(rows)),
            "arm": pd.Categorical(rows["subject:arm"].mask(rows.index < 4, "zzsecret")),
            "smoker": np.where(pd.factorize(rows["subject"])[0] % 3, "no", "yes"),
            "doctor": "zzlabel",
        }
    )
    result = sosynth.synthesize(table, epsilon=20)
    assert list(result.data) == list(table) and result.data["id"].max() == result.data["id"].nunique()
    assert result.data["weight_lb"].mean() == pytest.approx(table["weight_lb"].mean(), abs=15)
    assert result.data["pain"].between(0, 6).mean() > 0.95
    assert set(result.data["smoker"]) == {"no", "yes"} and result.data.groupby("id")["smoker"].nunique().max() == 1
    assert "epsilon 20" in repr(result) and "200 subjects" not in repr(result)
    result.save(tmp_path / "out")
    texts = [*contents(tmp_path / "out").values(), result.data.to_csv(), str(result.data["arm"].cat.categories)]
    assert not [text for text in texts if "zzsecret" in text or "zzlabel" in text]
    assert set(pd.read_csv(tmp_path / "out/synthetic.csv")["property"]) == {"body-weight", "pain"}
    # That no pain is negative or fractional could only be concluded from everybody's.
    assert not re.search("plausibleMinimum|CountProperty", contents(tmp_path / "out")["synthetic-turtle.ttl"])


def test_a_table_with_no_mapping_comes_back_in_no_spelling_of_its_cells():
    person, day = np.repeat(np.arange(200), 5), np.tile(np.arange(5), 200)
    wide = pd.DataFrame({"patient": person, "date": [f"{14 + each}.03.2024" for each in day], "sex": "F"})
    wide["crp (mg/L)"] = np.random.default_rng(0).lognormal(1, 0.5, len(wide)).round(1)
    for table in (wide, wide.melt(["patient", "date", "sex"], var_name="test")):
        data = sosynth.synthesize(table, epsilon=20).data
        assert data["date"].str.fullmatch(r"\d{4}-\d\d-\d\d").all() and set(data["sex"].dropna()) == {"female"}
        assert data.iloc[:, -1].median() == pytest.approx(np.e, rel=0.3)
    assert set(data["test"]) == {"crp"}


def test_one_persons_unit_and_unreadable_value_neither_show_nor_refuse():
    rows = cohorts.trial(100).astype({"value": object}).assign(unit="kg")
    rows.loc[:3, ["value", "unit"]] = [[200, "lbs"], ["heavy", "lbs"], [1, "furlong"], [201, "lbs"]]
    result = sosynth.synthesize(rows, epsilon=20)
    assert set(result.data["unit"]) == {"kg"} and len(result.imported.invalid) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epsilon": 21}, "next to nothing"),
        ({"delta": 1e-6}, "needs --epsilon"),
        ({"epsilon": 1, "view": "series"}, "--view"),
        ({"epsilon": 1, "holdout": 0.2}, "--holdout"),
        ({"epsilon": 1, "generator": "ctgan"}, "ctgan"),
        ({"epsilon": 1, "keep_implausible": True}, "--keep-implausible"),
        ({"epsilon": 1, "same_subjects": True}, "--same-subjects"),
        ({"epsilon": 1, "formats": ["source"]}, "outside the guarantee"),
    ],
)
def test_what_would_break_the_guarantee_is_refused_before_any_work(study, workspace, tmp_path, options, message):
    with pytest.raises(UsageError, match=message):
        workspace.synthesize(study[0] / "zzfile.csv", tmp_path / "out", **options)
    assert not workspace.path.exists()


@pytest.mark.parametrize(("kind", "name"), [("home", "smart homes"), ("gait", "gait")])
def test_homes_and_gait_are_refused_by_name_and_spend_nothing(workspace, tmp_path, kind, name):
    workspace.import_files(simulation.write(kind, tmp_path / "data.csv", 1, 1), "data")
    with pytest.raises(SosynthError, match=f"data is {name}"):
        workspace.fit(dataset="data", name="model", epsilon=1)
    assert workspace.budget("data")["releases"] == 0


def test_the_command_line(tmp_path):
    with gzip.open(tmp_path / "trial.csv.gz", "wt") as file:
        cohorts.trial(100).to_csv(file, index=False)
    flags = ["--epsilon", 20, "--delta", 1e-6, "--property", "body-weight", "--export", "wide"]
    done = commands.sosynth("synthesize", "trial.csv.gz", "--out", "out", *flags, cwd=tmp_path)
    assert done.stdout.startswith("May be shared. The sample is differentially private with epsilon 20 and delta 1e-06")
    assert done.stderr.index("Forecast for 100 people") < done.stderr.index("Measuring")
    assert "spent epsilon 20 and delta 1e-06 on 1" in commands.sosynth("lineage", "synthetic", cwd=tmp_path).stdout
