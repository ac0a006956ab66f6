"""Within-class maximum likelihood, with shrinkage."""

from collections.abc import Sequence
from copy import copy
from functools import cache
from typing import Any, Self

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from accentsep.choices import Covariance
from accentsep.errors import InputError
from accentsep.estimators.gaussian.density import Gaussians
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
ALL = slice(None)


class Moments:
    """Class means and covariances (dividing by n) for codes `y`, every one of which occurs.

    Class covariances shrink toward the pooled one, and a `common` one toward its own diagonal.
    Automatic shrinkage (None) is chosen for models of `size` features, by default all of them,
    and is no less than `minimum`. With a `size`, a wide table's covariances are computed only
    where they are asked for.

    `variances` and `shrinkage` have an entry for each covariance: one a class, or one for all.
    """

    def __init__(
        self,
        X: np.ndarray,
        y: np.ndarray,
        names: Sequence[object],
        covariance: Covariance,
        shrinkage: float | None,
        size: int | None = None,
        minimum: float = 0.0,
        ridge: float = 0.0,
    ) -> None:
        self.names, self.covariance, self.counts = names, covariance, np.bincount(y)
        self.priors, d = self.counts / len(y), X.shape[1]
        with np.errstate(over="ignore", invalid="ignore"):
            self.means, self._members = _centred(X, y, self.counts, covariance == "common")
            self.variances = np.array([np.einsum("nd,nd->d", M, M) / len(M) for M in self._members])
            spread = self.pool(self.variances)[0] + self.priors @ (self.means - self.means[0]) ** 2
        if not np.isfinite(spread).all():
            raise InputError("a feature's variance overflows; rescale values beyond 1e150")
        self.variances += ridge * self.pool(self.variances).mean()
        if shrinkage != 0:
            self.variances[:, spread == 0] = CONSTANT_VARIANCE
        self.shrinkage, self._to_diagonal = np.zeros(len(self.variances)), 0.0
        self._whole: np.ndarray | None = None
        if covariance == "diagonal":
            self._members = []
        elif not size or self.variances.size <= len(y):
            self._whole, self._members = self.covariances, []
        if shrinkage != 0:
            least_rows = 0 if ridge else int(np.count_nonzero(spread))
            self._shrink(shrinkage, spread, size or d, minimum, least_rows)

    def _shrink(
        self, given: float | None, spread: np.ndarray, size: int, minimum: float, least_rows: int
    ) -> None:
        """A full covariance of fewer than `least_rows` rows is known to be singular."""
        is_full, is_common = self.covariance != "diagonal", self.covariance == "common"
        enough = ROWS_PER_DIMENSION * size if is_full else ROWS_PER_VARIANCE
        matrices = cache(lambda: self.covariances)

        def automatic(index: int | None, rows: int, if_singular: float, floor: float) -> float:
            """The share of `enough` rows that is missing; `if_singular` if that is more."""
            if (missing := max(1 - rows / enough, floor)) >= if_singular:
                return missing
            if is_full and rows < least_rows:
                return if_singular
            matrix = self.pool(matrices())[0] if index is None else matrices()[index]
            return if_singular if _cholesky(matrix, NEARLY_SINGULAR) is None else missing

        freedom = self.counts.sum() - len(self.counts)
        if is_common:
            to_diagonal = given or automatic(None, freedom, MIN_POOLED_SHRINKAGE, minimum)
            amounts = [to_diagonal]
        else:
            to_diagonal = automatic(None, freedom, MIN_POOLED_SHRINKAGE, 0) if is_full else 1.0
            amounts = [
                given or automatic(index, rows, MIN_CLASS_SHRINKAGE, minimum)
                for index, rows in enumerate(self.counts)
            ]
        self.shrinkage, self._to_diagonal = np.array(amounts), to_diagonal
        # A feature may be constant within every class and still tell the classes apart.
        pooled = self.pool(self.variances)[0]
        target = np.where(pooled > 0, pooled, 1e-6 * spread * (1 if is_common else to_diagonal))
        self.variances += self.shrinkage[:, None] * (target - self.variances)
        self.variances[:, spread == 0] = CONSTANT_VARIANCE
        if self._whole is not None:
            self._shrunk(self._whole)

    def _shrunk(self, covariances: np.ndarray) -> np.ndarray:
        """In place, for the entries off the diagonal."""
        if self.covariance == "common":
            covariances *= 1 - self._to_diagonal
        elif self.shrinkage.any():
            pooled = (1 - self._to_diagonal) * self.pool(covariances)[0]
            for own, amount in zip(covariances, self.shrinkage, strict=True):
                own *= 1 - amount
                own += amount * pooled
        return covariances

    def pool(self, by_class: np.ndarray) -> np.ndarray:
        """(1, ...): the mean over the classes, by their priors."""
        if len(by_class) == 1:
            return by_class
        return (self.priors @ by_class.reshape(len(by_class), -1)).reshape(1, *by_class.shape[1:])

    def between(self, first: Any, second: Any) -> np.ndarray:
        """(covariances, first, second) for two lists of features. Not valid on the diagonal."""
        if self._whole is not None:
            return self._whole[:, first][:, :, second]
        shape = (len(self._members), len(self.means[0, first]), len(self.means[0, second]))
        for out, rows in zip(covariances := np.empty(shape), self._members, strict=True):
            np.matmul(rows[:, first].T, rows[:, second] / len(rows), out=out)
        return self._shrunk(covariances)

    @property
    def covariances(self) -> np.ndarray:
        """Shaped like `Gaussians.factors`."""
        if self.covariance == "diagonal":
            return self.variances
        matrices = self.between(ALL, ALL)
        np.einsum("cii->ci", matrices)[:] = self.variances
        return matrices

    @property
    def varying(self) -> np.ndarray:
        """(d,) False where a feature has one value in all rows."""
        return self.variances[0] != CONSTANT_VARIANCE

    def marginal(self, columns: Sequence[int]) -> Self:
        """The fit of these features alone, with the same shrinkage."""
        part, columns = copy(self), list(columns)
        part.means, part.variances = self.means[:, columns], self.variances[:, columns]
        if self.covariance != "diagonal":
            part._whole = self.between(columns, columns)
        return part

    def factors(self, covariances: np.ndarray) -> np.ndarray:
        factors = np.empty(covariances.shape)
        for index, covariance in enumerate(covariances):
            if (root := _cholesky(covariance)) is None:
                raise self.singular(index)
            factors[index] = 1 / root if root.ndim == 1 else dtrtri(root, lower=True)[0].T
        return factors

    def gaussians(self) -> Gaussians:
        return Gaussians(np.log(self.priors), self.means, self.factors(self.covariances))

    def singular(self, index: int) -> InputError:
        whose, rows = f"the covariance of class '{self.names[index]}'", self.counts[index]
        if self.covariance == "common":
            whose, rows = "the pooled covariance", self.counts.sum()
        return InputError(
            f"{whose} is singular ({count(rows, 'row')}; a feature is constant there or follows "
            "from the others); raise `shrinkage`, or leave it out to have it chosen"
        )


def _centred(
    X: np.ndarray, y: np.ndarray, counts: np.ndarray, together: bool
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The class means, and the rows less their class's mean: by class, or all together."""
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
    return means, [centred] if together else members


def _cholesky(covariance: np.ndarray, share: float = SINGULAR) -> np.ndarray | None:
    """The lower Cholesky factor, or the root of a diagonal; None if singular."""
    if covariance.ndim == 1:
        return np.sqrt(covariance) if covariance.all() else None
    root, failed = dpotrf(covariance.T, lower=True)
    regular = not failed and (root.diagonal() ** 2 > share * covariance.diagonal()).all()
    return root if regular else None
