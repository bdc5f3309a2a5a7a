"""Fits a model formula with statsmodels, with errors clustered by person.

formulaic evaluates parts of a formula as Python. So the text is rebuilt from a short list of tokens, in which columns
have names of our own, and nothing else reaches it.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np
import pandas as pd
from formulaic import model_matrix
from formulaic.errors import FormulaicError
from scipy.linalg import null_space
from statsmodels.genmod.families import Binomial
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.regression.linear_model import OLS

from sosynth.errors import SosynthError, UsageError

_FUNCTIONS = ("C", "I", "center", "exp", "log", "log10", "log2", "scale", "sqrt")
_TOKEN = re.compile(
    rf"(?:np\.)?(?P<function>{'|'.join(_FUNCTIONS)})(?=\s*\()"
    r"|(?P<plain>\d+(\.\d+)?(?![\w.])|\*\*\s*[23](?![\w.]|\s*\*)|\*(?!\*)|[-+/:~()]|\s+)",
    re.ASCII,
)
_MAX_LENGTH = 500
_MAX_TERMS = 200
"""Columns of the design matrix, and so also the values of one grouping."""


@dataclass(frozen=True)
class Formula:
    text: str
    code: str
    """With `v0_`, `v1_` and so on for the columns."""
    columns: list[str]
    """The outcome's come first."""

    def in_own_names(self, code: str) -> str:
        """Only the variables: a group's value, in brackets, stays as it is."""
        return re.sub(r"\[[^]]*]|\bv(\d+)_", lambda found: self.columns[int(found[1])] if found[1] else found[0], code)


def parse(text: str, names: Collection[str]) -> Formula:
    """A name may be written as it is, with underscores for its hyphens, or in backticks."""
    if len(text) > _MAX_LENGTH:
        raise UsageError(f"--formula: over {_MAX_LENGTH} characters; shorten it")
    spellings = {each: name for name in names for each in (name.replace("-", "_"), name, f"`{name}`")}
    longest_first = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
    column = re.compile(rf"({longest_first})(?!\w|-[a-z]|\s*\()")
    code, columns, position = "", [], 0
    while position < len(text):
        if found := column.match(text, position):
            if (name := spellings[found[0]]) not in columns:
                columns.append(name)
            code += f" v{columns.index(name)}_ "
        elif found := _TOKEN.match(text, position):
            code += f" {found['function']}" if found["function"] else re.sub(r"\s", " ", found["plain"])
        else:
            raise UsageError(f"--formula: {_unreadable(text[position:], names)}")
        position = found.end()
    outcome, tilde, predictors = code.partition("~")
    if not tilde or "~" in predictors or "v0_" not in outcome or not predictors.strip():
        raise UsageError(f"--formula {text!r}: write an outcome, a ~ and the predictors, as in 'glucose ~ sex + age'")
    return Formula(text, code, columns)


def _unreadable(rest: str, names: Collection[str]) -> str:
    word = re.match(r"`[^`]*`|[\w-]+", rest)
    if not word:
        return f"cannot use {rest[:10]!r}; a formula has columns, numbers, + - * / : ~ ( ), **2 and **3"
    if rest[word.end() :].lstrip().startswith(("(", ".")):
        return f"{word[0]} is no function; use {', '.join(_FUNCTIONS)}, or give a function in Python"
    close = get_close_matches(word[0].strip("`"), list(names), 1)
    return f"the data has no {word[0]}; " + (f"did you mean {close[0]}?" if close else f"it has {', '.join(names)}")


def fit(formula: Formula, real: pd.DataFrame, synthetic: pd.DataFrame) -> tuple[str, list[pd.DataFrame]]:
    """The kind of model, and for each table every term's `value`, `low` and `high`. Both get the real data's coding."""
    first, second = _coded(formula, [real, synthetic])
    try:
        matrices = model_matrix(formula.code, first, context={"sqrt": np.sqrt})
        others = matrices.model_spec.get_model_matrix(second, context={"sqrt": np.sqrt}) if len(second) else None
    except (FormulaicError, SyntaxError, TypeError, ValueError) as error:
        cause = formula.in_own_names(str(error).splitlines()[0])
        raise UsageError(f"--formula {formula.text!r}: {cause}") from None
    outcomes = list(matrices.lhs.columns)
    logistic = len(outcomes) == 2 and all(name.endswith("]") for name in outcomes)
    if len(outcomes) > 1 and not logistic:
        raise UsageError(f"--formula {formula.text!r}: the outcome must be one number, or a text with two values")
    if matrices.rhs.shape[1] > _MAX_TERMS:
        raise UsageError(f"--formula {formula.text!r}: over {_MAX_TERMS} terms; leave out a grouping with many values")
    pairs = (matrices, first), (others, second)
    fits = [
        _estimates(pair.lhs.iloc[:, -1], pair.rhs, table["subject"], logistic) if pair is not None else None
        for pair, table in pairs
    ]
    if fits[0] is None:
        raise SosynthError(
            f"--formula {formula.text!r}: too few real rows or people have all of {', '.join(formula.columns)}; "
            "leave a column out"
        )
    kind = f"logistic regression of {formula.in_own_names(outcomes[-1])}" if logistic else "least squares"
    return kind, [(fits[0].iloc[:0] if each is None else each).rename(index=formula.in_own_names) for each in fits]


def _coded(formula: Formula, tables: Sequence[pd.DataFrame]) -> list[pd.DataFrame]:
    """The complete rows, under the formula's own names. A value that the real data lacks counts as missing."""
    names = {name: f"v{index}_" for index, name in enumerate(formula.columns)}
    coded = [table[["subject", *names]].rename(columns=names).dropna() for table in tables]
    for name, code in names.items():
        if coded[0][code].dtype.kind in "fiu" and not re.search(rf"C\(\s*{code}", formula.code):
            continue
        levels = sorted(coded[0][code].unique())
        if len(levels) > _MAX_TERMS:
            raise UsageError(f"--formula {formula.text!r}: {name} has over {_MAX_TERMS} values; leave it out")
        coded = [table[table[code].isin(levels)] for table in coded]
        coded = [table.assign(**{code: pd.Categorical(table[code], levels)}) for table in coded]
    return coded


def _estimates(outcome: pd.Series, design: pd.DataFrame, subjects: pd.Series, logistic: bool) -> pd.DataFrame | None:
    """Without the terms that these rows cannot determine, as where a group is absent."""
    finite = np.isfinite(outcome) & np.isfinite(design).all(axis=1)
    y, x = outcome[finite].to_numpy(float), design[finite].to_numpy(float)
    person = pd.factorize(subjects[design.index[finite]])[0]
    if not x.size or len(y) <= x.shape[1] or person.max() < 1:
        return None
    model = GLM(y, x, Binomial()) if logistic else OLS(y, x)
    fitted = model.fit(cov_type="cluster", cov_kwds={"groups": person}, use_t=True)
    table = pd.DataFrame(np.column_stack([fitted.params, fitted.conf_int()]), design.columns, ["value", "low", "high"])
    unit_length = x / np.maximum(np.linalg.norm(x, axis=0), np.finfo(float).tiny)
    determined = np.isclose(null_space(unit_length.T @ unit_length, rcond=1e-12), 0, atol=1e-6).all(axis=1)
    return table[determined]
