"""`forget`: takes a participant who has withdrawn out of a data set, with all that their data touched."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

import pandas as pd
import pyoxigraph as ox

from sosynth.catalog.catalog import DATASET, MODEL, Catalog, graphs_of, model_of, parts_of, used
from sosynth.catalog.listing import imports_of, lineage
from sosynth.catalog.resource import Resource, mint, now, statements
from sosynth.errors import SosynthError
from sosynth.mapping.iris import PartIris
from sosynth.mapping.tables import SubjectRows
from sosynth.repository import views
from sosynth.repository.backend import Backend
from sosynth.repository.session import Session
from sosynth.repository.staging import StagedPart
from sosynth.repository.write import current_statements, replace_parts
from sosynth.services.evaluating.command import references_of
from sosynth.services.replay import fit_command, sample_command
from sosynth.sparql import library
from sosynth.sparql.scope import Scope

_MADE_AT = ("prov:generatedAtTime", "prov:endedAtTime")


@dataclass(frozen=True)
class Withdrawal:
    """What goes when a subject is forgotten."""

    observations: int
    """Zero where only a dropped data set of this name may have had the subject."""
    is_last: bool
    """Nobody else is in the data set, so it goes whole."""
    models: list[str]
    samples: list[str]
    scores: list[str]
    """The data sets that lose an evaluation."""
    commands: list[str]
    """They make the models, samples and scores again, from the others' data."""
    elsewhere: list[str]
    """Other data sets and stores that have, or may have had, a subject of this name."""


def forget(backend: Backend, subject: str, name: str, dry_run: bool) -> Withdrawal:
    """One change to the catalog does it all. The vacuum then erases, and if it is killed the next command's does."""
    if backend.catalog().open_withdrawals():
        with backend.writing():
            backend.progress.note("Finished an earlier forget, which was interrupted.")
    stores = list(_other_stores(backend, subject))
    if dry_run:
        with backend.reading() as session:
            return _Plan(session, subject, name, stores).withdrawal
    with backend.writing() as session:
        plan = _Plan(session, subject, name, stores)
        plan.carry_out()
        try:
            for _ in backend.progress.track([None], "Erasing", 1):
                session.vacuum()
        except SosynthError as error:
            raise SosynthError(f"{subject} is out of {name}, but not yet erased from the files. {error}") from error
    return plan.withdrawal


class _Plan:
    def __init__(self, session: Session, subject: str, name: str, stores: list[str]) -> None:
        self._session, self._subject, catalog = session, subject, session.catalog
        self._holders = _holders(session, subject)
        sources = [each for each in _sources(catalog, name) if _may_hold(self._holders, parts_of(each))]
        if not sources:
            raise SosynthError(
                f"{name} has no subject named {subject}; if they were forgotten already, that is complete, "
                f"and otherwise find the name with `sosynth query subjects --dataset {name}`"
            )
        derived = list(dict.fromkeys(made for each in sources for made in self._derived_from(each)))
        users = dict.fromkeys(run for each in (*sources, *derived) for run in each.linked_from("prov:used"))
        evaluations = [run for run in users if run.is_a("sos:Evaluation")]
        self._derived = [*derived, *evaluations]

        self._dataset = next((each for each in sources if not each.dropped), None)
        sizes = views.subject_sizes(session, parts_of(self._dataset)) if self._dataset else pd.Series()
        count, self._has_others = int(sizes.get(subject, 0)), bool((sizes.index != subject).any())
        self._emptied = [each for each in sources if each.dropped or not self._has_others]
        others = [each for each in _holding(catalog, self._holders) if each not in (*sources, *derived)]
        remains = any(each.name == name and each not in self._emptied for each in catalog.live(DATASET))
        self.withdrawal = Withdrawal(
            observations=count,
            is_last=self._dataset in self._emptied,
            models=[each.name for each in catalog.live(MODEL) if each in derived],
            samples=[each.name for each in catalog.live(DATASET) if each in derived],
            scores=sorted({each.get("sos:evaluated").name for each in evaluations}),
            commands=_replay(self._derived) if remains else [],
            elsewhere=[*dict.fromkeys(each.name for each in others), *stores],
        )

    def carry_out(self) -> None:
        session, dataset, run = self._session, self._dataset, mint(self._session.base_iri, "withdrawal")
        record = {
            "prov:startedAtTime": now(),
            "sos:observations": self.withdrawal.observations,
            "sos:erased": len(self._derived),
        }
        facts, gone = list(statements(run, "sos:Withdrawal prov:Activity", record)), [*self._emptied, *self._derived]
        for each in self._derived:
            if each.get("sos:privacy") == "fail" and (judged := each.get("sos:evaluated")) not in gone:
                facts += statements(judged.iri, "", {"sos:failedPrivacy": True})
        if not dataset or not self._has_others:
            session.catalog.change(facts, erase=gone)
            return
        parts = parts_of(dataset)
        added, removed = replace_parts(session, dataset, self._the_others(dataset), run)
        for each in imports_of(parts):
            for file in each.all("prov:used"):
                if file.get("sos:soleSubject") == self._subject:
                    gone.append(file)
                    removed += statements(each.iri, "", {"prov:used": file})
                elif re.search(rf"(?i)(?<![^\W_]){re.escape(self._subject)}(?![^\W_])", file.get("dct:title")):
                    removed += current_statements(file, "dct:title")
                    added += statements(file.iri, "", {"dct:title": "(withheld)"})
        session.catalog.change([*facts, *added], removed, gone)

    def _the_others(self, dataset: Resource) -> StagedPart:
        """A new part with everyone else's rows, as they are stored."""
        session, parts = self._session, parts_of(dataset)
        part = StagedPart(
            PartIris.standalone(session.next_part(dataset)), session.catalog.vocabulary(), session.executor
        )
        attributes, nominal = views.attributes(session, parts), views.nominal(session, parts)
        for names in views.subject_batches(session, parts):
            rows, totals = (read(session, parts, names) for read in (views.stored_rows, views.stored_totals))
            rows, totals = (each[each["subject"] != self._subject] for each in (rows, totals))
            part.add(
                SubjectRows(rows, attributes[attributes.index.isin(rows["subject"].unique())], nominal, totals=totals)
            )
        return part

    def _derived_from(self, record: Resource, is_source: bool = True) -> Iterator[Resource]:
        """Models and samples, dropped or not. A model from before the subject was appended never saw them."""
        for run in record.linked_from("prov:used"):
            if not is_source or _may_hold(self._holders, used(run, "sos:Part")):
                for made in run.linked_from("prov:wasGeneratedBy"):
                    if made.is_a(DATASET) or made.is_a(MODEL):
                        yield made
                        yield from self._derived_from(made, is_source=False)


