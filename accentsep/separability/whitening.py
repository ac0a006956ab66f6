"""Whitened coordinates for the solver. No invertible affine map changes a verdict."""

from typing import NamedTuple

import numpy as np

from accentsep.separability.certificates import constraint_sum, with_ones
from accentsep.spaces.linear import column_means, rounding_error, whitening


class Whitened(NamedTuple):
    """Z = [X - origin, 1] basis, with orthogonal columns of mean square 1."""

    Z: np.ndarray
    shifted: np.ndarray
    """X - origin."""
    origin: np.ndarray
    basis: np.ndarray

    def feature_weights(self, weights: np.ndarray) -> np.ndarray:
        """The solver's weights as a row for every class over [X, 1]."""
        mapped = np.vstack([weights @ self.basis.T, np.zeros(len(self.basis))])
        mapped[:, -1] -= mapped[:, :-1] @ self.origin
        return mapped

    def residual(self, y: np.ndarray, multipliers: np.ndarray) -> np.ndarray:
        """A' m for a table of multipliers, free of the rounding that went into Z."""
        return constraint_sum(self.shifted, y, multipliers)[:-1] @ self.basis


def whiten(X: np.ndarray) -> Whitened:
    """Directions in which the rows differ only by rounding error are left out."""
    sample = np.sort(X[:: 1 + len(X) // 32], axis=0)
    origin = sample[len(sample) // 2]
    shifted = X - origin
    mean = column_means(shifted)
    axes = whitening(shifted - mean, rounding_error(X))
    axes = axes[:, axes.any(axis=0)]
    basis = np.block([[axes, np.zeros((len(axes), 1))], [-mean @ axes, 1.0]])
    return Whitened(with_ones(shifted) @ basis, shifted, origin, basis)


def rank_of(X: np.ndarray) -> int:
    """The directions in which the rows vary, whatever the columns' units."""
    return whiten(X).Z.shape[1] - 1
