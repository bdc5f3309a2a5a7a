"""The IRIs inside a data graph. One that stands for something with a name ends in that name."""

from dataclasses import dataclass

import pandas as pd
import pyarrow as pa

from sosynth.rdf.triples import join, segments


@dataclass(frozen=True)
class Iris:
    part: str
    scope: str
    """The data set's first part, under which its subjects, sensors and episodes lie."""

    def subjects(self, names: pd.Series) -> pa.Array:
        return join(f"<{self.scope}/subject/", segments(names), ">")

    def owned(self, rows: pd.DataFrame, column: str) -> pa.Array:
        """Each row's `sensor` or `episode`, which belongs to its subject."""
        return join(f"<{self.scope}/{column}/", segments(rows["subject"]), "/", segments(rows[column]), ">")

    def local(self, kind: str, *pieces: object) -> pa.Array:
        """Nodes that belong to this part alone."""
        return join(f"<{self.part}/{kind}/", *pieces, ">")
