from dataclasses import field

import numpy as np
import pytest

from sosynth.generation import model_file
from sosynth.plugin import Array, ModelPart, pack, unpack


class Table(ModelPart, tag="table"):
    cells: Array


class Shelf(ModelPart, tag="shelf"):
    tables: dict[str, list[Table | None]]


def test_parts_come_back_from_a_model_file():
    state = model_file.unpack(model_file.pack(pack({"shelf": Shelf({"a": [None, Table(np.eye(2))]})})))
    assert (unpack(state, Shelf)["shelf"].tables["a"][1].cells == np.eye(2)).all()


def test_a_class_and_a_field_can_be_renamed_and_a_field_added():
    class Grid(ModelPart, tag="table"):
        values: Array = field(metadata={"key": "cells"})
        unit: str = "m"

    grid = unpack(pack(Table(np.ones(1))), Grid)
    assert (type(grid), list(grid.values), grid.unit) == (Grid, [1], "m")


def test_another_class_with_the_same_tag_matters_only_in_the_same_model():
    class Other(ModelPart, tag="table"):
        legs: int

    assert isinstance(unpack(pack(Table(np.ones(1))), Table), Table)
    with pytest.raises(TypeError, match="same tag 'table'"):
        unpack({}, Shelf, Other)
    with pytest.raises(TypeError, match="no class was given for the model part 'shelf'"):
        unpack(pack(Shelf({})), Table)
