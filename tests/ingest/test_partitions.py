import pandas as pd
import pytest

from sosynth.ingest import read_files, read_partitions


def test_partitions_hold_whole_subjects_and_add_up_to_the_frame(tidy):
    lines = [f"p{row % 7},glucose,2024-01-01T10:{row:02}:00,,{90 + row},,s{row % 2}" for row in range(50)]
    files = [tidy(*lines), tidy(*lines[:3], "p0,steps,2024-01-01,2024-01-02,5")]
    whole, parts = read_files(files), list(read_partitions(files, max_rows=20))
    assert len(parts) == 4
    assert sum(part.frame["subject"].nunique() for part in parts) == 7
    joined = pd.concat(pd.concat([part.frame, part.locations], axis="columns") for part in parts)
    pd.testing.assert_frame_equal(
        joined.sort_values(["source", "line"], ignore_index=True),
        pd.concat([whole.frame, whole.locations], axis="columns"),
    )
    assert parts[0].skipped == whole.skipped == {"exact repeat": 3}


@pytest.mark.parametrize(
    ("steps", "weights", "subjects"),
    [
        (["P1_steps.csv", "P2_steps.csv"], ["P1_kg.csv", "P2_kg.csv"], ["P1", "P2"]),
        (["P1/steps.csv", "P2/steps.csv"], ["P1/kg.csv", "P2/kg.csv"], ["P1", "P2"]),
        (["steps/P1.csv", "steps/P2.csv"], ["kg/P1.csv", "kg/P2.csv"], ["P1", "P2"]),
        (["ill_1.csv", "well_1.csv"], [], ["ill_1", "well_1"]),
    ],
)
def test_one_persons_files_are_paired_by_their_paths(tmp_path, steps, weights, subjects):
    texts = dict.fromkeys(steps, "ActivityDay,StepTotal\n4/15/2016,10\n")
    texts |= dict.fromkeys(weights, "property,time,value\nbody-weight,2024-01-01,70\n")
    for name, text in texts.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    assert sorted(read_files(tmp_path).frame["subject"].unique()) == subjects
