"""The IRIs of a part and of its graphs."""

from typing import NamedTuple

_IMPLAUSIBLE = "/implausible"


class PartIris(NamedTuple):
    part: str
    """Also the name of its main graph."""
    scope: str
    """The part under which the data set's subjects, sensors and episodes lie. An appended part shares the first's."""

    @classmethod
    def standalone(cls, part: str) -> "PartIris":
        return cls(part, part)

    @property
    def dataset(self) -> str:
        return self.part.rpartition("/")[0]

    @property
    def implausible_graph(self) -> str:
        return self.part + _IMPLAUSIBLE


def part_of(graph: str) -> str:
    return graph.removesuffix(_IMPLAUSIBLE)
