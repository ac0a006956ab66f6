"""The training methods. Each is a short schedule over one objective."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from accentsep.choices import Method, RandomStart
from accentsep.estimators.gaussian import density
from accentsep.estimators.gaussian.convex import Softmax
from accentsep.estimators.gaussian.density import Gaussians
from accentsep.estimators.gaussian.generative import Moments
from accentsep.estimators.gaussian.objective import Objective
from accentsep.estimators.gaussian.optimiser import NEGLIGIBLE, Fit, min_gain

GROWING = ("grow", "staged", "best-of")
STEPS_PER_DIMENSION = 10
"""Iterations that `coordinate` spends on one dimension in each cycle."""


@dataclass(frozen=True)
class Trainer:
    """One method on one set of rows, for any subset of the features."""

    X: np.ndarray
    y: np.ndarray
    moments: Moments
    method: Method
    penalty: float
    max_iter: int
    tol: float

    def fit(self) -> Fit:
        """The trained model of all the features."""
        d = self.X.shape[1]
        fit = None
        losses: list[float] = []
        for size in range(1 if self.method in GROWING else d, d + 1):
            fit = self.step(range(size), fit and fit.model)
            losses += fit.losses[bool(losses) :]
        assert fit is not None
        return fit._replace(losses=losses)

    def step(self, columns: Sequence[int], previous: Gaussians | None) -> Fit:
        """The model of `columns`; `previous`, if any, is that of all but the last of them."""
        X, moments = self.X, self.moments
        if list(columns) != list(range(X.shape[1])):
            X, moments = X.take(columns, axis=1), moments.marginal(columns)
        if self.method == "direct" or (previous is None and len(columns) > 1):
            return self._descend(X, moments, None)
        grown = _grown(previous, moments)
        if self.method not in GROWING:
            return self._descend(X, moments, previous and grown)

        objective = Objective(X, self.y, moments, self.penalty)
        if self.method == "grow":
            return objective.train(grown, self.max_iter, self.tol)
        new = objective.dimension == len(columns) - 1
        first = objective.train(grown, self.max_iter, self.tol, only=new)
        fit = objective.train(first.model, self.max_iter, self.tol)
        fit = fit._replace(losses=first.losses + fit.losses[1:])
        if self.method == "best-of":
            direct = self._descend(X, moments, None)
            return min(fit, direct, key=lambda fit: fit.value)
        return fit

    def restart(self, what: RandomStart, random: np.random.RandomState) -> Fit:
        """Train all the features from random means, or random means and covariances."""
        objective = Objective(self.X, self.y, self.moments, self.penalty)
        spread = np.where(objective.is_mean, 1.0, (what == "covariances") / self.X.shape[1] ** 0.5)
        noise = objective.free * spread * random.standard_normal(len(spread))
        return self._descend(self.X, self.moments, objective.model(noise))

    def _descend(self, X: np.ndarray, moments: Moments, model: Gaussians | None) -> Fit:
        """Train every parameter, from `model` or else from the generative fit."""
        if self.method == "convex":
            softmax = Softmax(X, self.y, moments, self.penalty)
            return softmax.train(model or softmax.start, self.max_iter, self.tol)
        if (
            model is None and len(X) < moments.means.size
        ):  # so wide that nothing may be left to gain
            start = moments.gaussians()
            loss = density.cross_entropy(start.scores(X), density.true_indices(self.y))[0]
            if loss <= NEGLIGIBLE:
                return Fit(start, loss, [loss], True)
        objective = Objective(X, self.y, moments, self.penalty)
        if self.method == "coordinate":
            return self._cycle(objective, model or objective.start)
        return objective.train(model or objective.start, self.max_iter, self.tol)

    def _cycle(self, objective: Objective, model: Gaussians) -> Fit:
        """Whole cycles, until one gains less than `tol` or `max_iter` iterations are spent."""
        fit = objective.train(model, 0, self.tol)
        losses, converged = fit.losses, False
        while len(losses) <= self.max_iter and not converged:
            before = fit.value
            for dimension in range(model.means.shape[1]):
                only = objective.is_mean | (objective.dimension == dimension)
                fit = objective.train(fit.model, STEPS_PER_DIMENSION, self.tol, only)
                losses += fit.losses[1:]
            converged = not before - fit.value > min_gain(fit.value, self.tol)
        return Fit(fit.model, fit.value, losses, converged)


def _grown(previous: Gaussians | None, moments: Moments) -> Gaussians:
    """`previous` with the last feature of `moments` added, the same in every class."""
    if previous is None:
        covariances = moments.covariances
        empty = covariances[:, :0] if covariances.ndim == 2 else covariances[:, :0, :0]
        previous = Gaussians(np.log(moments.priors), moments.means[:, :0], empty)
    means = moments.means[:, -1]
    offsets = means - means[0]
    shift = moments.priors @ offsets
    variance = moments.pool(moments.variances)[0, -1] + moments.priors @ (offsets - shift) ** 2
    if variance == 0:
        raise moments.singular(0)
    return previous.extended(means[0] + shift, variance)
