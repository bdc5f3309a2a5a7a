"""Short names for other people's IRIs."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from urllib.parse import unquote

_MAX_SEGMENTS = 8


def last_segment(text: str) -> str:
    return _segments(text)[-1]


def _segments(text: str) -> list[str]:
    return [unquote(each) for each in re.split(r"[/#:]+", text) if each][-_MAX_SEGMENTS:] or [""]


class IriNamer:
    """Gives each IRI the shortest ending that no other has and that is more than a number, such as `sensor/926`."""

    def __init__(self, transform: Callable[[str], str] = str) -> None:
        self._transform = transform
        self._names: dict[str, str] = {}
        self._taken: set[str] = set()

    def of(self, terms: Iterable[str], file: int) -> list[str]:
        """For IRIs and blank nodes in N-Triples form. A blank node means nothing outside its file."""
        keys = [f"node/{file}-{index}" if term.startswith("_:") else term[1:-1] for index, term in enumerate(terms, 1)]
        suffixes = {key: self._suffixes(key) for key in keys if key not in self._names}
        shared = Counter(name for candidates in suffixes.values() for name in set(candidates))
        for key, candidates in suffixes.items():
            free = (name for name in candidates if shared[name] == 1 and name not in self._taken)
            self._names[key] = (
                next(free, None) or f"{candidates[0] if candidates else 'unnamed'}-{len(self._names) + 1}"
            )
            self._taken.add(self._names[key])
        return [self._names[key] for key in keys]

    def _suffixes(self, key: str) -> list[str]:
        segments = _segments(key)
        suffixes = (self._transform("/".join(segments[-count:])) for count in range(1, len(segments) + 1))
        return [each for each in suffixes if re.search(r"[^\d/.-]", each)]
