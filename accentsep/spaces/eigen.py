"""The leading eigenpairs of a symmetric matrix, exact to rounding whichever way they are found."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import eigh_tridiagonal, qr
from scipy.linalg.lapack import dormqr, dsytrd

from accentsep.spaces.base import EPS

Eigenpairs = tuple[np.ndarray, np.ndarray]
"""Falling eigenvalues (count,) and their unit vectors (rows, count)."""

WIDTH = 8
"""Vectors that a Lanczos step adds."""
PANEL = 16


def leading_eigenpairs(matrix: np.ndarray, count: int) -> Eigenpairs:
    """Tridiagonalise, then turn back only the wanted vectors. Reads the upper triangle.

    Overwrites `matrix`.
    """
    rows = len(matrix)
    count = min(count, rows)
    if rows < 3:
        values, vectors = np.linalg.eigh(matrix, "U")
        return values[::-1][:count], vectors[:, ::-1][:, :count]
    packed, diagonal, below, scales, _ = dsytrd(
        matrix.T, lower=True, lwork=16 * rows, overwrite_a=True
    )
    values, vectors = _tridiagonal_eigenpairs(diagonal, below, count)
    vectors[1:] = dormqr("L", "N", packed[1:, :-1], scales, vectors[1:], 64 * (count + 65))[0]
    return values, vectors


def _tridiagonal_eigenpairs(diagonal: np.ndarray, below: np.ndarray, count: int) -> Eigenpairs:
    rows = len(diagonal)
    if 8 * count < rows:
        try:
            wanted = (rows - count, rows - 1)
            values, vectors = eigh_tridiagonal(
                diagonal, below, select="i", select_range=wanted, lapack_driver="stemr"
            )
            return values[::-1], vectors[:, ::-1].copy()
        except np.linalg.LinAlgError:  # tight clusters can defeat this driver
            pass
    values, vectors = eigh_tridiagonal(diagonal, below)
    return values[::-1][:count], vectors[:, ::-1][:, :count].copy()


def suits_krylov(rows: int, count: int) -> bool:
    """Whether so few pairs are wanted that Lanczos should beat tridiagonalising."""
    return 12 * (count + 50) < rows


def thin_product(matrix: np.ndarray, block: np.ndarray) -> np.ndarray:
    """matrix @ block. For a few columns, BLAS is twice as fast on panels too small to repack."""
    if block.shape[1] > WIDTH:
        return matrix @ block
    block, whole = np.ascontiguousarray(block), len(matrix) // PANEL * PANEL
    panels = matrix[:whole].reshape(-1, PANEL, len(block)) @ block
    return np.vstack([panels.reshape(whole, block.shape[1]), matrix[whole:] @ block])


def krylov_eigenpairs(
    product: Callable[[np.ndarray], np.ndarray], rows: int, count: int
) -> Eigenpairs | None:
    """Block Lanczos on `product`, which maps (rows, k) to the matrix times it.

    None if it does not reach rounding error in half as many vectors as rows, or if an eigenvalue
    comes WIDTH times, since a block of that width cannot tell whether it has further copies.
    """
    most = rows // 2 // WIDTH * WIDTH
    basis = np.empty((most + WIDTH, rows))
    projected = np.zeros((most + WIDTH, most))
    block, _ = _orthonormal(np.random.default_rng(0).normal(size=(rows, WIDTH)))
    check_at = 2.5 * count + 8 * WIDTH
    for end in range(WIDTH, most + 1, WIDTH):
        newest = slice(end - WIDTH, end)
        basis[newest] = block.T
        image = product(block)
        projected[newest, newest] = block.T @ image
        block, coupling = _beyond(basis[:end], image)
        projected[end : end + WIDTH, newest] = coupling
        if end < min(check_at, most):
            continue
        values, mixes = leading_eigenpairs(projected[:end, :end].T.copy(), count)
        noise = EPS * abs(values[0])
        unsettled = np.count_nonzero(np.linalg.norm(coupling @ mixes[newest], axis=0) > 8 * noise)
        if not unsettled:
            vectors = basis[:end].T @ mixes
            residual = np.linalg.norm(product(vectors) - vectors * values, axis=0).max()
            repeated = (values[: 1 - WIDTH] - values[WIDTH - 1 :] <= rows * noise).any()
            return (values, vectors) if residual <= rows * noise and not repeated else None
        check_at = end + max(3.5 * unsettled, 0.2 * end)
    return None


def _beyond(basis: np.ndarray, image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Q and R of the part of `image` that is orthogonal to the rows of `basis`."""
    recent = basis[-2 * WIDTH :]
    block, coupling = _orthonormal(image - recent.T @ (recent @ image))
    for _ in range(3):
        block, kept = _orthonormal(block - (thin_product(basis, block).T @ basis).T)
        coupling = kept @ coupling
        if np.abs(kept.diagonal()).min() > 0.7:
            break
    return block, coupling


def _orthonormal(block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return qr(block, mode="economic", overwrite_a=True, check_finite=False)
