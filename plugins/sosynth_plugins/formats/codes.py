"""Clinical codes that a mapping file maps, and a list of those that nothing does. FHIR and OMOP share both."""

from collections import Counter
from difflib import get_close_matches

from sosynth.plugin import ImportSettings, InputError, Property
from sosynth_plugins.formats.tables.mapping import CodeMapping, load_mapping

_LISTED = 40
_SHOWN_CHARACTERS = 120


def mapped_codes(settings: ImportSettings) -> tuple[dict[str, CodeMapping], list[Property]]:
    """The `[codes]` of the user's mapping file, and the properties that it declares."""
    mapping = load_mapping(settings.mapping)
    vocabulary = settings.vocabulary.extended(mapping.declared)
    codes = getattr(mapping, "codes", {})
    for code, each in codes.items():
        if each.property not in vocabulary:
            close = get_close_matches(each.property, list(vocabulary), 1)
            raise InputError(
                f"the mapping maps {code} to the unknown property {each.property!r}; "
                f"{f'write {close[0]}' if close else 'correct it'}, or declare it under [properties.{each.property}]"
            )
    return codes, mapping.declared


def unmatched_note(counts: Counter[tuple[str, str, str]]) -> str:
    """Lists codes, each with its display text and unit, by how many values they have."""
    lines = [
        f'{count:,} x "{code}"' + (f" {display}" if display else "") + (f" ({unit})" if unit else "")
        for (code, display, unit), count in counts.most_common(_LISTED)
    ]
    if len(counts) > _LISTED:
        lines.append(f"and {len(counts) - _LISTED:,} more")
    heading = 'codes that match no property; to read one, map it under [codes] in a --mapping file, as "CODE" = "NAME":'
    printable = ("".join(filter(str.isprintable, line[:_SHOWN_CHARACTERS])) for line in lines)
    return "\n    ".join([heading, *printable])
