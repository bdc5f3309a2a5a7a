import pytest

from sosynth.ingest import read_files
from sosynth.plugin import Export
from sosynth_plugins.exporters.source import SourceTable


@pytest.fixture
def save(tmp_path):
    def save(content, name="table.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def read(save):
    """Reads a table's text, through a mapping's text if there is one."""

    def read(content, mapping=None, **options):
        return read_files(save(content), mapping=save(mapping, "mapping.toml") if mapping else None, **options)

    return read


@pytest.fixture
def source_of(tmp_path):
    """Writes the `source` export of what was read and returns its path. `sample` stands in for a generator's rows."""

    def source_of(parsed, sample=None, exporter=SourceTable):
        export = Export(
            parsed.frame if sample is None else sample,
            attributes=parsed.attributes,
            vocabulary=parsed.vocabulary,
            layouts=parsed.layouts,
            provenance={} if sample is None else {"generator": "cohort"},
        )
        path = tmp_path / f"source-{len(list(tmp_path.glob('source-*')))}"
        exporter().write(export, path)
        return path

    return source_of
