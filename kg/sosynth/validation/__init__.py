"""SHACL validation: the gate on every write, and `validate`."""

from sosynth.validation.checking import check, check_batches
from sosynth.validation.files import file_blocks, read_blocks
from sosynth.validation.report import ValidationReport

__all__ = ["ValidationReport", "check", "check_batches", "file_blocks", "read_blocks"]
