"""The training loss and its gradient in the means and the precisions' Cholesky factors."""

from typing import NamedTuple

import numpy as np

from accentsep.estimators.gaussian import density
from accentsep.estimators.gaussian.density import Gaussians, invert, unwhiten, whiten
from accentsep.estimators.gaussian.generative import Moments
from accentsep.estimators.gaussian.optimiser import Descent, Point, minimise
from accentsep.estimators.gaussian.terms import compose
from accentsep.estimators.gaussian.variants import Variant, make_variant


class Fit(NamedTuple):
    model: Gaussians
    value: float
    """The loss plus the penalty."""
    losses: list[float]
    """At the start, then after each iteration."""
    converged: bool


class Loss:
    """The loss plus `penalty` times the sum over classes of KL(generative || trained).

    The parameters are the A and b of `variants`, flattened and joined, with the logarithm of A's
    diagonal. So zero is the generative fit, every value is a valid model, nothing has units, and
    a class's divergence is (|A|^2 + |b|^2 - d) / 2 - log det A.

    `shape` is that of A. A coordinate may stand for several dimensions that are scaled together:
    it then holds their root mean square, and `multiplicity` says how many they are.
    """

    def __init__(
        self,
        variant: Variant,
        y: np.ndarray,
        start: Gaussians,
        penalty: float,
        shape: tuple[int, ...],
        multiplicity: np.ndarray,
    ) -> None:
        self.variant, self.start, self.penalty, self.shape = variant, start, penalty, shape
        self.multiplicity, self.roots = multiplicity, np.sqrt(multiplicity)
        self.own = density.true_indices(y)
        self.constants = start.log_priors + np.log(start.diagonals).sum(axis=1)
        self.sharing = len(start.means) // shape[0]
        """How many classes use each factor."""
        self.split = int(np.prod(shape))
        self.size = self.split + len(start.means) * shape[1]
        self.diagonal = density.diagonals(np.arange(self.split).reshape(shape)).copy()

    def __call__(self, parameters: np.ndarray) -> Point:
        A, b = self.unpack(parameters)
        log_dets = parameters[self.diagonal] @ self.multiplicity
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
            squares = self.sharing * np.vdot(A, A) + np.vdot(b, b) - self.start.means.size
            value += 0.5 * self.penalty * squares - weight * log_dets.sum()
            gradient[: self.split] += weight * A.ravel()
            gradient[self.split :] += self.penalty * b.ravel()
            d_log_det = d_log_det - weight
        on_diagonal = gradient[self.diagonal] * A.take(self.diagonal)
        gradient[self.diagonal] = on_diagonal + d_log_det * self.multiplicity
        return Point(parameters, value, gradient, loss)

    def descend(
        self, parameters: np.ndarray, trainable: np.ndarray, max_iter: int, tol: float
    ) -> Descent:
        """Minimise over the trainable entries of `parameters`, in place."""
        free = np.flatnonzero(trainable)

        def restricted(x: np.ndarray) -> Point:
            parameters[free] = x
            _, value, gradient, loss = self(parameters)
            return Point(x, value, gradient.take(free), loss)

        curvature = np.ones(self.size)  # of the divergence
        curvature[: self.split] = self.sharing
        curvature[self.diagonal] *= 2 * self.multiplicity
        steps = 1 / (curvature[free] * max(self.penalty, 1))
        descent = minimise(
            restricted, parameters[free], lambda _: (steps.__mul__, max_iter), max_iter, tol
        )
        parameters[free] = descent.end.x
        return descent

    def trainable(self, dimensions: np.ndarray) -> np.ndarray:
        """Which parameters exist and involve only the dimensions marked true."""
        factor = np.triu(np.outer(dimensions, dimensions)) if len(self.shape) == 3 else dimensions
        means = np.tile(dimensions, len(self.start.means))
        return np.concatenate([np.tile(factor.ravel(), self.shape[0]), means])

    def unpack(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        A = parameters[: self.split].copy()
        A[self.diagonal] = self.roots * np.exp(A[self.diagonal])
        return A.reshape(self.shape), parameters[self.split :].reshape(-1, self.shape[1])


class Objective(Loss):
    """The loss in every parameter of the classifier."""

    def __init__(self, X: np.ndarray, y: np.ndarray, moments: Moments, penalty: float) -> None:
        start, d = moments.gaussians(), X.shape[1]
        super().__init__(
            make_variant(X, moments, start), y, start, penalty, start.factors.shape, np.ones(d)
        )
        self.free = self.trainable(moments.varying)
        self.is_mean = np.arange(self.size) >= self.split

    def of_dimension(self, dimension: int) -> np.ndarray:
        """Marks this dimension's mean, variance and covariances with earlier dimensions."""
        return np.tile(np.arange(self.shape[1]) == dimension, self.size // self.shape[1])

    def train(
        self, model: Gaussians, max_iter: int, tol: float, only: np.ndarray | bool = True
    ) -> Fit:
        """Descend from `model` in every parameter, or in those where `only` is true."""
        parameters = self.parameters(model)
        descent = self.descend(parameters, self.free & only, max_iter, tol)
        if len(descent.losses) > 1:
            model = self.model(parameters)
        return Fit(model, descent.end.value, descent.losses, descent.converged)

    def parameters(self, model: Gaussians) -> np.ndarray:
        if model is self.start:
            return np.zeros(self.size)
        A = compose(invert(self.start.factors), model.factors)
        b = whiten(model.means - self.start.means, model.factors)
        parameters = np.concatenate([A.ravel(), b.ravel()])
        parameters[self.diagonal] = np.log(parameters[self.diagonal])
        return parameters

    def model(self, parameters: np.ndarray) -> Gaussians:
        A, b = self.unpack(parameters)
        factors = compose(self.start.factors, A)
        means = self.start.means + unwhiten(b, factors)
        return Gaussians(self.start.log_priors, means, factors)
