"""The joint multi-class perceptron: one weight row per class, and two rows change on a mistake."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numba import njit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from accentsep.runtime.parameters import check_parameters, integer

EPOCHS = 10


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def best_class(weights: np.ndarray, X: np.ndarray, row: int) -> int:
    """The class with the highest score on the row's leading columns; the lowest index on a tie.

    Each pass over the row scores three classes. The compiler may reorder the sums for vector
    instructions, but it does so alike for every class, so equal weights still tie.
    """
    best, highest = 0, -np.inf
    last = weights.shape[0] - 1
    for a in range(0, last + 1, 3):
        b, c = min(a + 1, last), min(a + 2, last)
        first = second = third = 0.0
        for j in range(weights.shape[1]):
            first += weights[a, j] * X[row, j]
            second += weights[b, j] * X[row, j]
            third += weights[c, j] * X[row, j]
        if first > highest:
            best, highest = a, first
        if second > highest:
            best, highest = b, second
        if third > highest:
            best, highest = c, third
    return best


@njit(cache=True, nogil=True)
def run_epoch(weights: np.ndarray, X: np.ndarray, y: np.ndarray, order: np.ndarray) -> int:
    """Update `weights` in place, over as many leading columns as they have; count the mistakes."""
    mistakes = 0
    for row in order:
        true, predicted = y[row], best_class(weights, X, row)
        if predicted != true:
            mistakes += 1
            for j in range(weights.shape[1]):
                weights[true, j] += X[row, j]
            for j in range(weights.shape[1]):
                weights[predicted, j] -= X[row, j]
    return mistakes


def epoch_orders(rows: int, epochs: int, random_state: Any) -> Iterator[np.ndarray]:
    generator = check_random_state(random_state)
    return (generator.permutation(rows) for _ in range(epochs))


def with_bias(X: np.ndarray, bias: bool) -> np.ndarray:
    """The bias goes first, so that any leading columns include it."""
    return np.ascontiguousarray(np.column_stack([np.ones(len(X)), X]) if bias else X, dtype=float)


class MulticlassPerceptron(ClassifierMixin, BaseEstimator):
    """From zero weights, visit the rows in a fresh random order each epoch.

    On a mistake the row is added to the true class's weights and taken from the predicted one's.
    Fitted: `coef_` (classes, features), `intercept_`, and `mistakes_` for each epoch that ran; an
    epoch without a mistake is the last.
    """

    def __init__(self, epochs: int = EPOCHS, bias: bool = True, random_state: Any = 0) -> None:
        self.epochs = epochs
        self.bias = bias
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        check_parameters(self, epochs=integer(1))
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        columns = with_bias(X, self.bias)
        weights = np.zeros((len(self.classes_), columns.shape[1]))
        self.mistakes_ = []
        for order in epoch_orders(len(y), self.epochs, self.random_state):
            self.mistakes_.append(run_epoch(weights, columns, codes, order))
            if self.mistakes_[-1] == 0:
                break
        self.coef_ = weights[:, -X.shape[1] :]
        self.intercept_ = weights[:, 0] if self.bias else np.zeros(len(weights))
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """A score per class; with two classes, the second's less the first's."""
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> np.ndarray:
        best = self._scores(X).argmax(axis=1)
        return self.classes_[best]

    def _scores(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return (
            validate_data(self, X, dtype=np.float64, reset=False) @ self.coef_.T + self.intercept_
        )
