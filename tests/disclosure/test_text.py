import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sosynth.disclosure.text import attributes_with_aliases, find_aliases, with_aliases
from sosynth.disclosure.words import SubjectNames
from sosynth.observations.frame import PHASES, as_frame

KNOWN = ["Wash_Breakfast_Dishes", "R1_Sleep", "Watch_TV", "ON", "Cook+Phone_Call", "Stage 2", "-1.5", *PHASES]
PLAIN = ["Insulin", "Kayaking", "START_INSTRUCT", "post-dialysis rest", "Zumba class"]
PLAIN += ["Strongly Agree", "Stable Disease", "Partial Response", "I have no problems doing my usual activities"]
PERSONAL = [
    "Margaret_Olsen_Insulin", "margaret_insulin", "OLSEN", "MargaretVisit", "Dr_Qwerty", "Xiulan_Okonkwo", "Müller",
    "saw the doctor about it again today", "took her pills", "fell; hurt", "call 020 7946 0958", "a@b.org",
    "visit_2024-03-05", "Cook+Ann's visit", "I have told Margaret", "Margaret Parkinson",
]  # fmt: skip


def shared(texts, people, column="label", subjects=(), min_group=5):
    frame = as_frame({"subject": [f"P{each}" for each in range(people) for _ in texts], column: texts * people})
    aliases = find_aliases(frame, pd.DataFrame(), SubjectNames(subjects), min_group)
    return list(with_aliases(frame, aliases)[column][: len(texts)])


@pytest.mark.parametrize("column", ["label", "state"])
def test_known_terms_stay_and_other_text_needs_a_group(column):
    assert shared(KNOWN, 1, column) == KNOWN
    assert shared(PLAIN, 5, column) == PLAIN
    assert not set(shared(PLAIN, 4, column)) & set(PLAIN)
    assert not set(shared(PLAIN, 7, column, min_group=8)) & set(PLAIN)


@pytest.mark.parametrize("text", PERSONAL)
def test_names_and_notes_go_however_many_share_them(text):
    assert shared([text], 30) in (["activity-1"], ["Cook+activity-1"])


def test_aliases_keep_apart_what_was_apart():
    assert shared(["Insulin", "activity-1", "Dialysis+Insulin"], 1) == [
        "activity-3",
        "activity-1",
        "activity-2+activity-3",
    ]


@pytest.mark.parametrize(
    ("subject", "text"),
    [("Qwuzi Vrot", "vrot_visit"), ("P07", "Sleep_p07"), ("1503960366", "of1503960366"), ("qwuziv", "qwuzivsleeps")],
)
def test_a_subjects_name_goes(subject, text):
    assert shared([text], 30, subjects=[subject]) == ["activity-1"]


def test_a_group_or_a_number_in_subjects_names_is_nobodys_name():
    names = SubjectNames(["home", "2", *(f"condition_{each}" for each in range(9))])
    assert not any(map(names.occur_in, ["Enter_Home", "Stage 2", "condition"]))


def test_attribute_values_keep_their_groups_and_lose_names_and_dates():
    stay = [
        "Atrial Fibrillation",
        "Black or African American",
        "White",
        "Parkinson",
        "Parkinson's disease",
        "Wilson disease",
        "Asian",
        ">=30",
        "60-70",
        "male",
        "31.415926535",
        "",
    ]
    go = ["Dr Olsen", "Margaret", "1951-03-04", "lives with her son"]
    attributes = pd.DataFrame({"fact": stay + go})
    aliases = find_aliases(as_frame({}), attributes, SubjectNames([]), 5)
    found = list(attributes_with_aliases(attributes, aliases)["fact"])
    assert found[: len(stay)] == stay
    assert sorted(found[len(stay) :]) == ["fact-1", "fact-2", "fact-3", "fact-4"]


@given(st.text(max_size=12), st.text(max_size=12))
def test_no_text_around_a_subjects_name_lets_it_through(before, after):
    assert "qwuziv" not in shared([f"{before}Qwuziv{after}"], 5, subjects=["Qwuziv"])[0].casefold()
