"""SHACL validation: the gate on every write, and `validate`."""

from sosynth.validation.checking import check
from sosynth.validation.files import file_blocks, read_blocks
from sosynth.validation.report import ValidationReport

__all__ = ["ValidationReport", "check", "file_blocks", "read_blocks"]
