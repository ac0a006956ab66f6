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
"""A feature is redundant when the features before it leave this share of its variance."""
FRAGILE = 1e-8
"""The share at which automatic shrinkage steps in."""
FLAT = 1e60
"""The variance of a feature that never varied: so wide that no later value of it counts."""
ROWS_PER_DIMENSION = 2
ROWS_PER_VARIANCE = 5
RESCUE = 0.1
"""The least automatic shrinkage of a singular class."""
POOLED_RESCUE = 1e-3


class Moments(NamedTuple):
    """The generative fit. Its marginal is the generative fit of a subset of the features."""

    counts: np.ndarray
    means: np.ndarray
    covariances: np.ndarray
    """Shaped like `Gaussians.factors`."""
    shrinkage: np.ndarray
    """What each covariance was given."""
    names: Sequence[object]
    """Of the classes, for errors."""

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
        return diagonals(self.covariances)[0] != FLAT

    def marginal(self, columns: Sequence[int]) -> Self:
        covariances = self.covariances.take(columns, axis=1)
        if covariances.ndim == 3:
            covariances = covariances.take(columns, axis=2)
        return self._replace(means=self.means.take(columns, axis=1), covariances=covariances)

    def gaussians(self) -> Gaussians:
        factors = np.empty_like(self.covariances)
        for index, covariance in enumerate(self.covariances):
            root = _root(covariance)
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
    least: float = 0.0,
) -> Moments:
    """Class means and covariances (dividing by n) for codes `y`, every one of which occurs.

    Class covariances shrink toward the pooled one, and a `common` one toward its own diagonal.
    Automatic shrinkage (None) is chosen for models of `size` features, by default all of them,
    and is no less than `least`.
    """
    counts = np.bincount(y)
    priors = counts / len(y)
    size = size or X.shape[1]
    with np.errstate(over="ignore", invalid="ignore"):
        means, covariances = _likeliest(X, y, counts, covariance)
        pooled = _pool(covariances, priors)[0]
        spread = diagonals(pooled[None])[0] + priors @ (means - means[0]) ** 2
    if not np.isfinite(spread).all():
        raise InputError("a feature's variance overflows; rescale values beyond 1e150")
    if shrinkage == 0:
        return Moments(counts, means, covariances, np.zeros(len(covariances)), names)

    # A feature may be constant within every class and still tell the classes apart.
    variances = diagonals(pooled[None])[0]
    variances = np.where(variances > 0, variances, np.where(spread > 0, 1e-6 * spread, FLAT))
    flat: tuple = (slice(None), *[np.flatnonzero(spread == 0)] * pooled.ndim)
    covariances[flat] = pooled[flat[1:]] = FLAT
    if covariance == "diagonal":
        pooled, enough = variances, ROWS_PER_VARIANCE
    else:
        enough = ROWS_PER_DIMENSION * size
        given, floor = (shrinkage, least) if covariance == "common" else (None, 0.0)
        amount = given or _automatic(pooled, len(y) - len(counts), enough, POOLED_RESCUE, floor)
        pooled = (1 - amount) * pooled
        pooled.flat[:: len(pooled) + 1] += amount * variances
        if covariance == "common":
            pooled[flat[1:]] = FLAT
            return Moments(counts, means, pooled[None], np.array([amount]), names)

    amounts = np.empty(len(counts))
    for index, own in enumerate(covariances):
        amounts[index] = shrinkage or _automatic(own, counts[index], enough, RESCUE, least)
        own *= 1 - amounts[index]
        own += amounts[index] * pooled
    covariances[flat] = FLAT
    return Moments(counts, means, covariances, amounts, names)


def _likeliest(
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


def _automatic(
    covariance: np.ndarray, rows: int, enough: int, rescue: float, least: float
) -> float:
    """Let the target stand in for the rows that are lacking; leave a sound estimate alone."""
    lacking = max(1 - rows / enough, least)
    return rescue if lacking < rescue and _root(covariance, FRAGILE) is None else lacking


def _root(covariance: np.ndarray, share: float = SINGULAR) -> np.ndarray | None:
    """The lower Cholesky factor, or the root of a diagonal; None if singular."""
    if covariance.ndim == 1:
        return np.sqrt(covariance) if covariance.all() else None
    root, failed = dpotrf(covariance.T, lower=True)
    sound = not failed and (root.diagonal() ** 2 > share * covariance.diagonal()).all()
    return root if sound else None
