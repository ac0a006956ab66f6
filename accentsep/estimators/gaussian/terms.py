"""The terms that a variant's scores are linear in: 1, the features, and their products."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from accentsep.choices import Covariance
from accentsep.estimators.gaussian.density import (
    Gaussians,
    compose,
    invert,
    median_centre,
    unwhiten,
    whiten,
)
from accentsep.estimators.gaussian.generative import Moments


class Whitening(NamedTuple):
    """Coordinates t = (x - centre) factor, in which the pooled covariance is the identity."""

    centre: np.ndarray
    factor: np.ndarray

    @classmethod
    def of(cls, moments: Moments) -> "Whitening":
        (factor,) = moments.factors(moments.pool(moments.covariances))
        return cls(median_centre(moments.means), factor)

    def rows(self, X: np.ndarray) -> np.ndarray:
        """(1 + d, rows): a row of ones, then the coordinates."""
        rows = np.ones((1 + X.shape[1], len(X)))
        centred = (X - self.centre).T
        rows[1:] = (
            self.factor.T @ centred if self.factor.ndim == 2 else self.factor[:, None] * centred
        )
        return rows

    def apply(self, model: Gaussians) -> Gaussians:
        return model._replace(
            means=whiten(model.means - self.centre, self.factor[None]),
            factors=compose(invert(self.factor[None]), model.factors),
        )

    def undo(self, model: Gaussians) -> Gaussians:
        return model._replace(
            means=unwhiten(model.means, self.factor[None]) + self.centre,
            factors=compose(self.factor[None], model.factors),
        )


def count_terms(covariance: Covariance, d: int) -> int:
    return 1 + d + {"common": 0, "diagonal": d, "basic": d * (d + 1) // 2}[covariance]


def expand(rows: np.ndarray, covariance: Covariance) -> np.ndarray:
    """(terms, rows) from `Whitening.rows`. `basic` has the order of `triangle_indices`."""
    if covariance == "common":
        return rows
    if covariance == "diagonal":
        return np.vstack([rows, rows[1:] ** 2])
    return np.vstack([rows[index:] * line for index, line in enumerate(rows)])


@lru_cache(maxsize=64)
def triangle_indices(size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For symmetric matrices: the flat positions of the upper triangle, how often each of its
    entries occurs in the matrix, and the (size, size) indices that unpack the triangle."""
    i, j = np.triu_indices(size)
    unpack = np.empty((size, size), dtype=np.intp)
    unpack[i, j] = unpack[j, i] = np.arange(len(i))
    return i * size + j, np.where(i == j, 1.0, 2.0), unpack


def pack(forms: np.ndarray) -> np.ndarray:
    """(classes, terms) coefficients of the scores -[1, t] F [1, t]' / 2."""
    triangle, occurrences, _ = triangle_indices(forms.shape[1])
    return forms.reshape(len(forms), -1).take(triangle, axis=1) * (-0.5 * occurrences)
