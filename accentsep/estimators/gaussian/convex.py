"""The global optimum: a softmax over the variant's terms, mapped back to Gaussians."""

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from accentsep.choices import Covariance
from accentsep.errors import InputError
from accentsep.estimators.gaussian import density
from accentsep.estimators.gaussian.density import Gaussians, invert, whiten
from accentsep.estimators.gaussian.generative import Moments
from accentsep.estimators.gaussian.optimiser import Fit, Point, Solve, minimise
from accentsep.estimators.gaussian.terms import (
    Whitening,
    count_terms,
    expand,
    pack,
    triangle_indices,
)

MAX_COEFFICIENTS = 10_000
MAX_CELLS = 50_000_000
ALWAYS_NEWTON = 100
"""Unknowns up to which the whole Hessian is the preconditioner from the start."""
MAX_NEWTON = 2_000
"""Unknowns up to which it takes over after BLOCK_ITERATIONS."""
BLOCK_ITERATIONS = 30
DAMPING = 0.03
"""Times |gradient| / |x|, added to the Hessian so that no flat direction dominates a step."""
MIN_PRECISION = 0.05
"""The returned Gaussians have at least this share of the pooled precision in every direction."""


def check_size(covariance: Covariance, n_rows: int, d: int, n_classes: int) -> None:
    terms = count_terms(covariance, d)
    if terms * n_classes > MAX_COEFFICIENTS or terms * n_rows > MAX_CELLS:
        raise InputError(
            f"`method='convex'` would need {terms:,} terms for each of {n_classes} classes and "
            f"{n_rows:,} rows (limits: {MAX_COEFFICIENTS:,} terms x classes, {MAX_CELLS:,} terms x "
            "rows); use `method='direct'`, or fewer features"
        )


