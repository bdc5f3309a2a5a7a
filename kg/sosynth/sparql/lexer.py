"""The little that must be known of a query's text. The guard reads it afterwards, and decides."""

import re

_IRI = r'<[^<>"{}|^`\\\x00-\x20]*+>'
_COMMENT = r"\#[^\r\n]*+"
_WORD = r"[?$@]?(?:[\w:.%-]|\\.)++"
_TEXT = "|".join(rf"{quote}(?:(?!{quote})[^\\]|\\.)*+(?:{quote})?" for quote in ('"""', "'''", '"', "'"))
_GAP = rf"(?:\s|{_COMMENT})*+"
_FROM = rf"FROM(?![\w:.-]){_GAP}(?:NAMED(?![\w:.-]){_GAP})?(?:{_IRI}|{_WORD})"
# Whatever could hold a keyword without being one is taken whole.
_TOKEN = re.compile(rf"(?is)(?P<from>{_FROM})|{_IRI}|{_COMMENT}|{_TEXT}|{_WORD}")
_FORM = re.compile(r"(?i)(SELECT|ASK|CONSTRUCT|DESCRIBE)\w*")


def form_of(query: str) -> str:
    """SELECT, ASK, CONSTRUCT or DESCRIBE, or nothing where the text is no query."""
    return next((form[1].upper() for token in _TOKEN.finditer(query) if (form := _FORM.fullmatch(token[0]))), "")


def without_from(query: str) -> str:
    """With blanks for its `FROM` and `FROM NAMED` clauses, so that an error keeps its line and column."""
    return _TOKEN.sub(lambda token: re.sub(r"\S", " ", token[0]) if token["from"] else token[0], query)


def without_comments(query: str) -> str:
    return _TOKEN.sub(lambda token: " " if token[0][0] == "#" else token[0], query)


def top_level(query: str) -> str:
    """As long as the query, which has no comments, with `_` for what stands inside texts, IRIs and braces."""

    def blanked(token: re.Match[str]) -> str:
        return f"<{'_' * (len(token[0]) - 2)}>" if token[0][0] in "<\"'" and len(token[0]) > 1 else token[0]

    pieces, depth = [], 0
    for piece in re.split("([{}])", _TOKEN.sub(blanked, query)):
        depth -= piece == "}"
        pieces.append("_" * len(piece) if depth else piece)
        depth += piece == "{"
    return "".join(pieces)
