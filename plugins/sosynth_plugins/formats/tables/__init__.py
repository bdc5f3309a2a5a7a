"""Tables as people save them: reading, writing, and mapping their columns to observations."""

from sosynth_plugins.formats.tables.table import InputTable, RowBatch, find_table

__all__ = ["InputTable", "RowBatch", "find_table"]
