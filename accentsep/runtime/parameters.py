"""Checks of an estimator's parameters and rows, without pydantic, which saved models lack."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, NamedTuple, get_args

import numpy as np
from sklearn.utils.validation import validate_data

from accentsep.errors import InputError


class Rule(NamedTuple):
    accepts: Callable[[Any], bool]
    wanted: str

    def or_none(self) -> "Rule":
        return Rule(lambda value: value is None or self.accepts(value), f"{self.wanted}, or None")


def one_of(literal: Any) -> Rule:
    return Rule(get_args(literal).__contains__, f"one of {', '.join(get_args(literal))}")


def integer(least: int) -> Rule:
    return Rule(
        lambda v: isinstance(v, Integral) and int(v) >= least, f"a whole number from {least}"
    )


def _number(accepts: Callable[[Any], bool], wanted: str) -> Rule:
    return Rule(lambda v: isinstance(v, Real) and math.isfinite(v) and accepts(v), wanted)


POSITIVE = _number(lambda value: value > 0, "a positive number")
NON_NEGATIVE = _number(lambda value: value >= 0, "a number from 0")
FRACTION = _number(lambda value: 0 <= value <= 1, "a number from 0 to 1")


def check_parameters(estimator: object, **rules: Rule) -> None:
    for name, rule in rules.items():
        if not rule.accepts(value := getattr(estimator, name)):
            raise InputError(f"`{name}` cannot be {value!r}; give {rule.wanted}")


def check_rows(estimator: Any, X: Any, reset: bool = True) -> np.ndarray:
    """scikit-learn's `validate_data`, skipped for a finite float array of the right width.

    A trial makes some 30 of these checks, which would take a quarter of its time on a small table.
    """
    is_plain = type(X) is np.ndarray and X.ndim == 2 and X.dtype == np.float64 and X.size > 0
    if is_plain and not hasattr(estimator, "feature_names_in_") and np.isfinite(X).all():
        if reset:
            estimator.n_features_in_ = X.shape[1]
        if X.shape[1] == estimator.n_features_in_:
            return X
    return validate_data(estimator, X, dtype=np.float64, reset=reset)
