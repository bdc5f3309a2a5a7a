"""`generate`: `fit` and `sample` as one command."""

from sosynth.catalog.catalog import DATASET
from sosynth.generation.request import SampleConfig
from sosynth.repository.backend import Backend
from sosynth.services.drop import Undo
from sosynth.services.fit import FitConfig, fit, is_fitted
from sosynth.services.sample import sample


def generate(backend: Backend, dataset: str, name: str, fit_config: FitConfig, sample_config: SampleConfig) -> None:
    fit_config.check_for(sample_config)
    backend.catalog().require_free(name, DATASET)
    with Undo(backend) as undo:
        ensure_fitted(backend, dataset, name, fit_config, undo)
        sample(backend, name, name, sample_config, fit_config.seed)


def ensure_fitted(backend: Backend, dataset: str, name: str, config: FitConfig, undo: Undo) -> None:
    """Goes on with the model of an interrupted run, where there is one."""
    if not is_fitted(backend, dataset, name, config):
        fit(backend, dataset, name, config)
        if config.epsilon is None:  # A private model has cost budget, and cannot be had again for free.
            undo.model(name)
