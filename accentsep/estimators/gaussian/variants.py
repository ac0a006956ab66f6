"""Each covariance variant's scores and their derivatives, relative to the generative fit.

With t a row whitened by its class's generative Gaussian, the trained one has z = t A - b.
`forward(A, b)` gives -|z|^2 / 2 as (classes, rows), up to a constant in each row, and
`backward(residuals)` gives the gradients in A and b of the sum of residuals times those scores.
"""

import numpy as np

from accentsep.estimators.gaussian.density import Gaussians, blocks, median_centre, whiten
from accentsep.estimators.gaussian.generative import Moments
from accentsep.estimators.gaussian.terms import (
    Whitening,
    count_terms,
    expand,
    pack,
    triangle_indices,
)

MAX_EXPANDED = 2**24
"""Numbers in the largest table of quadratic terms that is kept."""
NEGLIGIBLE_RESIDUAL = 1e-12

Gradients = tuple[np.ndarray, np.ndarray]


class Common:
    def __init__(self, X: np.ndarray, start: Gaussians) -> None:
        whitening = Whitening(median_centre(start.means), start.factors[0])
        self.terms = whitening.rows(X)
        self.means = (start.means - whitening.centre) @ whitening.factor

    def forward(self, A: np.ndarray, b: np.ndarray) -> np.ndarray:
        self.A = A[0]
        self.v = v = self.means @ self.A + b
        coefficients = np.empty((len(v), len(self.terms)))
        coefficients[:, 0] = -0.5 * np.vecdot(v, v)
        coefficients[:, 1:] = v @ self.A.T
        return coefficients @ self.terms

    def backward(self, residuals: np.ndarray) -> Gradients:
        sums = residuals @ self.terms.T
        dv = sums[:, 1:] @ self.A - sums[:, :1] * self.v
        return np.concatenate([sums[:, 1:], self.means]).T @ np.concatenate([self.v, dv]), dv


class Diagonal:
    def __init__(self, X: np.ndarray, start: Gaussians) -> None:
        whitening = Whitening(median_centre(start.means), start.factors.min(axis=0))
        self.terms = expand(whitening.rows(X), "diagonal")
        self.start = whitening.apply(start)

    def forward(self, A: np.ndarray, b: np.ndarray) -> np.ndarray:
        self.s = s = self.start.factors * A
        self.v = v = self.start.means * s + b
        constants = -0.5 * np.vecdot(v, v)[:, None]
        return np.concatenate([constants, s * v, -0.5 * s * s], axis=1) @ self.terms

    def backward(self, residuals: np.ndarray) -> Gradients:
        sums = residuals @ self.terms.T
        d = self.s.shape[1]
        first, second = sums[:, 1 : d + 1], sums[:, d + 1 :]
        dv = self.s * first - self.v * sums[:, :1]
        return self.start.factors * (self.v * first - self.s * second + self.start.means * dv), dv


class Basic:
    """Class by class and block by block, in little memory: z = [1, x] W."""

    def __init__(self, X: np.ndarray, start: Gaussians) -> None:
        centre = median_centre(start.means)
        self.rows = np.column_stack([np.ones(len(X)), X - centre])
        self.base = _affine(start._replace(means=start.means - centre))

    def forward(self, A: np.ndarray, b: np.ndarray) -> np.ndarray:
        self.W = self.base @ A
        self.W[:, 0] -= b
        return self._scores()

    def backward(self, residuals: np.ndarray) -> Gradients:
        sums = self._weighted_sums(residuals)
        return -(self.base.mT @ sums), sums[:, 0]

    def _scores(self) -> np.ndarray:
        scores = np.empty((len(self.W), len(self.rows)))
        for block in blocks(*self.rows.shape):
            for W, out in zip(self.W, scores, strict=True):
                z = self.rows[block] @ W
                np.vecdot(z, z, out=out[block])
        scores *= -0.5
        return scores

    def _weighted_sums(self, residuals: np.ndarray) -> np.ndarray:
        """(classes, 1 + d, d): the sum over rows of residual times [1, x]' z."""
        sums = np.empty_like(self.W)
        sizes = np.abs(residuals)
        significant = sizes > NEGLIGIBLE_RESIDUAL * sizes.max()
        for W, weights, kept, out in zip(self.W, residuals, significant, sums, strict=True):
            rows = self.rows[kept]
            weighted = rows.T * weights[kept]
            out[:] = weighted @ rows @ W if len(rows) > len(W) else weighted @ (rows @ W)
        return sums


class ExpandedBasic(Basic):
    """One matrix product over all quadratic terms: twice as fast while they are few."""

    def __init__(self, X: np.ndarray, start: Gaussians, whitening: Whitening) -> None:
        self.terms = expand(whitening.rows(X), "basic")
        self.base = _affine(whitening.apply(start))

    def _scores(self) -> np.ndarray:
        return pack(self.W @ self.W.mT) @ self.terms

    def _weighted_sums(self, residuals: np.ndarray) -> np.ndarray:
        unpack = triangle_indices(self.W.shape[1])[2]
        return (residuals @ self.terms.T).take(unpack, axis=1) @ self.W


def make_variant(X: np.ndarray, moments: Moments, start: Gaussians) -> Common | Diagonal | Basic:
    n_classes, d = start.means.shape
    if moments.covariance == "diagonal":
        return Diagonal(X, start)
    if moments.covariance == "common":
        return Common(X, start)
    if d <= 6 * n_classes and len(X) * count_terms("basic", d) <= MAX_EXPANDED:
        return ExpandedBasic(X, start, Whitening.of(moments))
    return Basic(X, start)


def _affine(model: Gaussians) -> np.ndarray:
    """(classes, 1 + d, d) maps from [1, x] to each class's whitened coordinates."""
    return np.concatenate([-whiten(model.means, model.factors)[:, None], model.factors], axis=1)
