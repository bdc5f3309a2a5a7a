"""Tables as people save them: reading, writing, and mapping their columns to observations."""

from sosynth_plugins.formats.tables.reader import Rows, Table, find_table

__all__ = ["Rows", "Table", "find_table"]