def _holders(session: Session, subject: str) -> set[str]:
    """The graphs that describe a subject of this name."""
    query = library.query("catalog/holders", name=str(ox.Literal(subject)))
    found = session.store.query(query, Scope(named=tuple(session.catalog.listed_graphs())))
    return set(found.columns["graph"].values())


def _may_hold(holders: set[str], parts: list[Resource]) -> bool:
    """Who was in a part that is gone cannot be told."""
    return any(each.dropped for each in parts) or not holders.isdisjoint(graphs_of(parts))


def _holding(catalog: Catalog, holders: set[str]) -> list[Resource]:
    """With dropped imports, which are in the catalog only while something that came from them is."""
    datasets = [each for each in catalog.every(DATASET) if not (each.dropped and model_of(each))]
    return [each for each in datasets if _may_hold(holders, parts_of(each))]


def _other_stores(backend: Backend, subject: str) -> Iterator[str]:
    """What the same workspace keeps for another store, as after a move to a server."""
    for description, other in backend.other_stores().items():
        if other is None:
            yield description
            continue
        with other.reading() as session:
            for each in _holding(session.catalog, _holders(session, subject)):
                yield f"{each.name} in {description}"


def _sources(catalog: Catalog, name: str) -> list[Resource]:
    """With dropped data sets of this name, whose models and samples may still be there."""
    named = [each for each in catalog.every(DATASET) if each.name == name] or [catalog.named(name, DATASET)]
    if imported := [each for each in named if not model_of(each)]:
        return imported
    source = named[0].get("prov:wasDerivedFrom").name
    raise SosynthError(f"{name} is a sample; forget the subject in its real data, with --dataset {source}")


def _replay(records: list[Resource]) -> list[str]:
    """The commands behind these models, samples and evaluations, in the order in which they ran."""
    steps: list[tuple[str, list[str]]] = []
    for each in records:
        made = next(filter(None, map(each.get, _MADE_AT)))
        if not each.is_a("sos:Evaluation"):
            steps.append((made, (fit_command if each.is_a(MODEL) else sample_command)(lineage(each))))
        elif not any(dataset.dropped for dataset in each.all("prov:used")):
            pairs = zip(("--against", "--unseen"), references_of(each), strict=False)
            named = [word for flag, dataset in pairs for word in (flag, dataset.name)]
            steps.append((made, ["sosynth", "evaluate", each.get("sos:evaluated").name, *named]))
        if each.dropped:
            drop = ["sosynth", "drop", each.name, *["--model"] * each.is_a(MODEL)]
            steps.append((each.get("prov:invalidatedAtTime"), drop))
    return [shlex.join(words) for _, words in sorted(steps, key=lambda step: datetime.fromisoformat(step[0]))]
