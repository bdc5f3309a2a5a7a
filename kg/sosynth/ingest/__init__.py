"""From files to observation frames, with an account of every value that is not in them."""

from sosynth.ingest.parsed import ParsedInput
from sosynth.ingest.reader import read_files, read_partitions

__all__ = ["ParsedInput", "read_files", "read_partitions"]
