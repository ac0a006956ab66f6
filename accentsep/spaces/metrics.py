"""Scalings that learn from the classes which differences between rows matter."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from scipy.linalg import cho_solve

from accentsep.runtime.parameters import check_rows
from accentsep.sampling import sample_rows
from accentsep.spaces.base import Space, class_indicators
from accentsep.spaces.kernel import kernel_matrix
from accentsep.spaces.linear import (
    Scaler,
    column_means,
    residual_whitening,
)
from accentsep.spaces.ridge import centred_root

NEIGHBOURS = 3
NEIGHBOUR_ROWS = 600
"""The most rows of a class among which neighbours are sought."""
QUANTILES = 65
RELEVANCE_ROWS = (250, 500)
"""The rows of each round of `RelevanceWeights`."""
RELEVANCE_GAMMA, RELEVANCE_RIDGE = 0.05, 0.05
"""For rows whose total variance is 1."""


class LocalWhitening(Scaler):
    """Standardise, then whiten the differences between near rows of the same class.

    Those are the directions in which a class runs on, as with a change of voice or loudness, so a
    step along them should count for little. The outputs have a total variance of 1.
    """

    def __init__(self) -> None:
        super().__init__("standard")

    def fit(self, X: Any, y: Any = None) -> Self:
        rows = np.asarray(super().fit(X).transform(X))
        whitening = residual_whitening(rows, lambda own: np.vstack([*_neighbour_steps(own, y)]))
        self.weights_ = self.weights_[:, None] * whitening / _spread(rows @ whitening)
        return self


class Ranks(Space):
    """Each value's rank among the training rows of its column, from 0 to 1.

    It is interpolated between the `quantiles_`, and equal values share their mean rank.
    """

    stored = ("quantiles",)

    def fit(self, X: Any, y: Any = None) -> Self:
        X = check_rows(self, X)
        places = np.linspace(0, len(X) - 1, QUANTILES).round().astype(int)
        self.quantiles_ = np.sort(X, axis=0)[places].T
        return self

    def transform(self, X: Any) -> np.ndarray:
        columns = zip(check_rows(self, X, reset=False).T, self.quantiles_, strict=True)
        ranks = [
            np.interp(values, knots, knots.searchsorted(knots) + knots.searchsorted(knots, "right"))
            for values, knots in columns
        ]
        return np.column_stack(ranks) / (2 * self.quantiles_.shape[1])


class RelevanceWeights(Scaler):
    """Weigh each column by the root mean square slope of a kernel ridge regression on the classes.

    This is the diagonal of a recursive feature machine (Radhakrishnan and others, 2024). A second
    round sharpens the first one's weights. The outputs have a total variance of 1.
    """

    def __init__(self) -> None:
        pass

    def fit(self, X: Any, y: Any = None) -> Self:
        X, codes = check_rows(self, X), np.unique(y, return_inverse=True)[1]
        self.mean_ = column_means(X)
        rows = X - self.mean_
        self.weights_ = np.full(X.shape[1], 1 / _spread(rows))
        for seed, size in enumerate(RELEVANCE_ROWS):
            used = sample_rows(codes, size, seed, least=2)
            self.weights_ *= _slopes(rows[used] * self.weights_, codes[used])
            self.weights_ /= _spread(rows * self.weights_)
        return self


def _spread(centred: np.ndarray) -> float:
    """The root of the total variance; 1 if there is none."""
    return float(np.linalg.norm(centred) / np.sqrt(len(centred))) or 1.0


def _neighbour_steps(rows: np.ndarray, y: np.ndarray) -> Iterator[np.ndarray]:
    """For each class, the differences between its rows and their nearest neighbours."""
    codes = np.unique(y, return_inverse=True)[1]
    order = np.random.default_rng(0).permutation(len(rows))
    for code in range(codes.max() + 1):
        own = rows[order[codes[order] == code][:NEIGHBOUR_ROWS]]
        own -= own.mean(axis=0)
        distances = np.einsum("ij,ij->i", own, own) - 2 * own @ own.T  # less a constant a row
        np.fill_diagonal(distances, np.inf)
        for _ in range(min(NEIGHBOURS, max(1, len(own) - 1))):
            nearest = distances.argmin(axis=1)
            distances[np.arange(len(own)), nearest] = np.inf
            yield own - own[nearest]


def _slopes(rows: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """For each column, the size of a Laplace kernel regression's gradients at the rows."""
    rows = rows.astype(np.float32)
    matrix = kernel_matrix(rows, RELEVANCE_GAMMA, "laplace")
    if matrix.mean() > -1e-3:  # the rows are all alike
        return np.ones(rows.shape[1])
    # The gradient of exp(-d) is exp(-d) / d times the difference of the rows, and none at d = 0.
    distances = -np.log(np.maximum(matrix + 1, 1e-30))
    pulls = np.divide(matrix + 1, distances, out=np.zeros_like(matrix), where=distances > 1e-3)
    root = centred_root(matrix, matrix.mean(axis=1), RELEVANCE_RIDGE * -matrix.mean())
    duals = cho_solve((root, True), class_indicators(codes).astype(np.float32), check_finite=False)
    squares = np.zeros(rows.shape[1])
    for own, total in zip(duals.T, (pulls @ duals).T, strict=True):
        squares += np.square(pulls @ (own[:, None] * rows) - total[:, None] * rows).sum(axis=0)
    return np.sqrt(squares / squares.max()) if squares.any() else np.ones(len(squares))
