"""Kernel principal components, exact or through Nyström landmarks.

Centring removes any constant from the kernel, so everything here works with the kernel minus 1.
That keeps its digits when gamma is tiny, and holds no denormal numbers when gamma is huge.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.linalg.blas import dsymv
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from accentsep.choices import Kernel, Projection
from accentsep.runtime.memory import require_memory
from accentsep.runtime.parameters import POSITIVE, check_parameters, check_rows, integer, one_of
from accentsep.runtime.threads import in_chunks
from accentsep.spaces.base import EPS, KernelStep, lengths, signs
from accentsep.spaces.eigen import Eigenpairs, lanczos_eigenpairs, lanczos_size, leading_eigenpairs
from accentsep.spaces.gammas import median_gamma
from accentsep.spaces.linear import column_means

EXACT_ROWS = 5000
"""Commands compute kernel components exactly up to this many rows."""
LANDMARKS = 512
BLOCK_ENTRIES = 2**18
"""Kernel entries computed at a time: few enough for the cache, yet enough to keep threads busy."""
MAX_PRODUCT_NORM = 1e4
"""Up to this gamma |x|², distances from a matrix product keep the kernel right to about 1e-12."""
MAX_SINGLE_NORM = 16
"""The same in single precision, to about 1e-6."""
SPARSE_SHARE = 0.1


def landmarks_for(rows: int) -> int | None:
    """The landmarks to use for a table of this many rows; None when it can be exact."""
    return None if rows <= EXACT_ROWS else LANDMARKS


def kernel_bytes(rows: int, landmarks: int | None = None) -> int:
    """The peak memory of a fit that keeps every component."""
    if landmarks is None or landmarks >= rows:
        return 8 * 5 * rows**2
    return 8 * (rows * landmarks + 8 * landmarks**2)


def kernel_blocks(
    X: np.ndarray, rows: np.ndarray, gamma: float, kernel: str = "rbf"
) -> Iterator[tuple[slice, np.ndarray]]:
    """K(x, row) - 1 for slices of centred X. The next block overwrites the last.

    Blocks have the precision of `rows`; single is three times as fast.
    """
    precision, rows = rows.dtype, np.asarray(rows, float)
    squares = gamma * np.einsum("ij,ij->i", rows, rows)
    # The Laplace kernel's square root would magnify the rounding of a small distance.
    is_single = precision == np.float32 and kernel == "rbf" and squares.max() <= MAX_SINGLE_NORM
    right = np.vstack([2 * gamma * rows.T, -squares, np.ones(len(rows))])
    right = right.astype(np.float32) if is_single else right
    is_wide = precision == np.float64 and squares.max() < 1
    size = max(BLOCK_ENTRIES // len(rows), 64, min(len(right), 256))
    buffer = np.empty((min(size, len(X)), len(rows)), right.dtype)
    left = np.ones((len(buffer), len(right)), right.dtype)
    values = buffer if buffer.dtype == precision else np.empty_like(buffer, precision)
    for start in range(0, len(X), size):
        part = X[start : start + size]
        block, own = buffer[: len(part)], gamma * np.einsum("ij,ij->i", part, part)
        if squares.max() <= MAX_PRODUCT_NORM and own.max() < 1e30:
            left[: len(part), :-2], left[: len(part), -1] = part, -own
            np.matmul(left[: len(part)], right, out=block)
        else:
            with np.errstate(over="ignore"):
                np.multiply(cdist(part, rows, "sqeuclidean"), -gamma, out=block)
        found = _from_distances(block, kernel, is_wide, values[: len(part)])
        yield slice(start, start + len(part)), found


@np.errstate(over="ignore", under="ignore")
def _from_distances(
    exponents: np.ndarray, kernel: str, is_wide: bool, out: np.ndarray
) -> np.ndarray:
    """The kernel minus 1, from -gamma d². Only a wide kernel needs the digits of the slow expm1."""
    out[:] = exponents
    if kernel == "laplace":
        np.negative(np.sqrt(np.abs(out, out=out), out=out), out=out)
    if is_wide:
        return np.expm1(out, out=out)
    return np.subtract(np.exp(out, out=out), 1, out=out)


def kernel_matrix(rows: np.ndarray, gamma: float, kernel: str = "rbf") -> np.ndarray:
    matrix = np.empty((len(rows), len(rows)), rows.dtype)
    for where, block in kernel_blocks(np.asarray(rows, float), rows, gamma, kernel):
        matrix[where] = block
    np.fill_diagonal(matrix, 0.0)
    return matrix


def centre_kernel(matrix: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Centre the rows and columns of a matrix with these row means, in place."""
    halves = (means - means.mean() / 2).astype(matrix.dtype)
    matrix -= halves
    matrix -= halves[:, None]
    return matrix


def centred_eigenpairs(matrix: np.ndarray, means: np.ndarray, count: int) -> Eigenpairs:
    """Of a `kernel_matrix` with these row means, centred in rows and columns. Overwrites it."""
    rows = len(matrix)
    if 4 * lanczos_size(count) < rows:
        multiply = partial(dsymv, 1.0, matrix.T)
        if np.mean(matrix[::16] > -1) < SPARSE_SHARE:  # a narrow kernel is mostly zeros
            cells = np.flatnonzero(matrix > -1)
            multiply = csr_array((matrix.take(cells) + 1, np.divmod(cells, rows)), matrix.shape).dot

        def product(vector: np.ndarray) -> np.ndarray:
            image = multiply(vector - vector.mean())
            return image - image.mean()

        if pairs := lanczos_eigenpairs(product, rows, count):
            return pairs
    return leading_eigenpairs(centre_kernel(matrix, means), count)


