"""The linear system of one solver step: A' diag(scales) A w = b."""

import numpy as np
from scipy.linalg.lapack import dgemqrt, dgeqrt, dpotrf, dpotrs, dtrtrs

from accentsep.separability.constraints import Constraints

RIDGES = (1e-14, 1e-12, 1e-9, 1e-6, 1e-3)
QR_WORK = 1e9
"""The most constraints x unknowns² for which QR is affordable."""


class CholeskySystem:
    """Factorised with the smallest ridge that makes the matrix positive definite."""

    def __init__(self, A: Constraints, scales: np.ndarray) -> None:
        self.A = A
        for ridge in RIDGES:
            matrix = A.normal_matrix(scales)
            diagonal = matrix.diagonal()
            np.fill_diagonal(matrix, diagonal + ridge * (diagonal + ridge * diagonal.max()))
            self._lower, failed = dpotrf(matrix.T, lower=True, clean=False, overwrite_a=True)
            if not failed:
                break

    def solve(self, right: np.ndarray) -> np.ndarray:
        return dpotrs(self._lower, right.ravel(), lower=True)[0].reshape(self.A.shape)

    def least_squares(self, values: np.ndarray) -> np.ndarray:
        """The solution for b = A' values."""
        return self.solve(self.A.combine(values))


class QRSystem:
    """Several times slower than Cholesky, with twice the digits, which thin margins need."""

    def __init__(self, A: Constraints, scales: np.ndarray) -> None:
        self.A, self._roots = A, np.sqrt(scales)
        ridge = np.eye(A.unknowns) * (1e-14 * self._roots.max())
        stacked = np.vstack([A.dense() * self._roots[:, None], ridge])
        self._reflectors, self._blocks, _ = dgeqrt(min(32, A.unknowns), stacked, overwrite_a=True)

    @staticmethod
    def affordable(A: Constraints) -> bool:
        return len(A) * A.unknowns**2 <= QR_WORK

    def least_squares(self, values: np.ndarray) -> np.ndarray:
        """The solution for b = A' values."""
        size = self.A.unknowns
        padded = np.append(values / self._roots, np.zeros(size))[:, None]
        rotated = dgemqrt(self._reflectors, self._blocks, padded, trans="T")[0]
        return dtrtrs(self._reflectors[:size], rotated[:size])[0].reshape(self.A.shape)
