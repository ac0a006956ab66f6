"""Ridge discriminant coordinates of principal or kernel components.

By optimal scoring, linear discriminant analysis with a ridge is ridge regression on the class
indicators, followed by a Gaussian classifier on its outputs. These transformers do the regression.
Their `fit_transform` gives each training row's leave-one-out output, so the classifier that follows
sees the spread that new rows will have. Fitted, they are an ordinary `LinearSpace` or `KernelSpace`
with at most one column fewer than there are classes.
"""

from typing import Any, Self

import numpy as np
from scipy.linalg import cho_solve, cholesky, get_lapack_funcs, solve_triangular

from accentsep.spaces.base import EPS, signs
from accentsep.spaces.gammas import median_gamma
from accentsep.spaces.kernel import KernelSpace, kernel_blocks, kernel_matrix
from accentsep.spaces.linear import LinearSpace, column_means

DOUBLE_ROWS = 10_000
"""A larger kernel is factorised in single precision, in half the time and memory."""


class LinearDiscriminant(LinearSpace):
    """`ridge` is a multiple of the mean eigenvalue of the `n_components` components."""

    def __init__(self, n_components: int | None = None, ridge: float = 0.1) -> None:
        super().__init__(n_components)
        self.ridge = ridge

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        components = super().fit(X).transform(X)
        coefficients, held_out = _regress(components, self.eigenvalues_, y, self.ridge)
        self.n_components_, self.weights_ = len(coefficients), self.weights_ @ coefficients
        return held_out


class KernelDiscriminant(KernelSpace):
    """As `LinearDiscriminant`, for kernel components.

    With `n_components=None`, every component is used and none is computed: one Cholesky
    factorisation does the same, ten times as fast.
    """

    def __init__(
        self,
        gamma: float | None = None,
        n_components: int | None = None,
        ridge: float = 0.1,
        landmarks: int | None = None,
    ) -> None:
        super().__init__(gamma, n_components, landmarks=landmarks)
        self.ridge = ridge

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        if self.n_components:
            components = super().fit_transform(X)
            coefficients, held_out = _regress(components, self.eigenvalues_, y, self.ridge)
            self.weights_, self.offset_ = self.weights_ @ coefficients, self.offset_ @ coefficients
            self.n_components_ = len(coefficients)
            return held_out
        self.n_features_in_, self.mean_ = X.shape[1], column_means(X)
        self.gamma_ = float(self.gamma or median_gamma(X))
        is_exact = self.landmarks is None or self.landmarks >= len(X)
        return (self._solve_exact if is_exact else self._solve_landmarks)(
            X - self.mean_, _indicators(y)
        )

    def _solve_exact(self, rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """With A = K + ridge I, the leave-one-out residuals are A⁻¹ y / diag(A⁻¹)."""
        matrix = kernel_matrix(rows, self.gamma_, np.float32 if len(rows) > DOUBLE_ROWS else float)
        means = matrix.mean(axis=1, dtype=float)
        matrix -= means - means.mean() / 2
        matrix -= (means - means.mean() / 2)[:, None]
        penalty = self._penalty(-means.mean(), len(rows) * np.finfo(matrix.dtype).eps)
        matrix.flat[:: len(rows) + 1] += penalty
        root = cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False)
        duals = cho_solve((root, True), targets.astype(root.dtype), check_finite=False).astype(
            float
        )
        inverse = get_lapack_funcs("trtri", [root])(root, lower=True, overwrite_c=True)[0]
        held_out = targets - duals / np.einsum("ij,ij->j", inverse, inverse)[:, None]
        axes = _canonical_axes(targets - penalty * duals, targets)
        self.rows_, self.weights_ = rows, (duals - duals.mean(axis=0)) @ axes
        self.offset_, self.n_components_ = means @ self.weights_, len(rows) - 1
        return held_out @ axes

    def _solve_landmarks(self, rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """The same regression, with the solution restricted to the span of the landmarks."""
        self.rows_ = rows[np.random.default_rng(0).permutation(len(rows))[: self.landmarks]]
        features = np.empty((len(rows), len(self.rows_)))
        for where, block in kernel_blocks(rows, self.rows_, self.gamma_):
            features[where] = block
        means = features.mean(axis=0)
        features -= means
        system = features.T @ features
        system += self._penalty(-means.mean(), len(rows) * EPS) * (
            kernel_matrix(self.rows_, self.gamma_) + 1
        )
        system.flat[:: len(system) + 1] += 10 * len(system) * EPS * system.diagonal().max() + 1e-300
        root = cholesky(system.T, lower=True, overwrite_a=True, check_finite=False)
        weights = cho_solve((root, True), features.T @ targets, check_finite=False)
        fitted = features @ weights
        whitened = solve_triangular(
            root, features.T, lower=True, overwrite_b=True, check_finite=False
        )
        axes = _canonical_axes(fitted, targets)
        self.weights_, self.n_components_ = weights @ axes, len(system)
        self.offset_ = means @ self.weights_
        return _leave_one_out(fitted, targets, np.einsum("ij,ij->j", whitened, whitened)) @ axes

    def _penalty(self, mean_eigenvalue: float, rounding: float) -> float:
        """The ridge itself, kept above the kernel's rounding error."""
        return max(self.ridge, 10 * float(rounding)) * mean_eigenvalue or 1.0


def _indicators(y: np.ndarray) -> np.ndarray:
    """(rows, classes), centred, and scaled so that a small class counts as much as a large one."""
    codes = np.unique(y, return_inverse=True)[1]
    shares = np.bincount(codes) / len(codes)
    return ((codes[:, None] == np.arange(len(shares))) - shares) / np.sqrt(shares)


def _regress(
    components: np.ndarray, eigenvalues: np.ndarray, y: np.ndarray, ridge: float
) -> tuple[np.ndarray, np.ndarray]:
    """From orthogonal components to the coordinates: the map, and the leave-one-out outputs."""
    targets, inverse = _indicators(y), 1 / (eigenvalues + ridge * eigenvalues.mean())
    coefficients = inverse[:, None] * (components.T @ targets)
    fitted = components @ coefficients
    axes = _canonical_axes(fitted, targets)
    return coefficients @ axes, _leave_one_out(fitted, targets, components**2 @ inverse) @ axes


def _leave_one_out(fitted: np.ndarray, targets: np.ndarray, leverages: np.ndarray) -> np.ndarray:
    return targets - (targets - fitted) / np.maximum(1 - leverages, 1e-12)[:, None]


def _canonical_axes(fitted: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """(classes, rank): the directions in which the outputs vary, the most discriminating first."""
    values, vectors = np.linalg.eigh(fitted.T @ targets)
    rank = np.clip(np.count_nonzero(values > 1e-9 * values[-1]), 1, len(values) - 1)
    axes = vectors[:, ::-1][:, :rank]
    return axes * signs(axes)
