"""Within-class maximum likelihood, with shrinkage."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from accentsep.choices import Covariance
from accentsep.errors import InputError
from accentsep.estimators.gaussian.density import Gaussians, diagonals
from accentsep.runtime.console import count

SINGULAR = 1e-11
"""A covariance is singular if a feature has only this share of its variance, given earlier ones."""
NEARLY_SINGULAR = 1e-8
"""The share below which automatic shrinkage applies."""
CONSTANT_VARIANCE = 1e60
"""Given to a constant feature: so large that no later value of it changes a posterior."""
ROWS_PER_DIMENSION = 2
ROWS_PER_VARIANCE = 5
MIN_CLASS_SHRINKAGE, MIN_POOLED_SHRINKAGE = 0.1, 1e-3
"""The least automatic shrinkage of a nearly singular covariance."""


class Moments(NamedTuple):
    """The generative fit. Its marginal is the generative fit of a subset of the features."""

    counts: np.ndarray
    means: np.ndarray
    covariances: np.ndarray
    """Shaped like `Gaussians.factors`."""
    shrinkage: np.ndarray
    """As applied to each covariance."""
    names: Sequence[object]
    """The classes' names, for error messages."""

    @property
    def priors(self) -> np.ndarray:
        return self.counts / self.counts.sum()

    @property
    def pooled(self) -> np.ndarray:
        """(1, d, d) or (1, d)."""
        return _pool(self.covariances, self.priors)

    @property
    def varying(self) -> np.ndarray:
        """(d,) False where a feature has one value in all rows."""
        return diagonals(self.covariances)[0] != CONSTANT_VARIANCE

    def marginal(self, columns: Sequence[int]) -> Self:
        covariances = self.covariances.take(columns, axis=1)
        if covariances.ndim == 3:
            covariances = covariances.take(columns, axis=2)
        return self._replace(means=self.means.take(columns, axis=1), covariances=covariances)

    def gaussians(self) -> Gaussians:
        factors = np.empty_like(self.covariances)
        for index, covariance in enumerate(self.covariances):
            root = _cholesky(covariance)
            if root is None:
                raise self.singular(index)
            factors[index] = 1 / root if root.ndim == 1 else dtrtri(root, lower=True)[0].T
        return Gaussians(np.log(self.priors), self.means, factors)

    def singular(self, index: int) -> InputError:
        shared = len(self.covariances) < len(self.counts)
        rows = self.counts.sum() if shared else self.counts[index]
        whose = (
            "the pooled covariance" if shared else f"the covariance of class '{self.names[index]}'"
        )
        return InputError(
            f"{whose} is singular ({count(rows, 'row')}; a feature is constant there or follows "
            "from the others); raise `shrinkage`, or leave it out to have it chosen"
        )