def eigenvalue_noise(largest: float, rows: np.ndarray, gamma: float) -> float:
    """About the rounding error of a kernel matrix's eigenvalues: the solver's and the entries'."""
    norm = gamma * np.einsum("ij,ij->i", rows, rows).max()
    return 2 * EPS * float(abs(largest) + (norm if norm <= MAX_PRODUCT_NORM else 1.0))


def numerical_rank(values: np.ndarray, rows: np.ndarray, gamma: float) -> int:
    """How many of a kernel matrix's decreasing eigenvalues are well above rounding error."""
    floor = max(len(rows), 16) * eigenvalue_noise(values[0], rows, gamma)
    return int(np.count_nonzero(values > floor))


class KernelSpace(KernelStep):
    """Kernel PCA with K = exp(-gamma |x - x'|²), up to the numerical rank.

    `kernel="laplace"` is exp(-√gamma |x - x'|) instead.
    `gamma=None` is one over the median squared distance. `landmarks=m` approximates the kernel
    through m rows drawn with `random_state`, in memory that does not grow with the square of the
    rows. Fitted: `gamma_`, `eigenvalues_`, their rounding error `noise_`, and
    `explained_variance_ratio_`.
    """

    stored = ("gamma", "mean", "rows", "weights", "offset")

    def __init__(
        self,
        gamma: float | None = None,
        n_components: int | None = None,
        projection: Projection = "standard",
        landmarks: int | None = None,
        random_state: Any = 0,
        kernel: Kernel = "rbf",
    ) -> None:
        self.gamma = gamma
        self.n_components = n_components
        self.projection = projection
        self.landmarks = landmarks
        self.random_state = random_state
        self.kernel = kernel

    def fit(self, X: Any, y: Any = None) -> Self:
        self._fit(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        centred, components = self._fit(X)
        return self._project(centred) if components is None else components

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self._project(check_rows(self, X, reset=False) - self.mean_)

    def _project(self, centred: np.ndarray) -> np.ndarray:
        def fill(rows: np.ndarray, out: np.ndarray) -> None:
            for where, block in kernel_blocks(rows, self.rows_, self.gamma_, self.kernel):
                np.subtract(block @ self.weights_, self.offset_, out=out[where])

        return in_chunks(fill, centred, self.weights_.shape[1])

    def _fit(self, X: Any) -> tuple[np.ndarray, np.ndarray | None]:
        """The centred rows, and their components if the fit computed them."""
        check_parameters(
            self,
            gamma=POSITIVE.or_none(),
            n_components=integer(1).or_none(),
            projection=one_of(Projection),
            landmarks=integer(1).or_none(),
            kernel=one_of(Kernel),
        )
        X = check_rows(self, X)
        require_memory(
            kernel_bytes(len(X), self.landmarks),
            f"Kernel PCA of {len(X):,} rows",
            "use fewer rows, or approximate it with a few hundred landmarks",
        )
        self.gamma_ = float(self.gamma or median_gamma(X))
        self.mean_ = column_means(X)
        centred = X - self.mean_
        if self.landmarks is None or self.landmarks >= len(X):
            return centred, self._fit_exact(centred)
        self._fit_landmarks(centred)
        return centred, None

    def _fit_exact(self, centred: np.ndarray) -> np.ndarray:
        self.rows_ = centred
        matrix = kernel_matrix(centred, self.gamma_, self.kernel)
        means = matrix.mean(axis=1)
        pairs = centred_eigenpairs(matrix, means, self.n_components or len(matrix))
        values, vectors = self._keep(*pairs, total=-means.sum())
        vectors -= vectors.mean(axis=0)
        vectors *= signs(vectors) * lengths(values, self.projection)
        self.weights_ = vectors / values
        self.offset_ = means @ self.weights_
        return vectors

    def _fit_landmarks(self, centred: np.ndarray) -> None:
        """PCA of the features K(x, landmarks) K(landmarks, landmarks)^(-1/2)."""
        chosen = check_random_state(self.random_state).permutation(len(centred))[: self.landmarks]
        self.rows_ = centred[chosen]
        matrix = kernel_matrix(self.rows_, self.gamma_, self.kernel)
        shift = matrix.mean(axis=0)
        values, vectors = leading_eigenpairs(matrix + 1, len(matrix))
        rank = numerical_rank(values, self.rows_, self.gamma_)
        root = vectors[:, :rank] / np.sqrt(values[:rank])
        total, scatter = np.zeros(rank), np.zeros((rank, rank))
        for _, block in kernel_blocks(centred, self.rows_, self.gamma_, self.kernel):
            features = (block - shift) @ root
            total += features.sum(axis=0)
            scatter += features.T @ features
        mean = total / len(centred)
        scatter -= np.outer(total, mean)
        variance = np.trace(scatter)
        values, axes = self._keep(*leading_eigenpairs(scatter, self.n_components or rank), variance)
        axes *= signs(root @ axes) * lengths(values, self.projection) / np.sqrt(values)
        self.weights_ = root @ axes
        self.offset_ = shift @ self.weights_ + mean @ axes

    def _keep(self, values: np.ndarray, vectors: np.ndarray, total: float) -> Eigenpairs:
        """The eigenpairs that are not noise. Identical rows give one vector of zeros."""
        rank = numerical_rank(values, self.rows_, self.gamma_)
        self.noise_ = eigenvalue_noise(values[0], self.rows_, self.gamma_)
        if rank == 0:
            values, vectors, total, rank = np.ones(1), np.zeros((len(vectors), 1)), 1.0, 1
        self.eigenvalues_ = values[:rank]
        self.explained_variance_ratio_ = self.eigenvalues_ / total
        return self.eigenvalues_, np.ascontiguousarray(vectors[:, :rank])
