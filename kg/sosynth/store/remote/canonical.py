"""A server's result, checked to hold only terms, and spelled as the embedded store would spell them."""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc
import pyoxigraph as ox

from sosynth.rdf.namespaces import iri

_DOUBLE, _DATE_TIME = (f'"^^<{iri(name)}>' for name in ("xsd:double", "xsd:dateTime"))
_TERM = r'^(<[^<>]*>|<<.*>>|_:\S+|".*"(\^\^<[^<>]*>|@[\w-]+)?|[+-]?[\d.]+([eE][+-]?\d+)?|true|false)$'


def canonical(table: pa.Table, has_decimals: bool, respellings: Mapping[str, str] | None = None) -> pa.Table:
    """Without `has_decimals`, a bare `1.5` is a double. Raises `ValueError` for a cell that is no term."""
    columns = {}
    for name in table.column_names:
        column = table[name].combine_chunks()
        terms = column.dictionary
        for pattern, replacement in (respellings or {}).items():
            terms = pc.replace_substring_regex(terms, pattern, replacement)
        spelled = pc.dictionary_encode(_spelled(terms, has_decimals))
        columns[name] = pa.DictionaryArray.from_arrays(spelled.indices.take(column.indices), spelled.dictionary)
    return pa.table(columns) if columns else table


def _spelled(terms: pa.Array, has_decimals: bool) -> pa.Array:
    if len(strays := terms.filter(pc.invert(pc.match_substring_regex(terms, _TERM)))):
        raise ValueError(strays[0].as_py())
    if (escaped := pc.match_substring_regex(terms, r"\\[uU]|[\x00-\x1f\x7f]")).true_count:
        lines = "".join(f"<a:s> <a:p> {each} .\n" for each in terms.filter(escaped).to_pylist())
        parsed = [str(each.object) for each in ox.parse(lines, ox.RdfFormat.TURTLE, lenient=True)]
        terms = pc.replace_with_mask(terms, escaped, pa.array(parsed, terms.type))
    if (doubles := pc.match_substring_regex(terms, rf"^[-+\d.]*[eE{'' if has_decimals else '.'}]")).true_count:
        digits = terms.filter(doubles).cast(pa.float64()).cast(terms.type)
        terms = pc.replace_with_mask(terms, doubles, pc.replace_substring_regex(digits, "^(.+)$", rf'"\1{_DOUBLE}'))
    if (times := pc.ends_with(terms, _DATE_TIME)).true_count:
        short = pc.replace_substring_regex(terms.filter(times), r'(?:(\.\d*[1-9])0+|\.0+)([-+Z"])', r"\1\2")
        terms = pc.replace_with_mask(terms, times, pc.replace_substring_regex(short, '[-+]00:00"', 'Z"'))
    return terms
