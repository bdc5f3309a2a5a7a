import pytest

from sosynth.ingest import read_files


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
