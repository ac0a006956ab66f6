"""The training loss and its gradient in the means and the precisions' Cholesky factors."""

import numpy as np

from accentsep.estimators.gaussian import density
from accentsep.estimators.gaussian.density import Gaussians, compose, invert, unwhiten, whiten
from accentsep.estimators.gaussian.generative import Moments
from accentsep.estimators.gaussian.optimiser import Fit, Point, minimise
from accentsep.estimators.gaussian.variants import make_variant


class Objective:
    """The loss plus `penalty` times the sum over classes of KL(generative || trained).

    The parameters are the A and b of `variants`, flattened and joined, with the logarithm of A's
    diagonal. So zero is the generative fit, every value is a valid model, nothing has units, and
    a class's divergence is (|A|^2 + |b|^2 - d) / 2 - log det A.
    """

    def __init__(self, X: np.ndarray, y: np.ndarray, moments: Moments, penalty: float) -> None:
        self.start = start = moments.gaussians()
        self.variant, self.penalty = make_variant(X, moments, start), penalty
        self.own = density.true_indices(y)
        self.constants = start.log_priors + np.log(start.diagonals).sum(axis=1)
        self.sharing = len(start.means) // len(start.factors)
        """How many classes use each factor."""
        self.shape, self.split = start.factors.shape, start.factors.size
        self.diagonal = density.diagonals(np.arange(self.split).reshape(self.shape)).copy()
        varying = moments.varying
        factor = np.triu(np.outer(varying, varying)) if len(self.shape) == 3 else varying
        self.free = np.append([factor] * self.shape[0], [varying] * len(start.means))
        """Which parameters exist and involve no constant feature."""
        self.is_mean = np.arange(len(self.free)) >= self.split
        self.dimension = np.arange(len(self.free)) % X.shape[1]
        """A dimension has its means, its variance and its covariances with earlier ones."""

    def __call__(self, parameters: np.ndarray) -> Point:
        A, b = self._unpack(parameters)
        log_dets = parameters[self.diagonal].sum(axis=1)
        scores = self.variant.forward(A, b)
        scores += (self.constants + log_dets)[:, None]
        loss, residuals = density.cross_entropy(scores, self.own)
        dA, db = self.variant.backward(residuals)
        gradient = np.concatenate([dA.ravel(), db.ravel()])
        # The residuals of all classes sum to zero, so a shared determinant has no effect.
        d_log_det = residuals.sum(axis=1, keepdims=True) if self.sharing == 1 else 0.0
        value = loss
        if self.penalty:
            weight = self.penalty * self.sharing
            squares = self.sharing * np.vdot(A, A) + np.vdot(b, b) - b.size
            value += 0.5 * self.penalty * squares - weight * log_dets.sum()
            gradient[: self.split] += weight * A.ravel()
            gradient[self.split :] += self.penalty * b.ravel()
            d_log_det = d_log_det - weight
        gradient[self.diagonal] = gradient[self.diagonal] * A.take(self.diagonal) + d_log_det
        return Point(parameters, value, gradient, loss)

    def train(
        self, model: Gaussians, max_iter: int, tol: float, only: np.ndarray | bool = True
    ) -> Fit:
        """Descend from `model` in every parameter, or in those where `only` is true."""
        parameters, free = self.parameters(model), np.flatnonzero(self.free & only)

        def restricted(x: np.ndarray) -> Point:
            parameters[free] = x
            _, value, gradient, loss = self(parameters)
            return Point(x, value, gradient.take(free), loss)

        curvature = np.where(self.is_mean, 1.0, self.sharing)  # of the divergence
        curvature[self.diagonal] *= 2
        steps = 1 / (curvature[free] * max(self.penalty, 1))
        end, losses, converged = minimise(
            restricted, parameters[free], lambda _: (steps.__mul__, max_iter), max_iter, tol
        )
        parameters[free] = end.x
        return Fit(self.model(parameters) if losses[1:] else model, end.value, losses, converged)

    def parameters(self, model: Gaussians) -> np.ndarray:
        if model is self.start:
            return np.zeros(len(self.free))
        A = compose(invert(self.start.factors), model.factors)
        parameters = np.append(A, whiten(model.means - self.start.means, model.factors))
        parameters[self.diagonal] = np.log(parameters[self.diagonal])
        return parameters

    def model(self, parameters: np.ndarray) -> Gaussians:
        A, b = self._unpack(parameters)
        factors = compose(self.start.factors, A)
        return Gaussians(self.start.log_priors, self.start.means + unwhiten(b, factors), factors)

    def _unpack(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        A = parameters[: self.split].copy()
        A[self.diagonal] = np.exp(A[self.diagonal])
        return A.reshape(self.shape), parameters[self.split :].reshape(-1, self.shape[1])
