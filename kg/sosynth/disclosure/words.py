"""Tells known terms from text that reads as a note or as someone's name."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from itertools import pairwise
from typing import Any

from sosynth.disclosure import MIN_GROUP_SIZE
from sosynth.rdf.namespaces import node, ontology

_MAX_TERM_WORDS = 5
_COUNTER = re.compile(r"[a-z]?( ?\d{1,2})?")
"""Tells like things apart, as in `R1_Sleep`. More could be initials, a date or a serial number."""
_NUMBER = re.compile(r"[<>]?=?-?\d{1,4}(\.\d+)?")
_NOTE = re.compile(
    r"""[!?;"\n] | \w{4}\.(\s|$)                  # a sentence
    | \b(he|she|his|her|him|my|me|we|our)\b       # about somebody
    | \w@\w | :// | www\.                         # an address
    | \d([ ()-]{0,2}\d){8}                        # a telephone or record number
    | \d{1,4}(?P<mark>[./-])\d\d?(?P=mark)\d{2,4} # a date
    """,
    re.VERBOSE | re.IGNORECASE,
)
_TITLES = frozenset({"mr", "mrs", "miss", "dr", "prof", "herr", "frau", "mme", "aunt", "uncle"})
_NAME_LOCALES = "en_US en_GB en_IN de_DE es_ES fr_FR it_IT nl_NL no_NO pl_PL pt_BR sv_SE"
_ORDINARY_WORDS = """
    april asian august bell best birch bird branch bright case cases christian colon company cousin del diamond
    doctor dutch else english farmer field fields french gene german glass grant gross harm iris irish job june
    junior key kick line little lot love major male mark marks master max may min minor more odd pace page parent
    park price real rice rich said sharp singleton smart snow stone storm tone walker ward wood
"""
"""Words that the lists of names hold too, but that in data mostly have their ordinary meaning."""
_EPONYM = re.compile(
    r"parkinson|[^\W\d_]+(['\u2019]?s)?[ _-](disease|syndrome|lymphoma|palsy|scale|score)", re.IGNORECASE
)
_ORDINARY_ENDING = re.compile(r"...(ly|ing|ed|ion|ive|ial|ble|ous|ment|ness|ate|[^v]ic|itis|osis)$")
_STATEMENT = re.compile(r"I (am|have|feel|can|do) [a-z ,/-]{1,80}")
"""An answer on a questionnaire, such as EQ-5D's."""
_MIN_NAME_LETTERS = 3
_MIN_EMBEDDED_LETTERS = 6
"""A subject's name of this length is not inside another word by accident."""


def split_words(text: str) -> list[str]:
    """`MargaretOlsen_2` has three words."""
    spaced = "".join(f" {now}" if before.islower() and now.isupper() else now for before, now in pairwise(f" {text}"))
    return re.findall(r"[^\W\d_]+|\d+", spaced)


@cache
def word_list(name: str) -> frozenset[str]:
    """One of the ontology's lists, such as `sos:PlaceWords`."""
    quads: Any = ontology().quads_for_pattern(node(name), node("sos:word"), None)
    return frozenset(quad.object.value for quad in quads)


@cache
def _known_words() -> frozenset[str]:
    return word_list("sos:PlaceWords") | word_list("sos:ActivityWords")


def is_known_term(text: str) -> bool:
    """Whether it is a small number, or a few of the ontology's words with at most a counter."""
    if _NUMBER.fullmatch(text):
        return True
    words = [word.casefold() for word in split_words(text)]
    rest = " ".join(word for word in words if word not in _known_words())
    return len(words) <= _MAX_TERM_WORDS and bool(_COUNTER.fullmatch(rest))


def reads_as_note(text: str, max_words: int) -> bool:
    if _NUMBER.fullmatch(text) or _STATEMENT.fullmatch(text):
        return False
    return len(split_words(text)) > max_words or bool(_NOTE.search(text.replace("_", " ")))


def reads_as_name(text: str) -> bool:
    """Whether it holds a title before another word, or a common given name or surname that is no illness's."""
    words = [word.casefold() for word in split_words(_EPONYM.sub(" ", text))]
    if not _TITLES.isdisjoint(words[:-1]):
        return True
    unknown = {word for word in words if len(word) >= _MIN_NAME_LETTERS} - _known_words()
    return bool(unknown) and not unknown.isdisjoint(_common_names())


def has_proper_noun(text: str) -> bool:
    """Whether two capitalised words that are not ordinary follow each other, as in a name that no list has."""
    words = split_words(_EPONYM.sub(" ", text))
    return any(all(word.istitle() and not _is_ordinary(word.casefold()) for word in pair) for pair in pairwise(words))


def _is_ordinary(word: str) -> bool:
    return word in _known_words() or bool(_ORDINARY_ENDING.search(word)) or word in _common_words()


@cache
def _common_words() -> frozenset[str]:
    english = import_module("faker.providers.lorem.en_US").Provider
    return frozenset(
        word.casefold() for words in (english.word_list, *english.parts_of_speech.values()) for word in words
    )


@cache
def _common_names() -> frozenset[str]:
    providers = [import_module(f"faker.providers.person.{locale}").Provider for locale in _NAME_LOCALES.split()]
    names = {name.casefold() for each in providers for name in (*each.first_names, *each.last_names)}
    return frozenset(names - set(_ORDINARY_WORDS.split()))


class SubjectNames:
    """Finds the names of a data set's subjects in other text."""

    def __init__(self, subjects: Iterable[str]) -> None:
        names = {tuple(word.casefold() for word in split_words(name)) for name in subjects}
        holders = Counter(word for name in names for word in set(name))
        # A word that many subjects have, as in `control_7`, names their group.
        self._words = {
            word
            for word, count in holders.items()
            if len(word) >= _MIN_NAME_LETTERS and word.isalpha() and count < MIN_GROUP_SIZE
        } - _known_words()
        # A short number such as 12 is in other text by accident.
        self._whole = {name for name in names if len(name) > 1 or (name and len(name[0]) >= _MIN_EMBEDDED_LETTERS)}
        self._lengths = {len(name) for name in self._whole}
        self._embedded = [word for word in self._words if len(word) >= _MIN_EMBEDDED_LETTERS]

    def occur_in(self, text: str) -> bool:
        words = tuple(word.casefold() for word in split_words(text))
        runs = (words[start : start + length] for length in self._lengths for start in range(len(words) - length + 1))
        return (
            not self._words.isdisjoint(words)
            or not self._whole.isdisjoint(runs)
            or any(name in word for name in self._embedded for word in words)
        )