def estimate(
    X: np.ndarray,
    y: np.ndarray,
    names: Sequence[object],
    covariance: Covariance,
    shrinkage: float | None,
    size: int | None = None,
    minimum: float = 0.0,
    ridge: float = 0.0,
) -> Moments:
    """Class means and covariances (dividing by n) for codes `y`, every one of which occurs.

    Class covariances shrink toward the pooled one, and a `common` one toward its own diagonal.
    Automatic shrinkage (None) is chosen for models of `size` features, by default all of them,
    and is no less than `minimum`.
    """
    counts = np.bincount(y)
    priors = counts / len(y)
    size = size or X.shape[1]
    with np.errstate(over="ignore", invalid="ignore"):
        means, covariances = _maximum_likelihood(X, y, counts, covariance)
        pooled = _pool(covariances, priors)[0]
        spread = diagonals(pooled[None])[0] + priors @ (means - means[0]) ** 2
    if not np.isfinite(spread).all():
        raise InputError("a feature's variance overflows; rescale values beyond 1e150")
    if ridge:
        added = (
            ridge * diagonals(pooled[None]).mean() * (np.eye(len(pooled)) if pooled.ndim > 1 else 1)
        )
        covariances, pooled = covariances + added, pooled + added
    if shrinkage == 0:
        return Moments(counts, means, covariances, np.zeros(len(covariances)), names)

    # A feature may be constant within every class and still tell the classes apart.
    variances = diagonals(pooled[None])[0]
    stand_in = np.where(spread > 0, 1e-6 * spread, CONSTANT_VARIANCE)
    variances = np.where(variances > 0, variances, stand_in)
    constant: tuple = (slice(None), *[np.flatnonzero(spread == 0)] * pooled.ndim)
    covariances[constant] = pooled[constant[1:]] = CONSTANT_VARIANCE
    if covariance == "diagonal":
        pooled, enough = variances, ROWS_PER_VARIANCE
    else:
        enough = ROWS_PER_DIMENSION * size
        given, floor = (shrinkage, minimum) if covariance == "common" else (None, 0.0)
        amount = given or _auto_shrinkage(
            pooled, len(y) - len(counts), enough, MIN_POOLED_SHRINKAGE, floor
        )
        pooled = (1 - amount) * pooled
        pooled.flat[:: len(pooled) + 1] += amount * variances
        if covariance == "common":
            pooled[constant[1:]] = CONSTANT_VARIANCE
            return Moments(counts, means, pooled[None], np.array([amount]), names)

    amounts = np.empty(len(counts))
    for index, own in enumerate(covariances):
        amounts[index] = shrinkage or _auto_shrinkage(
            own, counts[index], enough, MIN_CLASS_SHRINKAGE, minimum
        )
        own *= 1 - amounts[index]
        own += amounts[index] * pooled
    covariances[constant] = CONSTANT_VARIANCE
    return Moments(counts, means, covariances, amounts, names)


def _maximum_likelihood(
    X: np.ndarray, y: np.ndarray, counts: np.ndarray, covariance: Covariance
) -> tuple[np.ndarray, np.ndarray]:
    centred = X[np.argsort(y, kind="stable")]
    members = np.split(centred, np.cumsum(counts)[:-1])
    means = np.empty((len(counts), X.shape[1]))
    for mean, rows in zip(means, members, strict=True):
        # Measuring from a row of the class leaves exact zeros where a feature is constant.
        mean[:] = rows[0]
        rows -= mean
        offset = rows.sum(axis=0) / len(rows)
        rows -= offset
        mean += offset
    if covariance == "diagonal":
        return means, np.array([np.einsum("nd,nd->d", rows, rows) / len(rows) for rows in members])
    if covariance == "common":
        members = [centred]
    covariances = np.empty((len(members), X.shape[1], X.shape[1]))
    for out, rows in zip(covariances, members, strict=True):
        np.matmul(rows.T, rows / len(rows), out=out)
    return means, covariances


def _pool(covariances: np.ndarray, priors: np.ndarray) -> np.ndarray:
    if len(covariances) == 1:
        return covariances
    return (priors @ covariances.reshape(len(priors), -1)).reshape(1, *covariances.shape[1:])


def _auto_shrinkage(
    covariance: np.ndarray, rows: int, enough: int, if_singular: float, minimum: float
) -> float:
    """The share of `enough` rows that is missing; at least `if_singular` if nearly singular."""
    missing = max(1 - rows / enough, minimum)
    singular = missing < if_singular and _cholesky(covariance, NEARLY_SINGULAR) is None
    return if_singular if singular else missing


def _cholesky(covariance: np.ndarray, share: float = SINGULAR) -> np.ndarray | None:
    """The lower Cholesky factor, or the root of a diagonal; None if singular."""
    if covariance.ndim == 1:
        return np.sqrt(covariance) if covariance.all() else None
    root, failed = dpotrf(covariance.T, lower=True)
    regular = not failed and (root.diagonal() ** 2 > share * covariance.diagonal()).all()
    return root if regular else None
