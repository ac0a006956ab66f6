"""Penalised `basic` training in many dimensions, as a working-set method.

At the optimum a class's Gaussian differs from its generative fit only within the span of the rows
whose residuals for that class are not negligible, and by one scale outside that span. So train in
such spans, and add rows to them until the rows outside could gain less than the tolerance.

On the accent table's default 115 to 170 kernel components, this is 4 to 24 times as fast as
training all parameters at once.
"""

import numpy as np
from scipy.linalg import qr

from accentsep.estimators.gaussian.density import Gaussians, unwhiten, upper_cholesky, whiten
from accentsep.estimators.gaussian.generative import Moments
from accentsep.estimators.gaussian.objective import Fit, Loss
from accentsep.estimators.gaussian.optimiser import min_gain
from accentsep.estimators.gaussian.variants import Whitened

MIN_DIMENSIONS = 48
MAX_CELLS = 2**22
MIN_ADDED_ROWS = 4


def applies(X: np.ndarray, moments: Moments, penalty: float) -> bool:
    n_rows, d = X.shape
    small = n_rows <= 20 * d and X.size * len(moments.means) <= MAX_CELLS
    return penalty > 0 and d >= MIN_DIMENSIONS and small and bool(moments.varying.all())


def train(
    X: np.ndarray, y: np.ndarray, start: Gaussians, penalty: float, max_iter: int, tol: float
) -> Fit:
    n_classes, d = start.means.shape
    rows = (X - start.means[:, None]) @ start.factors
    lengths = np.vecdot(rows, rows)
    basis = np.empty((n_classes, d, 0))
    A, b = np.zeros((n_classes, 1, 1)), np.zeros((n_classes, 1))  # with the diagonal's logarithm
    losses: list[float] = []
    converged, steps = True, 0
    while True:
        k = basis.shape[2]
        inside = rows @ basis
        outside = np.maximum(lengths - np.vecdot(inside, inside), 0) * (k < d)
        rest = max(d - k, 1)
        variant = Whitened(np.dstack([inside, np.sqrt(outside / rest)]))
        loss = Loss(variant, y, start, penalty, A.shape, np.append(np.ones(k), d - k))
        parameters = np.concatenate([A.ravel(), b.ravel()])
        trainable = loss.trainable(np.arange(k + 1) < k)
        trainable[loss.diagonal[:, k]] = k < d
        end, history, converged = loss.descend(parameters, trainable, steps, tol)
        losses += history[bool(losses) :]
        steps = max_iter + 1 - len(losses)
        loss(parameters)

        # A row's gain in a class is bounded by its loss, and by its gradient over the penalty.
        sizes = np.abs(variant.residuals)
        gains = np.minimum(sizes, sizes**2 * outside * (lengths + 1) / (2 * penalty))
        order = np.argsort(-gains, axis=1)
        left = np.take_along_axis(gains, order, axis=1).sum(axis=0)[::-1].cumsum()
        wanted = int((left > min_gain(end.value, tol)).sum())
        if not wanted or not steps:
            model = _model(start, basis, *loss.unpack(parameters)) if k else start
            return Fit(model, end.value, losses, converged and not wanted)

        more = min(max(wanted, MIN_ADDED_ROWS), d - k)
        chosen = np.take_along_axis(rows, order[:, :more, None], axis=1).mT
        spans = np.dstack([basis, chosen])
        added = [qr(span, mode="economic", check_finite=False)[0][:, k:] for span in spans]
        basis = np.dstack([basis, np.array(added)])
        A, b = _widened(parameters, A.shape, basis.shape[2])


def _widened(
    parameters: np.ndarray, shape: tuple[int, ...], size: int
) -> tuple[np.ndarray, np.ndarray]:
    """The same model with `size` coordinates of their own; new ones inherit the outside's scale."""
    n_classes, k = shape[0], shape[1] - 1
    old_A, old_b = np.split(parameters, [np.prod(shape)])
    old_A = old_A.reshape(shape)
    A = old_A[:, k:, k:] * np.eye(size + 1)
    A[:, :k, :k] = old_A[:, :k, :k]
    b = np.zeros((n_classes, size + 1))
    b[:, :k] = old_b.reshape(n_classes, -1)[:, :k]
    return A, b


def _model(start: Gaussians, basis: np.ndarray, A: np.ndarray, b: np.ndarray) -> Gaussians:
    _, d, k = basis.shape
    scales = A[:, k:, k:] ** 2 / (d - k) if k < d else np.zeros((len(A), 1, 1))
    A, b = A[:, :k, :k], b[:, :k]
    precisions = basis @ (A @ A.mT - scales * np.eye(k)) @ basis.mT
    np.einsum("cii->ci", precisions)[:] += scales[:, 0]
    shifts = whiten(unwhiten(b, A), basis.mT)
    means = start.means + unwhiten(shifts, start.factors)
    return Gaussians(start.log_priors, means, start.factors @ upper_cholesky(precisions))
