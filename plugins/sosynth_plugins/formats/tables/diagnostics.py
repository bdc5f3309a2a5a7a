"""What to tell a user whose table no importer knows."""

from difflib import get_close_matches

from sosynth.plugin import ImportSettings, Source
from sosynth_plugins.formats.tables.file_readers import candidate_readers
from sosynth_plugins.formats.tables.mapping_file import load_mapping, mapping_name
from sosynth_plugins.formats.tables.table import possible_tables


def diagnose(source: Source, settings: ImportSettings) -> str | None:
    """Why the file cannot be read as a table, or why the user's mapping does not fit it."""
    if source.head[:2] in (b"\xff\xfe", b"\xfe\xff") and not settings.encoding:
        return "It is UTF-16 text; save it as UTF-8, or pass --encoding utf-16"
    if source.head.startswith(b"\xd0\xcf\x11\xe0"):
        return "It is an old-style or encrypted Office file; save it as xlsx without a password, or as CSV"
    readers = [reader for part in candidate_readers(source, settings) for reader in part]
    tables = [table for reader in readers for table in possible_tables(reader)]
    pairs = [(table, mapping) for mapping in load_mapping(settings.mapping).table for table in tables]
    if not pairs:
        return None
    table, mapping = min(pairs, key=lambda pair: len(pair[1].missing_columns(pair[0])) / len(pair[1].columns))
    name = mapping_name(settings.mapping)
    if mapping.header:
        return f"Its first row after {mapping.skip} lines lacks the {len(mapping.header)} cells of the header in {name}"
    if not mapping.is_for(table):
        return f"It has the columns that {name} names, but not the name of its files or sheet; correct that"
    missing = mapping.missing_columns(table) or [column for column in mapping.columns if column not in table]
    named = [
        column + "".join(f" (it has {close})" for close in get_close_matches(column, table.header, 1))
        for column in missing
    ]
    return f"It lacks columns that {name} names: {', '.join(named)}; correct them, or list them as optional"
