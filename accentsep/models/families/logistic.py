"""Multinomial logistic regression on the standardised features."""

import warnings
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import log_softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from accentsep.models.families import Family, Request, Size, StoredAttributes
from accentsep.models.parameters import Parameter, Params, choice, log_range
from accentsep.spaces import Scaler

_COSTS = (0.01, 0.1, 1.0, 10.0, 100.0)


class Logistic(StoredAttributes):
    stored = ("classes", "weights", "intercepts")

    def __init__(self, C: float = 1.0) -> None:
        self.C = C

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            fitted = LogisticRegression(C=self.C, max_iter=200).fit(X, y)
        self.classes_ = fitted.classes_
        self.weights_, self.intercepts_ = fitted.coef_.T, fitted.intercept_
        return self

    def predict_log_proba(self, X: np.ndarray) -> np.ndarray:
        scores = X @ self.weights_ + self.intercepts_
        return log_softmax(scores if len(self.classes_) > 2 else scores * [0, 1], axis=1)


class LogisticFamily(Family):
    name, title = "logistic", "tuned logistic regression"
    stored: ClassVar = {"logistic": Logistic}

    def parameters(self, request: Request) -> list[Parameter]:
        return [choice("C", _COSTS) if request.is_grid else log_range("C", _COSTS[0], _COSTS[-1])]

    def build(self, params: Params, size: Size) -> list[Any]:
        return [Scaler("standard"), Logistic(params["C"])]

    def describe(self, params: Params) -> str:
        return f"a logistic regression (C {params['C']:.3g}) on the standardised features"

    def is_linear(self, params: Params) -> bool:
        return True


LOGISTIC = LogisticFamily()
