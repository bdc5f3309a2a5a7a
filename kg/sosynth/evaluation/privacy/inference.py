"""Whether the sample tells an attacker, who knows all else about a person, one more fact about them."""

from collections.abc import Iterator

import numpy as np

from sosynth.evaluation.privacy.person_table import PersonTable
from sosynth.evaluation.privacy.risk import Rate, risk_metric
from sosynth.evaluation.privacy.trials import Experiment, targets
from sosynth.evaluation.result import Metric
from sosynth.evaluation.statistics import Array
from sosynth.observations.subsample import subsample_indices

_TITLE = "Inferring one fact about a real person from the others (risk beyond the control)"
_TOLERANCE = 0.05
"""A guessed number is right where it is off by no more than this share."""
_MAX_SECRETS = 12
_MAX_SYNTHETIC = 5000


def inference_metrics(experiment: Experiment, table: PersonTable) -> Iterator[Metric]:
    """A metric for each secret: the attributes first, then the means of series."""
    columns = table.values.columns
    if len(columns) < 2:
        yield Metric("inference", "privacy", _TITLE, unknown="it needs at least two series or attributes")
        return
    secrets = np.argsort(~columns.str.startswith("subject:"), kind="stable")[:_MAX_SECRETS]
    members: list[Array] = []
    non_members: list[Array] = []
    for trial in experiment.trials:
        synthetic = table.values.loc[trial.synthetic[subsample_indices(len(trial.synthetic), _MAX_SYNTHETIC)]]
        for hits, people in ((members, trial.members), (non_members, trial.non_members)):
            known = table.values.loc[targets(people)]
            hits.append(_right_guesses(known.to_numpy(), synthetic.to_numpy(), table.categorical.to_numpy(), secrets))
    attack, control = (np.concatenate(each).mean(axis=0) for each in (members, non_members))
    n_members = min(experiment.n_members, sum(map(len, members)))
    n_non_members = min(experiment.n_non_members, sum(map(len, non_members)))
    for index, secret in enumerate(secrets):
        rates = Rate(attack[index], n_members), Rate(control[index], n_non_members)
        yield risk_metric("inference", _TITLE, *rates, series=columns[secret])


def _right_guesses(people: Array, synthetic: Array, categorical: Array, secrets: Array) -> Array:
    """By person and secret. The guess is the value of the synthetic subject who is nearest in all other columns."""
    both = np.vstack([people, synthetic])
    ranges = np.nan_to_num(np.nanmax(both, axis=0) - np.nanmin(both, axis=0))

    def gower(column: int) -> Array:
        first, second = people[:, [column]], synthetic[:, column]
        difference = np.abs(first - second)
        distance = np.sign(difference) if categorical[column] else difference / (ranges[column] or 1)
        return np.where(np.isnan(distance), np.isnan(first) != np.isnan(second), distance)

    total = sum(map(gower, range(people.shape[1])))
    right = []
    for secret in secrets:
        truth, guess = people[:, secret], synthetic[(total - gower(secret)).argmin(axis=1), secret]
        allowed = 0 if categorical[secret] else _TOLERANCE * np.abs(guess)
        right.append((np.abs(guess - truth) <= allowed) | (np.isnan(guess) & np.isnan(truth)))
    return np.column_stack(right)
