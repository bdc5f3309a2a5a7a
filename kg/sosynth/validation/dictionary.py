"""A code for each distinct term of a graph. The nodes and times of node tables get theirs without becoming text."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sosynth.mapping.blocks import TypedTerms
from sosynth.mapping.kinds import DATE_TIME, VARCHAR, TermKind
from sosynth.mapping.rendering import distinct_rows


class Segment(NamedTuple):
    """Distinct typed terms, with consecutive codes."""

    start: int
    terms: TypedTerms

    @property
    def codes(self) -> slice:
        return slice(self.start, self.start + len(self.terms.columns[0]))


class TermDictionary:
    """The codes of terms given as text come first. `codes` has those of each column that it was made from."""

    def __init__(self, columns: Sequence[pa.Array | TypedTerms]) -> None:
        given_as_text = [each for each in columns if not isinstance(each, TypedTerms)]
        typed = [each for each in columns if isinstance(each, TypedTerms)]
        self.texts, text_codes = _encode_text(given_as_text)
        if _may_overlap(self.texts, typed):
            columns = given_as_text = [each.rendered() if isinstance(each, TypedTerms) else each for each in columns]
            typed, (self.texts, text_codes) = [], _encode_text(given_as_text)
        self.segments: list[Segment] = []
        self._rendered: dict[str, int] = {}
        codes = {False: iter(text_codes), True: iter(self._encode_typed(typed))}
        self.codes: list[np.ndarray] = [next(codes[isinstance(each, TypedTerms)]) for each in columns]

    def __len__(self) -> int:
        return self.segments[-1].codes.stop if self.segments else len(self.texts)

    def text(self, codes: np.ndarray) -> list[str]:
        """N-Triples terms."""
        found = np.empty(len(codes), object)
        is_text = codes < len(self.texts)
        found[is_text] = self.texts.take(codes[is_text]).to_pylist()
        for segment in self.segments:
            if (own := (codes >= segment.start) & (codes < segment.codes.stop)).any():
                found[own] = texts = segment.terms.take(codes[own] - segment.start).rendered().to_pylist()
                self._rendered.update(zip(texts, codes[own].tolist(), strict=True))
        return found.tolist()

    def find(self, terms: Iterable[str]) -> np.ndarray:
        """The codes of those that it has. A typed term is found only once `text` has given it."""
        wanted = set(terms)
        as_text = pc.indices_nonzero(pc.is_in(self.texts, pa.array(wanted, VARCHAR))).to_pylist()
        return np.array([*as_text, *(self._rendered[each] for each in wanted & self._rendered.keys())], np.int32)

    def _encode_typed(self, columns: Sequence[TypedTerms]) -> list[np.ndarray]:
        """Arrays that several columns share are hashed once."""
        groups: dict[tuple[TermKind, str], dict[int, Sequence[pa.Array]]] = defaultdict(dict)
        for each in columns:
            groups[each.kind, each.part][id(each.columns)] = each.columns
        shared: dict[int, np.ndarray] = {}
        for (kind, part), members in groups.items():
            keys = [_concatenated(arrays) for arrays in zip(*members.values(), strict=True)]
            codes, firsts = distinct_rows(keys)
            bounds = np.cumsum([len(each[0]) for each in members.values()])
            shared |= dict(zip(members, np.split(codes.astype(np.int32) + len(self), bounds), strict=False))
            self.segments.append(Segment(len(self), TypedTerms(kind, part, [each.take(firsts) for each in keys])))
        return [shared[id(each.columns)][slice(None) if each.rows is None else each.rows] for each in columns]


def _concatenated(arrays: Sequence[pa.Array]) -> pa.Array:
    if len(arrays) == 1:
        return arrays[0]
    is_text = any(pa.types.is_dictionary(each.type) for each in arrays)
    if is_text:
        arrays = [each.dictionary_encode().cast(pa.dictionary(pa.int32(), VARCHAR)) for each in arrays]
    return pa.chunked_array(arrays).unify_dictionaries().combine_chunks()


def _may_overlap(texts: pa.Array, typed: Sequence[TypedTerms]) -> bool:
    """Whether a term given as text, as in a user's shapes, could be one of the typed ones."""
    if not typed:
        return False
    tests = [pc.starts_with(texts, f"<{part}/") for part in {each.part for each in typed if each.part}]
    return any(each.true_count for each in [*tests, pc.ends_with(texts, f"^^<{DATE_TIME.datatype}>")])


def _encode_text(columns: list[pa.Array]) -> tuple[pa.Array, list[np.ndarray]]:
    """The distinct terms and each column's codes. Text that columns share is hashed once."""
    texts = [column.dictionary if pa.types.is_dictionary(column.type) else column for column in columns]
    addresses = [(text.offset, len(text), *(buffer.address for buffer in text.buffers() if buffer)) for text in texts]
    shared = dict(zip(addresses, texts, strict=True))
    # A dictionary may hold a null that no row refers to.
    encoded = pc.dictionary_encode(pa.chunked_array([text.fill_null("<>") for text in shared.values()], VARCHAR))
    flat = np.concatenate([np.empty(0, np.int32), *(chunk.indices.to_numpy() for chunk in encoded.chunks)])
    codes = dict(zip(shared, np.split(flat, np.cumsum([len(text) for text in shared.values()])), strict=False))
    return encoded.chunks[-1].dictionary, [
        codes[address] if text is column else codes[address].take(column.indices.to_numpy())
        for column, text, address in zip(columns, texts, addresses, strict=True)
    ]
