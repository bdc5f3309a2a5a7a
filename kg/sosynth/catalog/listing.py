"""The catalog as plain dicts: what there is, and where each thing came from."""

import json
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from sosynth.catalog.catalog import (
    DATASET,
    MODEL,
    Catalog,
    graphs_of,
    guarantee_of,
    in_order,
    model_of,
    parts_of,
    size_of,
    used,
)
from sosynth.catalog.ledger import Account
from sosynth.catalog.resource import Resource
from sosynth.disclosure import MIN_GROUP_SIZE, headline

_WORST_FIRST = ("fail", "warn", "unknown", "pass")


def datasets(catalog: Catalog) -> list[dict[str, Any]]:
    return [_dataset(each, parts_of(each)) for each in catalog.live(DATASET)]


def models(catalog: Catalog) -> list[dict[str, Any]]:
    return [_model(each) for each in catalog.live(MODEL)]


def privacy_verdict(dataset: Resource) -> str | None:
    """The worst of its evaluations, so that judging it against other data cannot wash a failure out.

    Short of a failure, those against other data than its source count only where there is no other.
    Only a failure outlives an append or a withdrawal. A private sample passes by its guarantee: a verdict that
    rested on the real data would tell of it.
    """
    if guarantee_of(dataset):
        return "pass"
    runs = dataset.linked_from("sos:evaluated")
    if dataset.get("sos:failedPrivacy") or any(each.get("sos:privacy") == "fail" for each in runs):
        return "fail"
    current = _current_evaluations(dataset)
    counted = [each for each in current if each.get("sos:againstSource")] or current
    return min((each.get("sos:privacy") for each in counted), key=_WORST_FIRST.index, default=None)


def may_be_shared(dataset: Resource) -> bool:
    """Whether it passed privacy against its own source. Release 0.1.0 recorded passes that asked for less."""
    against_source = any(each.get("sos:againstSource") for each in _current_evaluations(dataset))
    return (against_source or bool(guarantee_of(dataset))) and privacy_verdict(dataset) == "pass"


def _current_evaluations(dataset: Resource) -> list[Resource]:
    changed = parts_of(dataset)[-1].created
    runs = dataset.linked_from("sos:evaluated")
    return [each for each in runs if datetime.fromisoformat(each.get("prov:endedAtTime")) >= changed]


def lineage(record: Resource, parts: list[Resource] | None = None) -> dict[str, Any]:
    """A data set or model with all that it came from, nested under `model` and `trained_on`."""
    if record.is_a(MODEL):
        fit = record.get("prov:wasGeneratedBy")
        source = lineage(used(fit, DATASET)[0], in_order(used(fit, "sos:Part")))
        return {"type": "model", **_model(record), "view": fit.get("sos:viewText"), "trained_on": source}
    parts = parts or parts_of(record)
    facts = {"type": "data set", **_dataset(record, parts)}
    facts["content_hashes"] = [part.get("sos:contentHash") for part in parts]
    if (account := Account.of(record)).ledgers:
        facts["spent"] = account.to_dict()
    if model := model_of(record):
        sampling = record.get("prov:wasGeneratedBy")
        request = json.loads(sampling.get("sos:options"))
        return facts | {
            "seed": sampling.get("sos:seed"),
            "request": request,
            "withheld": record.all("sos:withheld"),
            "model": lineage(model),
        }
    files = [file for run in imports_of(parts) for file in run.all("prov:used")]
    return facts | {
        "files": [
            {"name": each.get("dct:title"), "format": each.get("sos:format"), "sha256": each.get("sos:contentHash")}
            for each in files
        ]
    }


def imports_of(parts: Iterable[Resource]) -> list[Resource]:
    """The imports behind these parts, and behind the parts that they replaced."""
    return [
        run
        for part in parts
        for run in (*imports_of(in_order(part.all("prov:wasRevisionOf"))), part.get("prov:wasGeneratedBy"))
    ]


def is_read_per_person(dataset: Resource) -> bool:
    imports = [run for run in imports_of(parts_of(dataset)) if run.is_a("sos:Import")]
    return bool(imports) and all(run.get("sos:readPerPerson") for run in imports)


def _dataset(record: Resource, parts: list[Resource]) -> dict[str, Any]:
    model = model_of(record)
    return {
        "name": record.name,
        "origin": record.get("sos:origin"),
        "kind": record.get("sos:kind"),
        "observations": size_of(parts),
        "subjects": parts[-1].get("sos:subjects"),
        "implausible": sum(part.get("sos:implausible") for part in parts),
        "model": model.name if model else None,
        "same_subjects": bool(record.get("sos:sameSubjects")),
        "decision": headline(may_be_shared(record)),
        "privacy": privacy_verdict(record),
        **_common(record),
        "graphs": list(graphs_of(parts)),
    }


def _model(record: Resource) -> dict[str, Any]:
    fit = record.get("prov:wasGeneratedBy")
    return {
        "name": record.name,
        "generator": fit.get("sos:generator"),
        "version": fit.get("sos:version"),
        "dataset": used(fit, DATASET)[0].name,
        "options": json.loads(fit.get("sos:options")),
        "seed": fit.get("sos:seed"),
        "holdout": fit.get("sos:holdout"),
        "own_view": fit.get("sos:usedOwnView"),
        "keep_implausible": fit.get("sos:keptImplausible"),
        "min_group": fit.get("sos:minGroup") or MIN_GROUP_SIZE,
        **_common(record),
    }


def _common(record: Resource) -> dict[str, Any]:
    epsilon, delta = guarantee_of(record) or (None, None)
    created = record.created.isoformat(timespec="seconds")
    return {"epsilon": epsilon, "delta": delta, "created": created, "dropped": record.dropped, "iri": record.iri}
