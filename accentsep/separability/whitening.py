"""Whitened coordinates for the solver. No invertible affine map changes a verdict."""

import numpy as np

from accentsep.separability.certificates import constraint_sum, with_ones
from accentsep.spaces.linear import column_means, rounding_error, whitening


class Whitened:
    """Z = [X - origin, 1] basis, with orthogonal columns of mean square 1.

    Directions in which the rows differ only by rounding error are left out, so `rank` does not
    depend on the columns' units.
    """

    def __init__(self, X: np.ndarray) -> None:
        sample = np.sort(X[:: 1 + len(X) // 32], axis=0)
        self.origin = sample[len(sample) // 2]
        self.shifted = X - self.origin
        mean = column_means(self.shifted)
        axes = whitening(self.shifted - mean, rounding_error(X))
        axes = axes[:, axes.any(axis=0)]
        self.basis = np.block([[axes, np.zeros((len(axes), 1))], [-mean @ axes, 1.0]])
        self.Z, self.rank = with_ones(self.shifted) @ self.basis, axes.shape[1]

    def feature_weights(self, weights: np.ndarray) -> np.ndarray:
        """The solver's weights as a row for every class over [X, 1]."""
        mapped = np.vstack([weights @ self.basis.T, np.zeros(len(self.basis))])
        mapped[:, -1] -= mapped[:, :-1] @ self.origin
        return mapped

    def residual(self, y: np.ndarray, multipliers: np.ndarray) -> np.ndarray:
        """A' m for a table of multipliers, free of the rounding that went into Z."""
        return constraint_sum(self.shifted, y, multipliers)[:-1] @ self.basis
