"""What an exporter is given."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd

from sosynth.observations.vocabulary import Vocabulary
from sosynth.plugin.base import Plugin
from sosynth.plugin.importer import Origin


@dataclass(frozen=True)
class Export:
    """A data set on its way out. For a sample meant for sharing, all that is in here may be written."""

    observations: pd.DataFrame
    """An observation frame. With `--timezone`, the core has already given every time its offset."""
    origin: Origin = "real"
    attributes: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Indexed by subject, with a text column for each attribute. Empty text is unknown."""
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    identifier: str = ""
    """The data set's minted id."""
    provenance: Mapping[str, str] = field(default_factory=dict)
    """`created` and, for a sample, `generator`, `version` and `seed`."""
    layouts: Sequence[dict[str, Any]] = ()
    """The distinct `Batch.layout` of the files that the data, or a sample's training data, came from."""
    ntriples: Callable[[], Iterator[bytes]] = lambda: iter(())
    """Streams the data set's graph and its provenance as N-Triples, in pieces of whole lines."""
    notice: str = ""
    """A warning that the data is not for sharing. Write it where the format has a place for one."""
    turtle: Callable[[], Iterator[bytes]] = lambda: iter(())
    """The same as `ntriples`, as one Turtle document."""
    read_batches: Callable[[], Iterator[pd.DataFrame]] | None = None
    """Set by the core in place of `observations`, for an exporter that `writes_batches`."""

    def batches(self) -> Iterator["Export"]:
        """This export with the observations of some whole subjects at a time. There is at least one, and it can be
        called again."""
        for rows in self.read_batches() if self.read_batches else [self.observations]:
            yield replace(self, observations=rows, read_batches=None)


class Exporter(Plugin, ABC):
    """Writes one file format. Register it under the entry-point group `sosynth.exporters`."""

    suffixes: ClassVar[tuple[str, ...]] = ()
    """File endings, such as `.ttl`, that choose this format where the user names none."""
    writes_graph: ClassVar[bool] = False
    """It uses `ntriples` or `turtle` and not `observations`, which the core then need not read."""
    writes_batches: ClassVar[bool] = False
    """It uses `batches()` and not `observations`, and so can write more than fits in memory."""

    @abstractmethod
    def write(self, export: Export, path: Path) -> list[str]:
        """Create a file at `path`, or a folder where the format needs several files.

        The core moves it into place once it is whole. Return what the user should be told, such as how many
        observations the format could not hold. Raise `SosynthError` where the data does not suit the format.
        """

    def tables(self, export: Export) -> Iterable[pd.DataFrame]:
        """For a format of tables: the cells that `write` would write, as text. A table may come in pieces."""
        raise NotImplementedError
