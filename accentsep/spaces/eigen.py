"""The leading eigenpairs of a symmetric matrix, by LAPACK or by ARPACK."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import eigh
from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh

Eigenpairs = tuple[np.ndarray, np.ndarray]
"""Decreasing eigenvalues (count,) and their unit vectors (rows, count)."""


def leading_eigenpairs(matrix: np.ndarray, count: int) -> Eigenpairs:
    """Overwrites `matrix`. LAPACK finds all pairs sooner than it finds a fifth of them."""
    values, vectors = eigh(matrix.T, overwrite_a=True, check_finite=False, driver="evd")
    return values[::-1][:count], vectors[:, ::-1][:, :count]


def lanczos_size(count: int) -> int:
    """Lanczos vectors to keep. With ARPACK's default, a narrow kernel takes 30 times as long."""
    return 3 * count + 32


def lanczos_eigenpairs(
    product: Callable[[np.ndarray], np.ndarray], rows: int, count: int
) -> Eigenpairs | None:
    """Of the matrix that `product` multiplies a vector by; None if they may not be the leading."""
    random = np.random.default_rng(0)

    def solve(matvec: Callable[[np.ndarray], np.ndarray], k: int, tol: float) -> Eigenpairs:
        operator, start = (
            LinearOperator((rows, rows), matvec, dtype=float),
            random.normal(size=rows),
        )
        return eigsh(operator, k, which="LA", v0=start, ncv=lanczos_size(k), maxiter=20, tol=tol)

    try:
        values, vectors = solve(product, count, 0)
        # Lanczos can miss copies of a repeated eigenvalue, so look for one among the rest.
        (rest,), _ = solve(lambda v: product(v) - vectors @ (values * (v @ vectors)), 1, 1e-3)
    except ArpackError:
        return None
    return (values[::-1], vectors[:, ::-1]) if rest <= values[0] + 1e-12 * values[-1] else None
