"""From references to the names of subjects, episodes and sensors.

A reference first becomes a key, which is `SCOPE|ID`. A server's base URL is the scope of its ids. Any other URL, and
any identifier, is an alias, which means little until the resource that it names has been read.
"""

import re
from functools import lru_cache
from urllib.parse import unquote

from sosynth_plugins.formats.fhir.terms import NAME, JsonObject, text

_RESTFUL = re.compile(r"(?P<base>https?://[^|]*/)?(?P<type>[A-Z][A-Za-z]+)/(?P<id>[^/]+)(/_history/[^/]+)?")
_SEARCH = re.compile(r"(?P<type>[A-Z][A-Za-z]+)\?identifier=((?P<system>[^|]*)\|)?(?P<value>.+)")
_ALIAS = "?"
_UNSCOPED = ("", NAME, f"{_ALIAS}urn:uuid:")

ResolvedReference = tuple[str, str]
"""The type of a reference's target, where it shows, and its key."""


def base_of(url: str) -> str:
    """The server against which the references in a Bundle's entry are resolved."""
    return _base_of_type(url.rpartition("/")[0]) if url.startswith("http") else ""


@lru_cache(maxsize=256)
def _base_of_type(url: str) -> str:
    found = _RESTFUL.fullmatch(f"{url}/id")
    return (found["base"] or "") if found else ""


def key_of(reference: JsonObject, base: str) -> ResolvedReference:
    """`display` is ignored, as it holds people's names."""
    target, identifier = text(reference.get("reference")), reference.get("identifier")
    if identifier and (not target or identifier.get("system") == NAME):
        return text(reference.get("type")).rpartition("/")[2], _identifier_key(identifier)
    return _literal_key(target, base)


def own_key(resource: JsonObject, url: str) -> str:
    """The key under which others refer to this resource. Empty if they cannot."""
    aliases, given = _aliases(resource, url), text(resource.get("id"))
    if named := [each for each in aliases if each.startswith(f"{NAME}|")]:
        return named[0]
    return f"|{given}" if given and not base_of(url) else next(iter(aliases), "")


@lru_cache(maxsize=4096)
def _literal_key(target: str, base: str) -> ResolvedReference:
    if found := _RESTFUL.fullmatch(target):
        return found["type"], f"{found['base'] or base}|{found['id']}"
    if found := _SEARCH.fullmatch(unquote(target)):
        return found["type"], _identifier_key(found.groupdict())
    if ":" in target:
        last = re.split(r"[:/]", target.rstrip(":/"))[-1]
        return "", f"{_ALIAS}{target.removesuffix(last).replace('|', '')}|{last}"
    return "", target and f"{base}|{target}"


def _identifier_key(identifier: JsonObject) -> str:
    system, value = text(identifier.get("system")), text(identifier.get("value"))
    return value and f"{'' if system == NAME else _ALIAS}{system.replace('|', '')}|{value}"


def _aliases(resource: JsonObject, url: str) -> list[str]:
    keys = [_literal_key(url, "")[1], *map(_identifier_key, resource.get("identifier", ()))]
    return [key for key in keys if key]


class ReferenceIndex:
    """The names for one type of resource. Each resource adds its aliases, which may rename what others refer to."""

    def __init__(self) -> None:
        self._targets: dict[str, str] = {}
        self._scopes: dict[str, str] = {}

    def add(self, resource: JsonObject, url: str) -> str:
        """Learn a resource's aliases, and return its key."""
        key = own_key(resource, url)
        self._targets.update((each, key) for each in _aliases(resource, url) if each.startswith(_ALIAS))
        return key

    def is_unresolved(self, key: str) -> bool:
        return key.startswith(_ALIAS) and key not in self._targets

    def name(self, key: str) -> str:
        """The id. Where two servers or systems use one id for different things, the second keeps its scope."""
        scope, _, short = self._targets.get(key, key).partition("|")
        if scope in _UNSCOPED or self._scopes.setdefault(short, scope) == scope:
            return short
        return _scoped(scope, short)


class LiteralIndex(ReferenceIndex):
    """For a private release: a name follows from the reference alone, so each resource is one subject's."""

    def add(self, resource: JsonObject, url: str) -> str:
        """In a Bundle, others refer to a resource by its `fullUrl`."""
        key = own_key(resource, url)
        return key if key.startswith(f"{NAME}|") else _literal_key(url, "")[1] or key

    def name(self, key: str) -> str:
        scope, _, short = key.partition("|")
        return short if scope in _UNSCOPED else _scoped(scope, short)


def _scoped(scope: str, short: str) -> str:
    return f"{scope.removeprefix(_ALIAS).rstrip('/')}/{short}"
