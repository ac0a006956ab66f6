"""One Gaussian per class, and Bayes' rule in the log domain.

Scores are laid out (classes, rows), so that sums over the classes run along whole rows of memory.
"""

from itertools import cycle
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg.blas import dtrsv
from scipy.linalg.lapack import dtrtri

BLOCK_ENTRIES = 2**16
"""Numbers in a temporary array that stays in the processor's cache."""
MAX_DEVIATIONS = 1e100
"""Standard deviations at which a row is clipped, so that its square stays finite."""


class Gaussians(NamedTuple):
    log_priors: np.ndarray
    """(classes,)"""
    means: np.ndarray
    """(classes, d)"""
    factors: np.ndarray
    """Upper triangular U with precision U U'. `basic`: (classes, d, d). `common`: (1, d, d).
    `diagonal`: only the diagonals, (classes, d)."""

    @property
    def diagonals(self) -> np.ndarray:
        return diagonals(self.factors)

    @property
    def covariances(self) -> np.ndarray:
        """(classes, d, d) in every variant."""
        n_classes, d = self.means.shape
        if self.factors.ndim == 2:
            return self.factors[:, :, None] ** -2.0 * np.eye(d)
        roots = invert(self.factors)
        return np.broadcast_to(roots.mT @ roots, (n_classes, d, d)).copy()

    def extended(self, mean: float, variance: float) -> Self:
        """The model with one more dimension, alike in every class, so that it cancels."""
        factors = np.pad(self.factors, [(0, 0)] + [(0, 1)] * (self.factors.ndim - 1)).copy()
        factors.reshape(len(factors), -1)[:, -1] = variance**-0.5
        means = np.column_stack([self.means, np.full(len(self.means), mean)])
        return self._replace(means=means, factors=factors)

    def scores(self, X: np.ndarray) -> np.ndarray:
        """(classes, rows) log posteriors, up to a constant in each row."""
        with np.errstate(over="ignore", invalid="ignore"):
            scores = self._scores(X)
            if not np.isfinite(scores.sum()):
                centre = median_centre(self.means)
                reach = MAX_DEVIATIONS / self.diagonals.max(axis=0)
                scores = self._scores(np.clip(X, centre - reach, centre + reach))
        return scores

    def _scores(self, X: np.ndarray) -> np.ndarray:
        n_classes, d = self.means.shape
        centre = median_centre(self.means)
        shifts = whiten(self.means - centre, self.factors)
        constants = self.log_priors + np.log(self.diagonals).sum(axis=1)
        if len(self.factors) < n_classes:
            # A shared covariance's quadratic term is the same in every class.
            weights = shifts @ self.factors[0].T
            scores = weights @ X.T
            scores += (constants - 0.5 * np.vecdot(shifts, shifts) - weights @ centre)[:, None]
            return scores
        scores = np.empty((n_classes, len(X)))
        for rows in blocks(len(X), d):
            centred = np.subtract(X[rows].T, centre[:, None], order="C")
            z = np.empty_like(centred)
            for factor, shift, out in zip(self.factors, shifts, scores, strict=True):
                if factor.ndim == 1:
                    np.multiply(factor[:, None], centred, out=z)
                else:
                    np.matmul(factor.T, centred, out=z)
                z -= shift[:, None]
                np.einsum("dn,dn->n", z, z, out=out[rows])
        scores *= -0.5
        scores += constants[:, None]
        return scores


def blocks(n_rows: int, width: int, least: int = 512) -> list[slice]:
    size = max(BLOCK_ENTRIES // max(width, 1), least)
    return [slice(start, start + size) for start in range(0, n_rows, size)]


def median_centre(means: np.ndarray) -> np.ndarray:
    """A median of the class means. As an origin, it is not moved by one distant class."""
    return np.sort(means, axis=0)[len(means) // 2]


def diagonals(matrices: np.ndarray) -> np.ndarray:
    """(k, d) from k matrices, or from k diagonals."""
    return matrices if matrices.ndim == 2 else matrices.diagonal(axis1=1, axis2=2)


def whiten(vectors: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """(classes, d): each class's vector times its factor."""
    return vectors * factors if factors.ndim == 2 else (vectors[:, None] @ factors)[:, 0]


def unwhiten(vectors: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """The inverse of `whiten`."""
    if factors.ndim == 2:
        return vectors / factors
    return np.array([dtrsv(U.T, vector, lower=True) for vector, U in zip(vectors, cycle(factors))])


def compose(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The product of two stacks of triangular, or diagonal, factors."""
    return first * second if first.ndim == 2 else first @ second


def invert(factors: np.ndarray) -> np.ndarray:
    """The inverse of each upper triangular, or diagonal, factor."""
    if factors.ndim == 2:
        return 1 / factors
    return np.array([dtrtri(factor.T, lower=True)[0].T for factor in factors])


def log_softmax(scores: np.ndarray) -> np.ndarray:
    """Log posteriors from (classes, ...) scores, in place."""
    scores -= scores.max(axis=0)
    scores -= np.log(exp(scores).sum(axis=0))
    return scores


def exp(log_values: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """exp, floored far below rounding error, because arithmetic near underflow is very slow."""
    values = np.maximum(log_values, -100.0, out=out)
    return np.exp(values, out=values)


def cross_entropy(scores: np.ndarray, own: np.ndarray) -> tuple[float, np.ndarray]:
    """The training loss, and its gradient in the scores: posteriors minus the true classes.

    `own` holds the flat position of each row's true class in `scores`, which is overwritten.
    """
    scores -= scores.max(axis=0)
    true = scores.take(own).sum()
    residuals = exp(scores, out=scores)
    totals = residuals.sum(axis=0)
    residuals /= totals
    residuals.reshape(-1)[own] -= 1
    return float(np.log(totals).sum() - true), residuals


def true_indices(y: np.ndarray) -> np.ndarray:
    """The index of each row's true class in flattened (classes, rows) scores."""
    return y * len(y) + np.arange(len(y))
