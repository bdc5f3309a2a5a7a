import numpy as np

from sosynth.errors import TooLittleDataError
from sosynth.generation.request import SampleConfig
from sosynth.plugin import Training
from sosynth.progress import Notes
from sosynth.services.evaluating.cross_validation import Refitter
from support import studies
from support.generators import Levels

PROPERTIES = ("heart-rate", "glucose", "body-weight", "systolic-pressure")


def cohort(people, days=2):
    rng = np.random.default_rng(0)
    return studies.from_arrays(0, {name: rng.normal(100, 10, (people, days)) for name in PROPERTIES}).frame


class Recording(Levels):
    def __init__(self):
        super().__init__()
        self.seen = []

    def fit(self, training, rng):
        self.seen.append(set(training.table["subject"]))
        return super().fit(training, rng)


def refitted(frame, *configs, targets=None):
    generator = Recording()
    refitter = Refitter(generator, Training(frame), frame, targets=targets)
    return generator.seen, [refitter.cross_validate(each, Notes()) for each in configs or [SampleConfig()]]


def test_everybody_is_left_out_once_and_the_fits_serve_every_step():
    frame = cohort(40)
    seen, (first, second) = refitted(frame, SampleConfig(), SampleConfig(subjects=120, backoff=1))
    assert len(seen) == 4
    assert sorted(name for sample in first.samples for name in sample.left_out) == sorted(frame["subject"].unique())
    for trained_on, sample in zip(seen, first.samples, strict=True):
        assert trained_on == set(frame["subject"]) - sample.left_out
    assert [each.samples[0].observations["subject"].nunique() for each in (first, second)] == [30, 90]


def test_under_conditions_only_those_who_meet_them_are_left_out():
    targets = frozenset(f"0-{number}" for number in range(28))
    _, (found,) = refitted(cohort(60), targets=targets)
    assert frozenset().union(*(each.left_out for each in found.samples)) == targets


def test_a_large_cohort_is_refitted_twice_on_a_subsample():
    seen, (found,) = refitted(cohort(900))
    assert [len(each) for each in seen] == [300, 300]
    assert found.real["subject"].nunique() == 400


def test_a_generator_that_cannot_spare_people_gives_no_refits_and_a_note():
    class Demanding(Levels):
        def fit(self, training, rng):
            raise TooLittleDataError("it needs everybody")

    frame, notes = cohort(12), Notes()
    assert Refitter(Demanding(), Training(frame), frame).cross_validate(SampleConfig(), notes) is None
    assert "it needs everybody" in notes.kept[0]
