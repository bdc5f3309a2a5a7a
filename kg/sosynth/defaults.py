"""Defaults that the API's signatures show, and so must be known before anything heavy is imported."""

DEFAULT_GENERATOR = "cohort"
DEFAULT_SHARE = 0.2
"""Of the data, held out from the generator."""
