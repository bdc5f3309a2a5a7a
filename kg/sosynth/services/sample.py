"""`sample`: draws from a stored model, and publishes the result with its provenance."""

import json
from collections.abc import Sequence
from dataclasses import asdict

import pyoxigraph as ox

from sosynth.catalog.catalog import DATASET, MODEL, guarantee_of, used
from sosynth.catalog.resource import Resource, mint, now, statements
from sosynth.generation.model import Model, configured
from sosynth.generation.request import SampleConfig
from sosynth.generation.sampling import draw_batches
from sosynth.mapping.iris import PartIris
from sosynth.mapping.tables import SubjectRows
from sosynth.plugin import registry
from sosynth.repository.backend import Backend
from sosynth.repository.staging import StagedPart
from sosynth.repository.write import describe_dataset, write_part
from sosynth.services.resources import read_model_file, require_unchanged


def sample(backend: Backend, model_name: str, name: str, sample_config: SampleConfig, seed: int) -> None:
    with backend.reading() as session:
        record = session.catalog.named(model_name, MODEL)
        session.catalog.require_free(name, DATASET)
        packed, vocabulary = read_model_file(session, record), session.catalog.vocabulary()
    if guarantee_of(record):
        from sosynth.dp.release import Release
        from sosynth.services.private_sample import PrivateSample

        private = PrivateSample(Release.unpack(packed), sample_config, seed, backend.folder.base_iri, backend.progress)
        publish_sample(backend, record, name, private.part, sample_config, seed)
        return
    model = Model.unpack(packed)
    fitting = record.get("prov:wasGeneratedBy")
    plugin = registry.entry("generator", fitting.get("sos:generator"))
    generator = configured(plugin.load(), json.loads(fitting.get("sos:options")))

    dataset = mint(backend.folder.base_iri, "dataset")
    part = StagedPart(PartIris.standalone(f"{dataset}/1"), vocabulary, backend.executor)
    for drawn in draw_batches(generator, model, sample_config, seed, vocabulary, backend.progress, backend.executor):
        flags = part.add(SubjectRows(drawn.frame, drawn.attributes, nominal=set(drawn.frame["subject"].unique())))
        refused = flags.violations if len(flags.violations) or model.keep_implausible else flags.warnings
        if len(refused):
            raise registry.PluginError(
                f"the generator {plugin.name} made {len(refused):,} bad values, the first of "
                f"{drawn.frame.at[refused.index[0], 'property']} ({refused.iloc[0]}); "
                "try another, and tell its authors"
            )
    publish_sample(backend, record, name, part, sample_config, seed, drawn.withheld)


def publish_sample(
    backend: Backend,
    record: Resource,
    name: str,
    part: StagedPart,
    sample_config: SampleConfig,
    seed: int,
    withheld: Sequence[str] = (),
) -> None:
    """`record` is the model's."""
    dataset, fitting = part.iris.dataset, record.get("prov:wasGeneratedBy")
    run = f"{dataset}/sampling"
    with backend.writing() as session:
        session.catalog.require_free(name, DATASET)
        require_unchanged(session, [record], record.name)
        origin = {
            "prov:wasGeneratedBy": ox.NamedNode(run),
            "prov:wasDerivedFrom": used(fitting, DATASET),
            "sos:sameSubjects": sample_config.same_subjects,
            "sos:withheld": list(withheld),
        }
        sampling = {
            "prov:used": record,
            "sos:seed": seed,
            "sos:options": asdict(sample_config),
            "prov:endedAtTime": now(),
        }
        session.catalog.change(
            [
                *write_part(session, part, run),
                *describe_dataset(dataset, name, "synthetic"),
                *statements(dataset, "", origin),
                *statements(run, "sos:Sampling prov:Activity", sampling),
            ]
        )
