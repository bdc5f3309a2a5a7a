"""From files to one observation frame, with an account of every value that is not in it."""

from sosynth.ingest.reader import ParsedInput, read_files

__all__ = ["ParsedInput", "read_files"]
