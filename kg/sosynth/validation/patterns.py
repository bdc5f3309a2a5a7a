"""`sh:pattern` is an XPath regular expression. This writes it as one of Python's, for both engines."""

import re

_FLAGS = {"s": re.DOTALL, "m": re.MULTILINE, "i": re.IGNORECASE, "x": re.NOFLAG, "q": re.NOFLAG}
_COMMON_SYNTAX = re.compile(r"\^?(?:[\w :/()|?*+{},-]|\[[\w.+-]+\])*\$?")
"""Patterns that mean the same in both languages, but for a final `$`. The gate's own need no translator."""
_CLASS = r"\[(?:\\.|[^\]\\])*\]+"


def python_pattern(pattern: str, flags: str = "") -> str:
    """The Python pattern, with its flags inline. Raises `ValueError` for one that XPath does not allow."""
    if unknown := set(flags) - _FLAGS.keys():
        raise ValueError(f"there is no flag {min(unknown)}")
    if "q" in flags:
        translated = re.escape(pattern)
    elif not flags and _COMMON_SYNTAX.fullmatch(pattern):
        translated = pattern.replace("$", r"\Z")
    else:
        translated = _translate(pattern, flags)
    inline = "".join(flag for flag in "smi" if flag in flags)
    translated = f"(?{inline}){translated}" if inline else translated
    try:
        re.compile(translated)
    except (re.error, OverflowError) as error:
        raise ValueError(str(error)) from None
    return translated


def _translate(pattern: str, flags: str) -> str:
    from elementpath.regex import RegexError, translate_pattern  # Slow to import.

    # Python's verbose mode would also take `#` for a comment, so the whitespace is removed here.
    if "x" in flags:
        pattern = re.sub(rf"({_CLASS}|\\\S)|[ \t\r\n]", lambda match: match[1] or "", pattern)
    # elementpath gives `\w` and `\s` their XPath meaning only inside a character class.
    pattern = re.sub(rf"(\\[wWsS])|\\.|{_CLASS}", lambda match: f"[{match[1]}]" if match[1] else match[0], pattern)
    try:
        return translate_pattern(pattern, sum(_FLAGS[flag] for flag in set(flags)))
    except RegexError as error:
        raise ValueError(str(error)) from None
