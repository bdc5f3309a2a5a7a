"""A sample of a private release, and its export. Nothing here is handed a workspace, or anything else of real data."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from importlib.metadata import version

import pandas as pd
import pyarrow as pa

from sosynth.catalog.resource import mint, now
from sosynth.dp.config import GENERATOR
from sosynth.dp.release import Release
from sosynth.dp.sampling import draw_samples
from sosynth.errors import SosynthError
from sosynth.generation.request import SampleConfig
from sosynth.mapping import parquet
from sosynth.mapping.iris import PartIris
from sosynth.mapping.tables import SubjectRows
from sosynth.mapping.triples import table_ntriples, table_turtle
from sosynth.observations.batches import BATCH_ROWS
from sosynth.plugin import Export, Sample
from sosynth.progress import Progress
from sosynth.rdf.turtle import as_turtle
from sosynth.repository.staging import StagedPart
from sosynth.services.export import described_as_rdf, private_provenance


class PrivateSample:
    """Drawn, and through the gate. One that is too large to keep is drawn again from its seed for each reader."""

    def __init__(self, release: Release, config: SampleConfig, seed: int, base_iri: str, progress: Progress) -> None:
        self.release, self.config, self.seed = release, config, seed
        self._base_iri, self._progress = base_iri, progress
        self.part = StagedPart(PartIris.standalone(f"{mint(base_iri, 'dataset')}/1"), release.vocabulary())
        self._kept: list[Sample] = []
        attributes = []
        for sample in progress.track(draw_samples(release, config, seed), "Sampling"):
            flags = self.part.add(SubjectRows(sample.observations, sample.attributes, set(sample.attributes.index)))
            if faults := [*flags.violations[:1], *flags.warnings[:1]]:
                raise SosynthError(f"the release gave a bad value ({faults[0]}); please report it")
            attributes.append(sample.attributes)
            self._kept = [*self._kept, sample] if self.part.observations <= BATCH_ROWS else []
        self.attributes = pd.concat(attributes)

    def with_plain_names(self) -> "PrivateSample":
        """The same people, for use outside the workspace."""
        if not self.release.plain_names():
            return self
        return PrivateSample(self.release.with_plain_names(), self.config, self.seed, self._base_iri, self._progress)

    def frames(self) -> Iterator[pd.DataFrame]:
        """Of whole subjects."""
        return (each.observations for each in self._kept or draw_samples(self.release, self.config, self.seed))

    def export(self, with_rows: bool) -> Export:
        vocabulary = self.release.vocabulary()
        provenance = {"generator": GENERATOR, "version": version("sosynth"), "seed": str(self.seed)}
        provenance |= private_provenance(now(), self.release.epsilon, self.release.delta)
        dataset = self.part.iris.dataset
        about = described_as_rdf(dataset, "synthetic", False, provenance, "", vocabulary.declared)

        def rdf(head: bytes, render: Callable[[Mapping[str, pa.Table], PartIris], Iterable[bytes]]) -> Iterator[bytes]:
            yield head
            for batch in self.part.main.batches():
                tables = {name: parquet.decode(name, table.content) for name, table in batch.items()}
                yield from render(tables, self.part.iris)

        return Export(
            observations=pd.concat(self.frames(), ignore_index=True) if with_rows else next(self.frames())[:0],
            read_batches=None if with_rows else self.frames,
            origin="synthetic",
            attributes=self.attributes,
            vocabulary=vocabulary,
            identifier=dataset.rpartition("/")[2],
            provenance=provenance,
            ntriples=partial(rdf, about, table_ntriples),
            turtle=partial(rdf, as_turtle(about), table_turtle),
        )
