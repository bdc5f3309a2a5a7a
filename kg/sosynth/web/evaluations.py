"""Recorded evaluations as the page lists them, and the grounds of the decision that follows from them."""

from dataclasses import dataclass
from datetime import datetime
from urllib.parse import urlencode

from sosynth.catalog import listing
from sosynth.catalog.catalog import DATASET, Catalog, guarantee_of, model_of, parts_of
from sosynth.catalog.resource import Resource
from sosynth.disclosure import guarantee_reason, headline
from sosynth.evaluation import DIMENSIONS
from sosynth.services.evaluating.command import references_of

VERDICT_MEANINGS = {
    "fidelity": {
        "pass": "No test found a difference from the real data that matters.",
        "warn": "The sample differs from the real data in some respects.",
        "fail": "The sample differs clearly from the real data.",
        "unknown": "The data does not show whether the sample is like the real data.",
    },
    "utility": {
        "pass": "The analyses that were tried reach the real data's conclusions.",
        "warn": "Some analyses of the sample come out otherwise than on the real data.",
        "fail": "Analyses of the sample would mislead.",
        "unknown": "The data does not show whether analyses would agree.",
    },
    "privacy": {
        "pass": "No test found real records, or who took part.",
        "warn": "A test raised a doubt, or such a sample cannot pass, as with too few people.",
        "fail": "A test found real records, or who took part.",
        "unknown": "The tests that a pass needs could not be run.",
    },
}


@dataclass(frozen=True)
class RecordedEvaluation:
    run: Resource

    @property
    def dataset(self) -> Resource:
        dataset: Resource = self.run.get("sos:evaluated")
        return dataset

    @property
    def references(self) -> list[Resource]:
        return references_of(self.run)

    @property
    def verdict(self) -> dict[str, str]:
        return {name: self.run.get(f"sos:{name}") for name in DIMENSIONS}

    @property
    def score(self) -> float:
        return float(self.run.get("sos:score"))

    @property
    def ended(self) -> datetime:
        return datetime.fromisoformat(self.run.get("prov:endedAtTime"))

    @property
    def report_digest(self) -> str | None:
        """Release 0.1.0 kept no reports."""
        digest: str | None = self.run.get("sos:contentHash")
        return digest

    @property
    def parameters(self) -> str:
        """They name it in an address."""
        return urlencode({"dataset": self.dataset.name, "run": self.run.iri.rpartition("/")[2]})

    @property
    def changes(self) -> list[str]:
        """What has happened since, which makes its report out of date."""
        found = []
        for each in (self.dataset, *self.references):
            if each.dropped:
                found.append(f"the data set {each.name} was dropped")
            elif parts_of(each)[-1].created > self.ended:
                found.append(f"the data set {each.name} has changed")
        model = model_of(self.dataset)
        if model and model.dropped and datetime.fromisoformat(model.get("prov:invalidatedAtTime")) > self.ended:
            found.append(f"the model {model.name} was dropped")
        return found


@dataclass(frozen=True)
class SharingDecision:
    """As it stands now, by all of a data set's evaluations."""

    may_be_shared: bool
    grounds: str
    evaluation: RecordedEvaluation | None
    """The one to read for more."""

    @property
    def headline(self) -> str:
        return headline(self.may_be_shared)


def evaluations(catalog: Catalog) -> list[RecordedEvaluation]:
    """Newest first."""
    found = [each for dataset in catalog.live(DATASET) for each in _evaluations_of(dataset)]
    return sorted(found, key=lambda each: each.ended, reverse=True)


def _evaluations_of(dataset: Resource) -> list[RecordedEvaluation]:
    return [RecordedEvaluation(run) for run in dataset.linked_from("sos:evaluated")]


def decision(dataset: Resource) -> SharingDecision:
    verdict, may_be_shared = listing.privacy_verdict(dataset), listing.may_be_shared(dataset)
    recorded = _evaluations_of(dataset)

    def relevance(each: RecordedEvaluation) -> tuple[bool, bool, datetime]:
        return each.verdict["privacy"] == verdict, bool(each.run.get("sos:againstSource")), each.ended

    if guarantee := guarantee_of(dataset):
        grounds = guarantee_reason(*guarantee)
    elif may_be_shared:
        grounds = f"{VERDICT_MEANINGS['privacy']['pass']} That is evidence, not a guarantee."
    elif dataset.get("sos:origin") == "real":
        grounds = "This is real data."
    elif dataset.get("sos:sameSubjects"):
        grounds = "It is more data of the real people, for your own models."
    elif verdict == "pass":
        grounds = "Its pass is from an earlier release's tests, or not against its own source. Evaluate it again."
    elif verdict:
        grounds = VERDICT_MEANINGS["privacy"][verdict]
    else:
        grounds = "It has changed since it was evaluated." if recorded else "It has not been evaluated."
    return SharingDecision(may_be_shared, grounds, max(recorded, key=relevance, default=None))
