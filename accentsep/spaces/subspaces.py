"""Kernel components of each class apart: how far a row lies from what each class spans.

With a ridge, that is the Mahalanobis distance under the class's own covariance in the kernel's
space, and also the variance of ordinary kriging. One factorisation gives it, for every component.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.utils.extmath import randomized_svd
from sklearn.utils.validation import check_is_fitted

from accentsep.choices import Kernel
from accentsep.runtime.parameters import check_rows
from accentsep.runtime.threads import in_chunks
from accentsep.spaces.base import KernelStep
from accentsep.spaces.kernel import kernel_blocks, kernel_matrix
from accentsep.spaces.linear import column_means
from accentsep.spaces.ridge import (
    centred_root,
    in_precision,
    invert_root,
    kernel_sample,
    ridge_penalty,
)

PATCH_ROWS = 256
"""A larger class is cut into patches, so that the work for a new row grows with the rows and not
with their square. The nearest patch gives the class's distance."""
FARTHEST = 2.0
"""No squared distance in the kernel's space is greater."""


class Patch(NamedTuple):
    """With k = K(x, rows) - 1 and z = k @ weights - offset, the squared distance of x from the
    patch is z[-1] - |z[:-1]|²."""

    centre: np.ndarray
    rows: np.ndarray
    """Less their centre."""
    weights: np.ndarray
    offset: np.ndarray


class ClassSubspaces(KernelStep):
    """A column for each class: the logarithm of the squared distance plus a tenth of the ridge.

    `fit_transform` leaves each row out of its own class. Of more than `most_rows` rows, the classes
    hold a sample. Only the rows are stored, and a loaded model factorises them again.
    """

    stored = ("gamma", "mean", "rows", "sizes", "owners", "penalty")

    def __init__(
        self,
        gamma: float = 1.0,
        ridge: float = 0.01,
        kernel: Kernel = "rbf",
        most_rows: int | None = None,
    ) -> None:
        self.gamma, self.ridge, self.kernel, self.most_rows = gamma, ridge, kernel, most_rows

    @property
    def _n_features_out(self) -> int:
        return int(self.owners_.max()) + 1

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        X, codes = check_rows(self, X), np.unique(y, return_inverse=True)[1]
        self.gamma_, self.mean_ = float(self.gamma), column_means(X)
        centred, used = X - self.mean_, kernel_sample(codes, self.most_rows)
        members = [
            patch
            for code in range(codes.max() + 1)
            for patch in _cut(centred, np.flatnonzero(used & (codes == code)))
        ]
        rows = centred[np.concatenate(members)]
        self.rows_ = in_precision(rows, self.gamma_, self.kernel, self.ridge)
        self.sizes_ = np.array([len(each) for each in members])
        self.owners_ = codes[[each[0] for each in members]]
        some = kernel_matrix(self.rows_[:: 1 + len(rows) // 200], self.gamma_, self.kernel)
        self.penalty_ = ridge_penalty(self.ridge, -float(some.mean()), PATCH_ROWS)
        self.n_components_ = len(rows) - len(members)
        self.__dict__.pop("_patches", None)
        distances = self._distances(centred)
        for index, (own, patch) in enumerate(zip(members, self._patches, strict=True)):
            precisions = np.square(patch.weights[:, :-1], dtype=float).sum(axis=1)
            distances[own, index] = 1 / np.maximum(precisions, 1e-12) - self.penalty_
        return self._by_class(distances)

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self._by_class(self._distances(check_rows(self, X, reset=False) - self.mean_))

    @cached_property
    def _patches(self) -> list[Patch]:
        return [self._factorise(rows) for rows in np.split(self.rows_, self.sizes_.cumsum()[:-1])]

    def _factorise(self, rows: np.ndarray) -> Patch:
        centre, size = rows.mean(axis=0), len(rows)
        matrix = kernel_matrix(rows - centre, self.gamma_, self.kernel)
        means = matrix.mean(axis=1)
        inverse = invert_root(centred_root(matrix, means, self.penalty_)).T
        inverse -= inverse.mean(axis=0)
        weights = np.c_[inverse, np.full(size, -2 / size, rows.dtype)]
        offset = np.r_[means @ inverse, -means.mean() - self.penalty_ / size]
        return Patch(centre, rows - centre, weights, offset.astype(rows.dtype))

    def _distances(self, centred: np.ndarray) -> np.ndarray:
        """(rows, patches), squared."""
        patches = self._patches

        def fill(rows: np.ndarray, out: np.ndarray) -> None:
            for column, (centre, own, weights, offset) in zip(out.T, patches, strict=True):
                for where, block in kernel_blocks(rows - centre, own, self.gamma_, self.kernel):
                    z = block @ weights
                    z -= offset
                    column[where] = z[:, -1] - np.einsum("ij,ij->i", z[:, :-1], z[:, :-1])

        return in_chunks(fill, centred, len(patches))

    def _by_class(self, distances: np.ndarray) -> np.ndarray:
        firsts = np.flatnonzero(np.diff(self.owners_, prepend=-1))
        nearest = np.minimum.reduceat(distances, firsts, axis=1)
        return np.log(np.clip(nearest, 0, FARTHEST) + self.penalty_ / 10)


def _cut(X: np.ndarray, members: np.ndarray) -> Iterator[np.ndarray]:
    """Halve along the first principal axis until each part is small enough."""
    if len(members) <= PATCH_ROWS:
        yield members
        return
    rows = X[members] - X[members].mean(axis=0)
    rows /= np.abs(rows).max() or 1
    first = randomized_svd(rows, 1, n_oversamples=3, n_iter=2, random_state=0)[0][:, 0]
    for half in np.array_split(members[first.argsort(kind="stable")], 2):
        yield from _cut(X, half)
