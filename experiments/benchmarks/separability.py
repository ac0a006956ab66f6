"""The perceptron grid, exact verdicts and kernel PCA, beside scikit-learn and HiGHS."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.optimize import linprog
from scipy.sparse import csr_array
from sklearn import config_context
from sklearn.decomposition import PCA, KernelPCA
from sklearn.linear_model import Perceptron
from threadpoolctl import threadpool_limits

from accentsep.data import Dataset, load
from accentsep.estimators.perceptron_grid import error_grid
from accentsep.runtime.workers import worker_count
from accentsep.separability import check_separability, fewest_components
from accentsep.spaces import KernelSpace
from accentsep.spaces.gammas import variance_gammas
from experiments.benchmarks.harness import Row, same_work, table, timed


def highs_separable(X: np.ndarray, y: np.ndarray) -> bool:
    """HiGHS at its quickest: whitened features, the dual of least total slack, no presolve.

    The optimum is 0 for separable classes and at least 1 otherwise.
    """
    rank = np.linalg.matrix_rank(X - X.mean(axis=0))
    Z = np.column_stack([PCA(rank, whiten=True).fit_transform(X) if rank else X, np.ones(len(X))])
    unit = np.eye(y.max() + 1)
    rows, rivals = np.nonzero(unit[y] == 0)
    signs = (unit[y[rows]] - unit[rivals])[:, :-1]
    A = csr_array((signs[:, :, None] * Z[rows, None, :]).reshape(len(rows), -1))
    answer = linprog(
        -np.ones(len(rows)),
        A_eq=A.T,
        b_eq=np.zeros(A.shape[1]),
        bounds=(0, 1),
        method="highs-ds",
        options={"presolve": False},
    )
    if not answer.success:
        raise RuntimeError(answer.message)
    return bool(answer.fun > -0.5)


def _accent() -> Dataset:
    return load(table("accent-mfcc-data-1.csv"))


def _pendigits() -> Dataset:
    return load(table("pendigits.tes"), label="17")


def grid() -> Iterator[Row]:
    data = _accent()
    gammas, counts = variance_gammas(data.X), np.arange(12, 329)

    def ours(workers: int) -> np.ndarray:
        spaces = [KernelSpace(gamma, projection="eigenvalue") for gamma in gammas]
        curves = [lambda space=space: (space.fit_transform(data.X), data.y) for space in spaces]
        return error_grid(curves, counts, epochs=10, bias=False, seed=0, workers=workers)

    def peer() -> np.ndarray:
        errors = []
        for gamma in gammas:
            space = KernelPCA(kernel="rbf", gamma=gamma)
            Z = space.fit_transform(data.X) * np.sqrt(space.eigenvalues_)
            for k in counts:
                model = Perceptron(max_iter=10, tol=None, fit_intercept=False).fit(Z[:, :k], data.y)
                errors.append(np.count_nonzero(model.predict(Z[:, :k]) != data.y))
        return np.reshape(errors, (len(gammas), len(counts)))

    with threadpool_limits(1), config_context(assume_finite=True, skip_parameter_validation=True):
        peer_seconds, theirs = timed(peer, repeats=1, warm_up=False)
    against = "scikit-learn's Perceptron, cell by cell"
    for workers in sorted({worker_count(None), 1}, reverse=True):
        seconds, errors = timed(partial(ours, workers))
        # scikit-learn trains one class against the rest, so the errors agree only in their trend.
        same_work(np.corrcoef(errors.ravel(), theirs.ravel())[0, 1] > 0.8, "the error surfaces")
        targets = (25, 50) if workers == worker_count(None) else (None, None)
        work = f"Gamma x components grid, workers: {workers}"
        yield Row(work, against, seconds, peer_seconds, *targets, remark=f"{errors.size:,} cells")


def fewest() -> Iterator[Row]:
    data = _accent()
    spaces = [KernelSpace(gamma).fit_transform(data.X) for gamma in variance_gammas(data.X)]

    def bisect(Z: np.ndarray) -> int:
        low, high = 0, 16
        while not highs_separable(Z[:, :high], data.y):
            low, high = high, 2 * high
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (low, middle) if highs_separable(Z[:, :middle], data.y) else (middle, high)
        return high

    with threadpool_limits(1):
        seconds, ours = timed(lambda: [fewest_components(Z, data.y).count for Z in spaces])
        peer_seconds, theirs = timed(lambda: [bisect(Z) for Z in spaces], 1, warm_up=False)
    same_work(ours == theirs, f"{ours} components against {theirs}")
    work = "Fewest separating components, accent table"
    yield Row(work, "bisection with HiGHS", seconds, peer_seconds, 5, 15, "seven gammas")


def verdict() -> Iterator[Row]:
    data = _pendigits()
    with threadpool_limits(1):
        seconds, ours = timed(lambda: check_separability(data.X, data.y).separable)
        peer_seconds, theirs = timed(lambda: highs_separable(data.X, data.y), 1, warm_up=False)
    same_work(ours is theirs, "the verdicts")
    yield Row("One verdict, pendigits.tes", "HiGHS", seconds, peer_seconds, 50, 200)


def kernel_pca() -> Iterator[Row]:
    for data, gamma, repeats in ((_accent(), 0.01, 9), (_pendigits(), 0.001, 1)):
        spaces = [
            KernelSpace(gamma, 80),
            *(
                KernelPCA(80, kernel="rbf", gamma=gamma, eigen_solver=s)
                for s in ("dense", "arpack")
            ),
        ]
        with threadpool_limits(1):
            runs = [timed(partial(space.fit_transform, data.X), repeats) for space in spaces]
        (seconds, mine), (peer_seconds, theirs) = runs[0], min(runs[1:], key=lambda run: run[0])
        same_work(np.allclose(mine, theirs, atol=1e-8), "the components")
        work = f"80 kernel components, {len(data.y):,} rows"
        yield Row(work, "KernelPCA, its quickest exact solver", seconds, peer_seconds)


CASES = {"grid": grid, "fewest": fewest, "verdict": verdict, "kernel-pca": kernel_pca}
