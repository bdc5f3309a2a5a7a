import re

import pandas as pd
import pytest

from sosynth.ingest import read_files
from sosynth.plugin import InputError
from sosynth_plugins.formats.tables.mapping_file import load_mapping
from support import ROOT, shared

WEIGHTS = 'subject = "who"\ntime = "when"\n[values]\nkg = "body-weight"\n'


def test_long_table(read):
    mapping = """
        subject = "who"
        time = ["day", "clock"]
        property = "what"
        value = "result"
        unit = "in"
        sensor = "device"
        label = "doing"
        episode = "visit"
        missing = [-99]
        [codes]
        WT = { property = "body-weight", unit = "lb" }
        ST = { property = "steps", period = "15 minutes" }
    """
    table = """who,day,clock,what,result,in,device,doing,visit
        a,13.1.2024,8:00,wt,100,,scale,,v1
        a,13.1.2024,8:15,WT,50,kg,scale,,v1
        a,13.1.2024,8:15,ST,70,,watch,walk,v1
        a,13.1.2024,8:30,Heart Rate,-99,,watch,,v1
        a,13.1.2024,8:30,mood,good,,,,v1
    """
    parsed = read(table, mapping)
    assert list(parsed.frame["value"]) == [45.359237, 50, 70]
    last = parsed.frame.loc[2, ["period", "end", "sensor", "label", "episode"]]
    assert list(last) == ["15 minutes", pd.Timestamp("2024-01-13 08:30"), "watch", "walk", "v1"]
    assert parsed.skipped == {"empty": 1, "not a known property: mood": 1}


def test_period_before_an_end(read):
    frame = read("until,n\n2024-01-01 09:00+01:00,5\n", 'end = "until"\nperiod = "hour"\nvalues.n = "steps"').frame
    assert list(frame.loc[0, ["time", "offset", "period"]]) == [pd.Timestamp("2024-01-01 08:00"), 60, "hour"]


def test_declared_properties_serve_every_format(read):
    declared = '[properties.grip]\nunit = "N"\nmaximum = 900\n[properties.mood]\n'
    wide = 'time = "t"\nvalues = { g = { property = "grip", unit = "kN" }, m = "mood" }\n'
    parsed = read("t,g,m\n2024-01-01,0.25,NA\n", wide + declared)
    assert (parsed.frame["value"][0], parsed.frame["state"][1], parsed.vocabulary["grip"].maximum) == (
        250,
        "NA",
        900,
    )
    assert read("subject,property,time,value\na,grip,2024-01-01,3\n", declared).frame["property"][0] == "grip"


def test_folder_of_several_tables_and_formats(save):
    mapping = """
        [[table]]
        subject = "who"
        time = "when"
        values = { kg = "body-weight", fat = "body-fat" }
        optional = ["fat"]
        [[table]]
        subject = "who"
        attributes.sex = { attribute = "sex", recode = { 1 = "male", 2 = "female" } }
        attributes.age = { attribute = "age-band", bands = [40, 50] }
    """
    save("who,when,kg\n01,2024-01-01,70\n02,2024-01-01,80\n", "study/weights.csv")
    save("who\tsex\tage\n01\t2.0\t49,5\n02\tNaN\t50\n03\t1\t39\n", "study/people.txt")
    folder = save("Id,ActivityDay,StepTotal\n03,4/15/2016,10\n", "study/steps.csv").parent
    parsed = read_files(folder, mapping=save(mapping, "mapping.toml"))
    assert sorted(parsed.sources.values()) == ["fitabase", "mapping", "mapping"]
    assert parsed.attributes.to_dict("list") == {"age-band": ["40-49", ">=50", "<40"], "sex": ["female", "", "male"]}


@pytest.mark.parametrize(
    ("mapping", "message"),
    [
        ("time = ", "mapping.toml: not valid TOML .*line 1|end of document"),
        ("a = " + "[" * 5000, "not valid TOML"),
        ("#" * 2**21, "larger than the limit"),
        ('perod = "day"\n' + WEIGHTS, "perod: unknown key"),
        ('period = "weekly"\n' + WEIGHTS, 'period: expected "day"'),
        ('subject = "who"', r"give \[values\]"),
        (WEIGHTS.replace('time = "when"', ""), "give time"),
        (WEIGHTS.replace("body-weight", "bodyweight"), "write body-weight, or declare it"),
        (WEIGHTS.replace("kg =", "kgs ="), r"lacks columns .*: kgs \(it has kg\)"),
    ],
    ids=range(9),
)
def test_faulty_mapping_is_explained(read, mapping, message):
    with pytest.raises(InputError, match=message):
        read("who,when,kg\na,2024-01-01,70\n", mapping)


@pytest.mark.parametrize(
    ("path", "mapping", "observed"),
    [
        ("biosignal/glucose/Hall2018_processed.csv.gz", "glucose", "glucose"),
        ("activity/lifesnaps/daily_fitbit_sema_df_unprocessed.csv", "lifesnaps", "steps"),
    ],
)
def test_inference_agrees_with_the_example_mapping(path, mapping, observed):
    path = shared(f"data/{path}")
    frames = [
        read_files(path, mapping=each).frame.query(f"property == '{observed}'").reset_index(drop=True)
        for each in (None, ROOT / f"examples/mappings/{mapping}.toml")
    ]
    assert len(frames[0]) > 4000
    pd.testing.assert_frame_equal(*frames)


def test_the_manuals_mappings_are_valid(save):
    examples = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/tables.md").read_text("utf-8"), re.DOTALL)
    assert [len(load_mapping(save(each, "mapping.toml")).table) for each in examples] == [1, 2]
