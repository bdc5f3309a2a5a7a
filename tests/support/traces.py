"""Looks for a withdrawn participant in every file of a workspace."""

import csv
import gzip
import zipfile

import pyarrow.parquet as pq
import pyoxigraph as ox

from sosynth import simulation

WHO, VALUE = "Wq7Zx9Kp", 31337


def marked_rows(**size):
    """A simulated study in which one subject's name and steps are like nothing else."""
    rows = simulation.simulate("daily", **size).replace({"subject": {"P03": WHO}})
    rows.loc[(rows["subject"] == WHO) & (rows["property"] == "steps"), "value"] = VALUE
    return rows


def traces(folder):
    return sum(WHO.encode() in each or f'"{VALUE}"'.encode() in each for each in _everything_in(folder))


def _everything_in(folder):
    """Each file's bytes, and what its compressed parts hold."""
    for file in (each for each in folder.rglob("*") if each.is_file()):
        yield file.read_bytes()
        if file.suffix == ".zip":
            with zipfile.ZipFile(file) as archive:
                yield from map(archive.read, archive.namelist())
        elif file.suffix == ".gz":
            yield gzip.decompress(file.read_bytes())
        elif file.suffix == ".parquet":
            yield pq.read_table(file).to_pandas().to_csv(quoting=csv.QUOTE_ALL, float_format="%g").encode()
        elif file.name == "CURRENT":
            yield ox.Store.read_only(str(file.parent)).dump(format=ox.RdfFormat.N_QUADS)
