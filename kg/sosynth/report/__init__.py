"""What is handed over with a synthetic data set: the report page and the data dictionary."""

from sosynth.report.about import About, Step
from sosynth.report.dictionary import data_dictionary
from sosynth.report.page import render

__all__ = ["About", "Step", "data_dictionary", "render"]
