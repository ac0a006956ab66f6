"""Ridge discriminant coordinates of principal or kernel components.

By optimal scoring, linear discriminant analysis with a ridge is ridge regression on the class
indicators, followed by a Gaussian classifier on its outputs. These transformers do the regression.
Their `fit_transform` gives each training row's leave-one-out output, so the classifier that follows
sees the spread that new rows will have. Fitted, they are an ordinary `LinearSpace` or `KernelSpace`
with at most one column fewer than there are classes.
"""

from typing import Any, Self

import numpy as np
from scipy.linalg import cho_solve, solve_triangular

from accentsep.choices import Kernel
from accentsep.runtime.memory import require_memory
from accentsep.spaces.base import WIDE, class_indicators, signs
from accentsep.spaces.gammas import median_gamma
from accentsep.spaces.kernel import KernelSpace, kernel_matrix
from accentsep.spaces.linear import LinearSpace, column_means
from accentsep.spaces.ridge import (
    DIRECT_ROWS,
    in_precision,
    kernel_sample,
    ridge_penalty,
    ridge_root,
    solve_ridge,
)


class LinearDiscriminant(LinearSpace):
    """`ridge` is a multiple of the mean eigenvalue of the `n_components` components."""

    def __init__(self, n_components: int | None = None, ridge: float = 0.1) -> None:
        super().__init__(n_components)
        self.ridge = ridge

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        if not self.n_components and len(X) > X.shape[1] > WIDE:
            return self._solve(X, class_indicators(y))
        components = super().fit(X).transform(X)
        coefficients, held_out = _regress(components, self.eigenvalues_, y, self.ridge)
        self.n_components_, self.weights_ = len(coefficients), self.weights_ @ coefficients
        return held_out

    def _solve(self, X: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """With every component of a tall table, none need be computed: five times as fast."""
        self.mean_, self.n_features_in_, self.n_components_ = (
            column_means(X),
            X.shape[1],
            X.shape[1],
        )
        rows = X - self.mean_
        scatter = rows.T @ rows
        root = ridge_root(scatter, ridge_penalty(self.ridge, scatter.diagonal().mean(), len(X)))
        coefficients = cho_solve((root, True), rows.T @ targets)
        fitted, whitened = rows @ coefficients, solve_triangular(root, rows.T, lower=True)
        axes = _canonical_axes(fitted, targets)
        self.weights_ = coefficients @ axes
        return _leave_one_out(fitted, targets, np.einsum("ij,ij->j", whitened, whitened)) @ axes


class KernelDiscriminant(KernelSpace):
    """As `LinearDiscriminant`, for kernel components.

    With `n_components=None`, every component is used and none is computed: one linear solve does
    the same, ten times as fast. Of more than `most_rows` rows it then takes a sample. The others
    are new to it, so their outputs need no leaving out.
    """

    def __init__(
        self,
        gamma: float | None = None,
        n_components: int | None = None,
        ridge: float = 0.1,
        landmarks: int | None = None,
        kernel: Kernel = "rbf",
        most_rows: int | None = None,
    ) -> None:
        super().__init__(gamma, n_components, landmarks=landmarks, kernel=kernel)
        self.ridge, self.most_rows = ridge, most_rows

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        if self.n_components:
            components = super().fit_transform(X)
            coefficients, held_out = _regress(components, self.eigenvalues_, y, self.ridge)
            self.weights_, self.offset_ = self.weights_ @ coefficients, self.offset_ @ coefficients
            self.n_components_ = len(coefficients)
            if not self.landmarks:  # whose weights can be large enough to magnify the rounding
                self.rows_ = in_precision(self.rows_, self.gamma_, self.kernel, self.ridge)
                self.weights_ = self.weights_.astype(self.rows_.dtype)
            return held_out
        self.n_features_in_, self.mean_ = X.shape[1], column_means(X)
        self.gamma_ = float(self.gamma or median_gamma(X))
        centred, codes = X - self.mean_, np.unique(y, return_inverse=True)[1]
        used = kernel_sample(codes, self.most_rows)
        held_out = self._solve(centred[used], class_indicators(codes[used]))
        outputs = np.empty((len(X), held_out.shape[1]))
        outputs[used], outputs[~used] = held_out, self._project(centred[~used])
        return outputs

    def _solve(self, rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
        self.rows_ = in_precision(rows, self.gamma_, self.kernel, self.ridge)
        if len(rows) > DIRECT_ROWS:
            needed = 1.2 * self.rows_.itemsize * len(rows) ** 2
            require_memory(needed, f"a kernel of {len(rows):,} rows", "use fewer rows or `workers`")
        matrix = kernel_matrix(self.rows_, self.gamma_, self.kernel)
        means = matrix.mean(axis=1).astype(float)
        penalty = ridge_penalty(self.ridge, -means.mean(), len(rows))
        duals, diagonal = solve_ridge(matrix, means, penalty, targets)
        axes = _canonical_axes(targets - penalty * duals, targets)
        self.weights_ = ((duals - duals.mean(axis=0)) @ axes).astype(matrix.dtype)
        self.offset_, self.n_components_ = means @ self.weights_, len(rows) - 1
        return (targets - duals / diagonal[:, None]) @ axes


def _regress(
    components: np.ndarray, eigenvalues: np.ndarray, y: np.ndarray, ridge: float
) -> tuple[np.ndarray, np.ndarray]:
    """From orthogonal components to the coordinates: the map, and the leave-one-out outputs."""
    targets, inverse = class_indicators(y), 1 / (eigenvalues + ridge * eigenvalues.mean())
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
