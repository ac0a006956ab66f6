"""Affine spaces: scaled features and principal components."""

from collections.abc import Callable
from typing import Any, Literal, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from accentsep.choices import Projection
from accentsep.runtime.parameters import check_parameters, check_rows, integer, one_of
from accentsep.spaces.base import EPS, Space, lengths, signs


def column_means(X: np.ndarray) -> np.ndarray:
    """The column means, exact for a constant column."""
    return X[0] + (X - X[0]).mean(axis=0)


def rounding_error(X: np.ndarray) -> np.ndarray:
    """For each column, the standard deviation that rounding alone could cause."""
    return 16 * EPS * np.abs(X).max(axis=0) + np.finfo(float).tiny / EPS


def inverse_deviations(centred: np.ndarray, rounding: np.ndarray) -> np.ndarray:
    """One over each column's standard deviation, 0 for a constant one; squares cannot overflow."""
    peak = np.abs(centred).max(axis=0)
    varies = peak > rounding
    inverse = np.zeros(len(peak))
    inverse[varies] = 1 / peak[varies] / (centred[:, varies] / peak[varies]).std(axis=0)
    return inverse


def principal_axes(centred: np.ndarray, rounding: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Singular values (rank,) and axes (features, rank). Rank 0 gives one axis of zeros."""
    tall = len(centred) > 2 * centred.shape[1]
    _, values, axes = np.linalg.svd(
        np.linalg.qr(centred, "r") if tall else centred, full_matrices=False
    )
    kept = values > values[0] * EPS * max(centred.shape)
    kept &= values > np.sqrt(len(centred)) * (np.abs(axes) @ rounding)
    if not kept.any():
        return np.ones(1), np.zeros((centred.shape[1], 1))
    return values[kept], axes[kept].T * signs(axes[kept].T)


def whitening(centred: np.ndarray, rounding: np.ndarray) -> np.ndarray:
    """(features, rank): the map to uncorrelated columns of variance 1, whatever their units."""
    inverse = inverse_deviations(centred, rounding)
    values, axes = principal_axes(centred * inverse, rounding * inverse)
    return inverse[:, None] * axes * (np.sqrt(len(centred)) / values)


def residual_whitening(
    centred: np.ndarray, residuals_of: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """(features, rank): whitens the residuals' covariance plus a tenth of its mean eigenvalue."""
    basis = np.linalg.qr(centred.T)[0] if centred.shape[1] > len(centred) else None
    residuals = residuals_of(centred if basis is None else centred @ basis)
    values, axes = np.linalg.eigh(residuals.T @ residuals / len(residuals))
    whitened = axes / np.sqrt(values + max(0.1 * values.mean(), 1e-6))
    return whitened if basis is None else basis @ whitened


def less_class_means(rows: np.ndarray, y: np.ndarray) -> np.ndarray:
    members = (y[:, None] == np.unique(y)).astype(float)
    return rows - members @ (members.T @ rows / members.sum(axis=0)[:, None])


class Affine(Space):
    """(X - mean) @ weights, or (X - mean) * weights when `weights` is a vector."""

    stored = ("mean", "weights")

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        centred = check_rows(self, X, reset=False) - self.mean_
        return centred @ self.weights_ if self.weights_.ndim == 2 else centred * self.weights_


class Scaler(Affine):
    """Give each column unit variance ("standard"), and also remove correlation ("whiten").

    "standard" maps a constant column to zeros. "whiten" leaves out directions without variance,
    so it may return fewer columns. "within" whitens the spread within the classes of `y`.
    """

    def __init__(self, kind: str = "standard") -> None:
        self.kind = kind

    def fit(self, X: Any, y: Any = None) -> Self:
        check_parameters(self, kind=one_of(Literal["standard", "whiten", "within"]))
        X = check_rows(self, X)
        self.mean_ = column_means(X)
        scaling = whitening if self.kind == "whiten" else inverse_deviations
        self.weights_ = scaling(X - self.mean_, rounding_error(X))
        if self.kind == "within":
            standardised = (X - self.mean_) * self.weights_
            within = residual_whitening(standardised, lambda rows: less_class_means(rows, y))
            self.weights_ = self.weights_[:, None] * within
        return self


class Logarithm(Space):
    """The logarithm of each column that is positive in all training rows; the others pass.

    A new value counts as at least `floor_`, half of the column's least in training.
    """

    stored = ("floor",)

    def fit(self, X: Any, y: Any = None) -> Self:
        self.floor_ = np.maximum(check_rows(self, X).min(axis=0) / 2, 0)
        return self

    def transform(self, X: Any) -> np.ndarray:
        X, logged = (
            check_rows(self, X, reset=False).copy(),
            self.floor_ > 0,
        )
        X[:, logged] = np.log(np.maximum(X[:, logged], self.floor_[logged]))
        return X


class LinearSpace(Affine):
    """Principal components, up to the numerical rank.

    Fitted: `eigenvalues_` (squared singular values) and `explained_variance_ratio_`.
    """

    def __init__(
        self, n_components: int | None = None, projection: Projection = "standard"
    ) -> None:
        self.n_components = n_components
        self.projection = projection

    def fit(self, X: Any, y: Any = None) -> Self:
        check_parameters(self, n_components=integer(1).or_none(), projection=one_of(Projection))
        X = check_rows(self, X)
        self.mean_ = column_means(X)
        values, axes = principal_axes(X - self.mean_, rounding_error(X))
        shares = (values / values[0]) ** 2
        keep = slice(self.n_components)
        self.eigenvalues_ = values[keep] ** 2
        self.explained_variance_ratio_ = shares[keep] / shares.sum()
        self.weights_ = axes[:, keep] * (lengths(self.eigenvalues_, self.projection) / values[keep])
        return self
