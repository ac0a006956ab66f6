"""Solving kernel ridge regression: (H K H + penalty I) duals = targets, where H centres.

Each solver takes a `kernel_matrix` and centred targets (rows, classes), and gives the duals and the
diagonal of the system's inverse. Row i's leave-one-out residual is duals[i] / diagonal[i].
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import cho_solve, cholesky, get_lapack_funcs, solve_triangular

DIRECT_ROWS = 4000
"""Above this, conjugate gradients are quicker than a factorisation: 8 times so at 20,000 rows."""
GROUP, NEIGHBOURS, SHARED = 128, 448, 192
TOLERANCE = 0.01
"""The duals then fit targets that are within 1% of the true ones."""
MOST_ITERATIONS = 200


def solve_ridge(
    matrix: np.ndarray, penalty: float, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """May overwrite `matrix`."""
    solver = _factorise if len(matrix) <= DIRECT_ROWS else _iterate
    duals, diagonal = solver(matrix, penalty, targets.astype(matrix.dtype))
    return duals.astype(float), diagonal


def _factorise(
    matrix: np.ndarray, penalty: float, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    means = matrix.mean(axis=1).astype(float)
    halves = (means - means.mean() / 2).astype(matrix.dtype)
    matrix -= halves
    matrix -= halves[:, None]
    root = ridge_root(matrix, penalty)
    duals = cho_solve((root, True), targets, check_finite=False)
    inverse = get_lapack_funcs("trtri", [root])(root, lower=True, overwrite_c=True)[0]
    return duals, np.einsum("ij,ij->j", inverse, inverse)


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
