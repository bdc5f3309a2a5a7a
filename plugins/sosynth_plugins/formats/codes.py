"""Clinical codes that a mapping file maps, and a list of those that nothing does. FHIR and OMOP share both."""

from collections import Counter

from sosynth.plugin import ImportSettings, Property, ucum, untyped_property
from sosynth_plugins.formats.declarations import hyphenated
from sosynth_plugins.formats.tables.mapping import CodeMapping
from sosynth_plugins.formats.tables.mapping_file import check_properties, load_mapping
from sosynth_plugins.formats.tables.measure_names import slug

_LISTED = 40
_UNIT_CHARACTERS = 60
_SHOWN_CHARACTERS = 120


def mapped_codes(settings: ImportSettings) -> tuple[dict[str, CodeMapping], list[Property]]:
    """The `[codes]` of the user's mapping file, and the properties that it declares."""
    mapping = load_mapping(settings.mapping)
    check_properties(mapping.codes.items(), settings.vocabulary.extended(mapping.declared), settings.mapping)
    return mapping.codes, mapping.declared


def untyped_for_code(code: str, display: str, unit: str | None) -> Property:
    """For a private release, the property of a code that nothing declares: as `ferritin-2276-4-as-ng-per-ml`.

    It follows from one value's own coding. `unit` is `None` for text.
    """
    stem = "-".join(filter(None, [slug(display), hyphenated(code)])) if display else slug(code)
    return untyped_property(stem, unit if unit is None else ucum(unit[:_UNIT_CHARACTERS]) or "1")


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