class Softmax:
    """The loss plus a ridge, in the change of each class's coefficients from the generative fit.

    The ridge is the second-order KL divergence of that change at the pooled Gaussian. Constants
    are free, and end up in the priors.
    """

    def __init__(self, X: np.ndarray, y: np.ndarray, moments: Moments, penalty: float) -> None:
        self.covariance = covariance = moments.covariance
        self.d = X.shape[1]
        self.start = moments.gaussians()
        self.whitening = Whitening.of(moments)
        self.terms = expand(self.whitening.rows(X), covariance)
        self.own = density.true_indices(y)
        self.origin = self.coefficients(self.start)
        variances = np.ones(len(self.terms))
        variances[1 + self.d :] = 2 / triangle_indices(self.d)[1] if covariance == "basic" else 2
        variances[0] = 0
        self.ridge = penalty * variances

    def __call__(self, x: np.ndarray) -> Point:
        change = x.reshape(self.origin.shape)
        loss, self.residuals = density.cross_entropy((self.origin + change) @ self.terms, self.own)
        ridge_gradient = self.ridge * change
        gradient = self.residuals @ self.terms.T + ridge_gradient
        self.damping = DAMPING * (np.vdot(gradient, gradient) / (1 + x @ x)) ** 0.5
        return Point(x, loss + 0.5 * float(np.vdot(ridge_gradient, change)), gradient.ravel(), loss)

    def train(self, model: Gaussians, max_iter: int, tol: float) -> Fit:
        change = self.coefficients(model) - self.origin
        # Newton's method is slow among confident errors: start from zero coefficients if better.
        x, zero = _centred(change).ravel(), _centred(-self.origin)
        at_zero = len(self.own) * np.log(len(zero)) + 0.5 * np.vdot(zero, self.ridge * zero)
        if not self(x).value <= at_zero:
            x = zero.ravel()
        end, losses, converged = minimise(self, x, self._precondition, max_iter, tol)
        model = self.model(self.origin + end.x.reshape(self.origin.shape))
        return Fit(model, end.value, losses, converged)

    def coefficients(self, model: Gaussians) -> np.ndarray:
        """(classes, terms) whose softmax gives the model's posteriors."""
        log_priors, means, factors = model = self.whitening.apply(model)
        shifts = whiten(means, factors)
        constants = (
            log_priors + np.log(model.diagonals).sum(axis=1) - 0.5 * np.vecdot(shifts, shifts)
        )
        if self.covariance == "diagonal":
            return np.column_stack([constants, shifts * factors, -0.5 * factors**2])
        linear = np.column_stack([constants, whiten(shifts, factors.mT)])
        if self.covariance == "common":
            return linear
        return np.column_stack([linear, pack(factors @ factors.mT)])

    def model(self, coefficients: np.ndarray) -> Gaussians:
        """Gaussians with these posteriors. Adding one matrix to every precision keeps them."""
        d = self.d
        constants, linear, quadratic = np.split(coefficients, [1, 1 + d], axis=1)
        if self.covariance == "common":
            factors = np.eye(d)[None]
        elif self.covariance == "diagonal":
            precisions = -2 * quadratic
            factors = np.sqrt(precisions + np.maximum(MIN_PRECISION - precisions.min(axis=0), 0))
        else:
            _, occurrences, unpack = triangle_indices(d)
            precisions = (-2 * quadratic / occurrences).take(unpack, axis=1)
            spectrum = np.linalg.eigvalsh(precisions)
            least = max(MIN_PRECISION, 1e-9 * np.abs(spectrum).max())
            precisions += max(least - 2 * spectrum.min(), 0) * np.eye(d)
            factors = np.flip(np.linalg.cholesky(np.flip(precisions, (1, 2))), (1, 2))  # upper
        inverses = invert(factors)
        shifts = whiten(linear, inverses if inverses.ndim == 2 else inverses.mT)
        log_dets = np.log(density.diagonals(factors)).sum(axis=1)
        log_priors = density.log_softmax(
            constants[:, 0] + 0.5 * np.vecdot(shifts, shifts) - log_dets
        )
        return self.whitening.undo(Gaussians(log_priors, whiten(shifts, inverses), factors))

    def _precondition(self, iteration: int) -> tuple[Solve, int]:
        """A block for each class, then the whole Hessian: nearly separable classes need that."""
        n_classes, p = self.origin.shape
        unknowns = (n_classes - 1) * p
        is_small = unknowns <= ALWAYS_NEWTON or n_classes == 2
        posteriors = self.residuals.copy()
        posteriors.reshape(-1)[self.own] += 1
        if is_small or (unknowns <= MAX_NEWTON and iteration >= BLOCK_ITERATIONS):
            return self._newton(posteriors), 4 + unknowns // 100
        return self._block_diagonal(posteriors), 5 + p // 20

    def _newton(self, posteriors: np.ndarray) -> Solve:
        """The inverse Hessian, with the last class fixed, since only differences matter."""
        n_classes, p = self.origin.shape
        k = n_classes - 1
        uncertainty = 1 - posteriors.max(axis=0)
        rows = np.flatnonzero(uncertainty >= 1e-9 * uncertainty.mean())
        hessian = np.zeros((k * p, k * p))
        own = np.zeros((k * p, p))
        for block in density.blocks(len(rows), k * p):
            terms = self.terms.take(rows[block], axis=1)
            weighted = (posteriors[:k, None].take(rows[block], axis=2) * terms).reshape(k * p, -1)
            hessian -= weighted @ weighted.T
            own += weighted @ terms.T
        by_class = hessian.reshape(k, p, k, p)
        np.einsum("aiaj->aij", by_class)[:] += own.reshape(k, p, p)
        np.einsum("aibi->abi", by_class)[:] += (np.eye(k) - 1 / n_classes)[:, :, None] * (
            self.ridge + self.damping
        )
        root = _damped_cholesky(hessian)

        def solve(gradient: np.ndarray) -> np.ndarray:
            step = np.zeros(n_classes * p)
            step[:-p] = dpotrs(root, gradient[:-p], lower=True)[0]
            return _centred(step.reshape(n_classes, p)).ravel()

        return solve

    def _block_diagonal(self, posteriors: np.ndarray) -> Solve:
        """The inverse of the Hessian's diagonal blocks."""
        roots = []
        for weights in posteriors * (1 - posteriors):
            rows = weights >= 1e-2 * weights.mean()
            weighted = self.terms[:, rows] * np.sqrt(weights[rows])
            roots.append(
                _damped_cholesky(weighted @ weighted.T + np.diag(self.ridge + self.damping))
            )

        def solve(gradient: np.ndarray) -> np.ndarray:
            parts = zip(roots, gradient.reshape(self.origin.shape), strict=True)
            steps = [dpotrs(root, part, lower=True)[0] for root, part in parts]
            return _centred(np.array(steps)).ravel()

        return solve


def _centred(coefficients: np.ndarray) -> np.ndarray:
    return coefficients - coefficients.sum(axis=0) / len(coefficients)


def _damped_cholesky(hessian: np.ndarray) -> np.ndarray:
    """The Cholesky factor, after raising the diagonal as little as will allow one."""
    diagonal = hessian.diagonal().copy()
    sizes = np.abs(diagonal) + 1e-3 * np.abs(diagonal).mean() + 1e-12
    for damping in (1e-13, 1e-10, 1e-7, 1e-4, 1e-1):
        hessian.flat[:: len(hessian) + 1] = diagonal + damping * sizes
        root, failed = dpotrf(hessian.T, lower=True, clean=False)
        if not failed:
            return root
    return np.diag(np.sqrt(sizes))
