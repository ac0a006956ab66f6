"""Solving kernel ridge regression: (H K H + penalty I) duals = targets, where H centres.

`solve_ridge` takes a `kernel_matrix` and centred targets (rows, classes), and gives the duals and
the diagonal of the system's inverse. Row i's leave-one-out residual is duals[i] / diagonal[i].
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import cho_solve, cholesky, get_lapack_funcs, solve_triangular

from accentsep.sampling import sample_rows
from accentsep.spaces.base import EPS
from accentsep.spaces.kernel import centre_kernel, kernel_matrix

DOUBLE_ROWS = 100
"""Up to this, single precision saves no time."""
DIRECT_ROWS = 4000
"""Above this, conjugate gradients are quicker than a factorisation: 8 times so at 20,000 rows."""
GROUP, NEIGHBOURS, SHARED = 128, 448, 192
TOLERANCE = 0.01
"""The duals then fit targets that are within 1% of the true ones."""
MOST_ITERATIONS = 200


def kernel_sample(codes: np.ndarray, most_rows: int | None) -> np.ndarray:
    """Which rows a kernel of about `most_rows` rows holds."""
    if not most_rows or len(codes) <= most_rows:
        return np.ones(len(codes), bool)
    least = np.clip(2 * most_rows // (codes.max() + 1), 2, 10)
    return np.isin(np.arange(len(codes)), sample_rows(codes, most_rows, 0, least))


def in_precision(rows: np.ndarray, gamma: float, kernel: str, ridge: float) -> np.ndarray:
    """Centred rows in single precision, unless the ridge would be lost in the rounding."""
    if len(rows) <= DOUBLE_ROWS or not 1e-10 < np.abs(rows).max() < 1e10:
        return rows
    some = kernel_matrix(rows[:: len(rows) // 32], gamma, kernel)
    # Of the eigenvalues of the largest matrix that is factorised.
    rounding = np.sqrt(min(len(rows), DIRECT_ROWS)) * np.finfo(np.float32).eps
    return rows.astype(np.float32) if ridge * -some.mean() > 50 * rounding else rows


def ridge_penalty(ridge: float, mean_eigenvalue: float, rows: int) -> float:
    """The ridge itself, kept above the rounding error."""
    return float(max(ridge, 10 * rows * EPS) * mean_eigenvalue) or 1.0


def solve_ridge(
    matrix: np.ndarray, means: np.ndarray, penalty: float, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """May overwrite `matrix`, whose row means are `means`."""
    targets = targets.astype(matrix.dtype)
    if len(matrix) > DIRECT_ROWS:
        return _iterate(matrix, penalty, targets)
    root = centred_root(matrix, means, penalty)
    duals, inverse = cho_solve((root, True), targets, check_finite=False), invert_root(root)
    return duals.astype(float), np.einsum("ij,ij->j", inverse, inverse)


def centred_root(matrix: np.ndarray, means: np.ndarray, penalty: float) -> np.ndarray:
    """The lower Cholesky factor of H K H + penalty I, in the place of K."""
    return ridge_root(centre_kernel(matrix, means), penalty)


def invert_root(root: np.ndarray) -> np.ndarray:
    """In its place."""
    return get_lapack_funcs("trtri", [root])(root, lower=True, overwrite_c=True)[0]


def _iterate(
    matrix: np.ndarray, penalty: float, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Block conjugate gradients. Vecchia's sparse inverse preconditions, and gives the diagonal.

    The classes share their search directions, which takes a quarter fewer steps than SciPy's `cg`.
    """
    blocks, diagonal = [*_sparse_inverse(matrix, penalty)], np.zeros(len(matrix))
    for rows, block in blocks:
        diagonal[rows] += np.einsum("ij,ij->i", block, block)
    duals, residuals = np.zeros(targets.shape), targets.astype(float)
    directions = products = np.empty((len(matrix), 0))
    for _ in range(MOST_ITERATIONS):
        if np.linalg.norm(residuals) <= TOLERANCE * np.linalg.norm(targets):
            break
        steps = np.zeros(targets.shape)
        for rows, block in blocks:
            steps[rows] += block @ (block.T @ residuals[rows].astype(matrix.dtype))
        steps -= steps.mean(axis=0)
        steps -= directions @ (products.T @ steps)
        images = (steps.T.astype(matrix.dtype) @ matrix).T + penalty * steps
        images -= images.mean(axis=0)
        values, vectors = np.linalg.eigh(steps.T @ images)
        kept = values > 1e-5 * values[-1]
        unit = vectors[:, kept] / np.sqrt(values[kept])
        directions, products = steps @ unit, images @ unit
        lengths = directions.T @ residuals
        duals += directions @ lengths
        residuals -= products @ lengths
    return duals, diagonal


def _sparse_inverse(matrix: np.ndarray, penalty: float) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Rows and a block B for each group; the sum of the B B' is about (K + penalty I)⁻¹.

    Each group of rows is conditioned on its nearest rows in the earlier groups, and on the first
    `SHARED` rows, which carry a wide kernel's trends.
    """
    earlier = np.empty(0, int)
    for group in _groups(matrix):
        nearness = matrix[group].max(axis=0)[earlier]
        nearness[:SHARED] = np.inf
        nearest = np.argsort(-nearness)[: SHARED + NEIGHBOURS]
        rows, earlier = np.r_[np.sort(earlier[nearest]), group], np.r_[earlier, group]
        root = ridge_root(matrix.take(rows[:, None] * len(matrix) + rows) + 1, penalty)
        last = np.eye(len(rows), len(group), len(group) - len(rows), matrix.dtype)
        yield rows, solve_triangular(root, last, trans="T", lower=True, check_finite=False)


def _groups(matrix: np.ndarray) -> Iterator[np.ndarray]:
    """Random batches of doubling size, each cut into groups of rows that are near one another."""
    order, start = np.random.default_rng(0).permutation(len(matrix)), SHARED + NEIGHBOURS
    yield order[:start]
    while len(batch := order[start : 2 * start]):
        centres = matrix[np.ix_(batch[::GROUP], batch)].argmax(axis=0)
        for members in (batch[centres == each] for each in np.unique(centres)):
            yield from np.array_split(members, 1 + len(members) // (3 * GROUP))
        start *= 2


def ridge_root(matrix: np.ndarray, penalty: float) -> np.ndarray:
    """The lower Cholesky factor of matrix + penalty I, in its place."""
    matrix.flat[:: len(matrix) + 1] += penalty
    return cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False)
