"""The training loss and its gradient in the means and the precisions' Cholesky factors."""

from typing import NamedTuple

import numpy as np

from accentsep.classifiers.gaussian import density
from accentsep.classifiers.gaussian.density import Gaussians, invert, whiten
from accentsep.classifiers.gaussian.generative import Moments
from accentsep.classifiers.gaussian.optimiser import Point, minimise
from accentsep.classifiers.gaussian.terms import compose
from accentsep.classifiers.gaussian.variants import bind


class Fit(NamedTuple):
    model: Gaussians
    value: float
    """The loss plus the penalty."""
    losses: list[float]
    """At the start, then after each iteration."""
    converged: bool


class Objective:
    """The loss plus `penalty` times the sum over classes of KL(generative || trained).

    The parameters are the A and b of `variants`, flattened and joined, with the logarithm of A's
    diagonal. So zero is the generative fit, every value is a valid model, nothing has units, and
    a class's divergence is (|A|^2 + |b|^2 - d) / 2 - log det A.
    """

    def __init__(self, X: np.ndarray, y: np.ndarray, moments: Moments, penalty: float) -> None:
        self.start = start = moments.gaussians()
        self.variant = bind(X, moments, start)
        self.own = density.positions(y)
        self.penalty = penalty
        self.constants = start.log_priors + np.log(start.diagonals).sum(axis=1)
        self.split = start.factors.size
        self.sharing = len(start.means) // len(start.factors)
        """How many classes use each factor."""

        d = X.shape[1]
        self.diagonal = density.diagonals(np.arange(self.split).reshape(start.factors.shape)).copy()
        self.dimension = np.tile(np.arange(d), (self.split + start.means.size) // d)
        """The dimension that each parameter belongs to."""
        self.is_mean = np.arange(len(self.dimension)) >= self.split
        self.trainable = moments.varying[self.dimension]
        if start.factors.ndim == 3:
            triangle = np.triu(np.outer(moments.varying, moments.varying))
            self.trainable[: self.split] = np.tile(triangle.ravel(), len(start.factors))

    def __call__(self, parameters: np.ndarray) -> Point:
        A, b = self._unpack(parameters)
        log_dets = parameters.take(self.diagonal).sum(axis=1)
        scores = self.variant.forward(A, b)
        scores += (self.constants + log_dets)[:, None]
        loss, residuals = density.cross_entropy(scores, self.own)
        dA, db = self.variant.backward(residuals)
        # The residuals of all classes sum to zero, so a shared determinant has no effect.
        d_log_det = residuals.sum(axis=1)[:, None] if self.sharing == 1 else 0.0
        value = loss
        if self.penalty:
            weight = self.penalty * self.sharing
            value += weight * (0.5 * (np.vdot(A, A) - self.diagonal.size) - log_dets.sum())
            value += 0.5 * self.penalty * np.vdot(b, b)
            dA += weight * A.reshape(dA.shape)
            db = db + self.penalty * b
            d_log_det = d_log_det - weight
        gradient = np.concatenate([dA.ravel(), db.ravel()])
        gradient[self.diagonal] = gradient[self.diagonal] * A.take(self.diagonal) + d_log_det
        return Point(parameters, value, gradient, loss)

    def train(
        self, model: Gaussians, max_iter: int, tol: float, only: np.ndarray | None = None
    ) -> Fit:
        """Descend from `model` in every parameter, or in those where `only` is true."""
        parameters = self.parameters(model)
        free = np.flatnonzero(self.trainable if only is None else self.trainable & only)

        def restricted(x: np.ndarray) -> Point:
            parameters[free] = x
            _, value, gradient, loss = self(parameters)
            return Point(x, value, gradient.take(free), loss)

        # The divergence's own curvature.
        curvature = np.where(self.is_mean, 1.0, self.sharing)
        curvature[self.diagonal] *= 2
        steps = 1 / (curvature[free] * max(self.penalty, 1))
        descent = minimise(restricted, parameters[free], lambda: steps.__mul__, max_iter, tol)
        if len(descent.losses) > 1:
            parameters[free] = descent.end.x
            model = self.model(parameters)
        return Fit(model, descent.end.value, descent.losses, descent.converged)

    def parameters(self, model: Gaussians) -> np.ndarray:
        if model is self.start:
            return np.zeros(len(self.dimension))
        A = compose(invert(self.start.factors), model.factors)
        b = whiten(model.means - self.start.means, model.factors)
        parameters = np.concatenate([A.ravel(), b.ravel()])
        parameters[self.diagonal] = np.log(parameters[self.diagonal])
        return parameters

    def model(self, parameters: np.ndarray) -> Gaussians:
        A, b = self._unpack(parameters)
        factors = compose(self.start.factors, A)
        means = self.start.means + whiten(b, invert(factors))
        return Gaussians(self.start.log_priors, means, factors)

    def _unpack(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        A = parameters[: self.split].copy()
        A[self.diagonal] = np.exp(A[self.diagonal])
        b = parameters[self.split :]
        return A.reshape(self.start.factors.shape), b.reshape(self.start.means.shape)
