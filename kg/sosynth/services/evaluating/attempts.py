"""Samples that did not pass privacy. They are kept with the real data, so that trying again cannot hide them."""

import json
from collections.abc import Iterator

import pyoxigraph as ox

from sosynth.catalog.catalog import DATASET, Catalog, model_of, parts_of
from sosynth.catalog.resource import Resource, statements


def describe_failed_attempt(sample: Resource, source: Resource, verdict: str) -> Iterator[ox.Triple]:
    attempt = {"made": sample.created.isoformat(), "verdict": verdict, "sample": sample.get("dct:identifier")}
    if model := model_of(sample):
        attempt["generator"] = model.get("prov:wasGeneratedBy").get("sos:generator")
        attempt["seed"] = sample.get("prov:wasGeneratedBy").get("sos:seed")
    return statements(source.iri, "", {"sos:failedAttempt": attempt})


def failed_attempts(catalog: Catalog, sample: Resource, source: Resource) -> list[str]:
    """Of other samples of this data, also where it was imported again or has grown. They may be handed on."""
    hashes = _content_hashes(source)
    same_data = [each for each in catalog.every(DATASET) if each == source or hashes & _content_hashes(each)]
    recorded = (json.loads(text) for each in same_data for text in each.all("sos:failedAttempt"))
    attempts = {each["sample"]: each for each in sorted(recorded, key=lambda each: each["made"])}
    attempts.pop(sample.get("dct:identifier"), None)
    return [_in_words(each) for each in attempts.values()]


def _content_hashes(dataset: Resource) -> set[str]:
    return {part.get("sos:contentHash") for part in parts_of(dataset)} - {None}


def _in_words(attempt: dict[str, str]) -> str:
    maker = f"{attempt['generator']} with seed {attempt['seed']}" if "generator" in attempt else "data made elsewhere"
    return f"{maker} on {attempt['made'].partition('T')[0]}: privacy {attempt['verdict']}"
