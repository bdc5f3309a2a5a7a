"""Forward selection of a regression's predictors, for a table with many variables and perhaps few people."""

import numpy as np

from sosynth.plugin import Array

_RELATED_DISCOUNT = 2.5
"""A related predictor needs a t statistic so many times smaller, since it is likelier to matter beforehand."""
_ATTRIBUTE_T = 2
"""The t statistic that an attribute needs, where there are too many to take them all."""
_PEOPLE_PER_TERM = 3
_COLLINEAR = 1e-3
"""A predictor adds nothing once the chosen ones leave no more than this share of its variance."""


def forward_selection(
    predictors: Array, target: Array, is_attribute: Array, is_related: Array, budget: float, threshold: float
) -> tuple[list[int], Array]:
    """The chosen predictors, best first, and their least-squares weights. They are centred, with a norm of 1.

    Attributes come first. The first `budget` predictors need only lower the residual variance, and later ones need a t
    statistic of `threshold`.
    """
    people, count = predictors.shape
    gram, products = (predictors.T @ predictors).astype(float), target @ predictors
    # As predictors are chosen, these become the Cholesky factor and what is orthogonal to the chosen ones.
    factor, variance, cross, unexplained = np.zeros((count, count)), np.ones(count), products.copy(), target @ target
    attribute_t = 0 if is_attribute.sum() <= max(budget, 1) else _ATTRIBUTE_T
    discount = np.where(is_related, _RELATED_DISCOUNT, 1)
    chosen: list[int] = []
    while len(chosen) < min(count, people // _PEOPLE_PER_TERM):
        gain = np.where(variance > _COLLINEAR, cross**2 / np.maximum(variance, _COLLINEAR), -1)
        freedom = people - len(chosen) - 1
        best = int(np.where(is_attribute, gain, -1).argmax())
        if not is_attribute[best] or gain[best] < attribute_t**2 * (max(unexplained, 0) / freedom + 1e-9):
            needed = (threshold if len(chosen) + 1 > budget else 1) / discount
            best = int((gain / needed**2).argmax())
            if gain[best] < needed[best] ** 2 * (max(unexplained - gain[best], 0) / freedom + 1e-9):
                break
        row = (gram[best] - factor[: len(chosen), best] @ factor[: len(chosen)]) / np.sqrt(variance[best])
        factor[len(chosen)] = row
        unexplained -= gain[best]
        cross -= row * cross[best] / np.sqrt(variance[best])
        variance -= row**2
        chosen.append(best)
    return chosen, np.linalg.solve(gram[np.ix_(chosen, chosen)], products[chosen])
