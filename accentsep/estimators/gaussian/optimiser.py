"""L-BFGS with a preconditioner that is refreshed as it goes, which SciPy's does not take.

`convex` needs that. On whitened terms, SciPy's L-BFGS-B and trust-ncg stop short of the optimum of
nearly separable classes, and Newton-CG takes 20 to 80 times as long.
"""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import daxpy, ddot

from accentsep.estimators.gaussian.density import Gaussians

MEMORY = 12
WINDOW = 3
"""Iterations over which progress is judged."""
NEGLIGIBLE = 1e-6
"""Objectives are never negative, so one below this has converged."""


class Point(NamedTuple):
    x: np.ndarray
    value: float
    """The loss plus the penalty."""
    gradient: np.ndarray
    loss: float


class Fit(NamedTuple):
    model: Gaussians
    value: float
    losses: list[float]
    converged: bool


Function = Callable[[np.ndarray], Point]
Solve = Callable[[np.ndarray], np.ndarray]
Pair = tuple[np.ndarray, np.ndarray, float]


@np.errstate(over="ignore", invalid="ignore")
def minimise(
    function: Function,
    x: np.ndarray,
    precondition: Callable[[int], tuple[Solve, int]],
    max_iter: int,
    tol: float,
) -> tuple[Point, list[float], bool]:
    """Iterate from `x` until WINDOW iterations together gain less than `tol` of the objective.

    `precondition(iteration)` gives an approximate inverse Hessian at the point last evaluated,
    and the number of iterations to use it for. Returns the last point, the loss at the start and
    after each iteration, and whether it converged.
    """
    point = function(x)
    values, losses = [point.value], [point.loss]
    pairs: deque[Pair] = deque(maxlen=MEMORY)
    refresh_at = 0
    for iteration in range(max_iter):
        if point.value <= NEGLIGIBLE or not point.gradient.any():
            return point, losses, True
        if iteration == refresh_at:
            solve, lifetime = precondition(iteration)
            refresh_at, scale = iteration + lifetime, 1.0
            pairs.clear()
        direction = _direction(point.gradient, pairs, solve, scale)
        step = _line_search(function, point, direction)
        if step is None:  # Rounding error hides any further gain.
            return point, losses, bool(np.isfinite(point.value))
        s, y = step.x - point.x, step.gradient - point.gradient
        if (curvature := ddot(s, y)) > 1e-150:
            pairs.append((s, y, 1 / curvature))
            if iteration + 1 < refresh_at:
                scale = curvature / max(ddot(y, solve(y)), 1e-300)
        point = step
        values.append(point.value)
        losses.append(point.loss)
        if iteration and values[-WINDOW - 1 :][0] - point.value <= min_gain(point.value, tol):
            return point, losses, True
    return point, losses, point.value <= NEGLIGIBLE


def min_gain(value: float, tol: float) -> float:
    """The gain that counts as progress: relative to the objective, or absolute if that is small."""
    return tol * max(value, 100)


def _direction(gradient: np.ndarray, pairs: deque[Pair], solve: Solve, scale: float) -> np.ndarray:
    """The two-loop recursion."""
    q = -gradient
    alphas = []
    for s, y, rho in reversed(pairs):
        alphas.append(rho * ddot(s, q))
        q = daxpy(y, q, len(q), -alphas[-1])
    q = scale * solve(q)
    for s, y, rho in pairs:
        q = daxpy(s, q, len(q), alphas.pop() - rho * ddot(y, q))
    return q


def _line_search(function: Function, start: Point, direction: np.ndarray) -> Point | None:
    """Backtrack to a sufficient decrease (Armijo), or extend the step while the slope is steep."""
    slope = ddot(start.gradient, direction)
    if not slope < -1e-15 * start.value:
        return None
    # The objective cannot fall below zero, which bounds a sensible first step.
    length = min(1.0, 2 * start.value / -slope)
    best, shortened = None, False
    for _ in range(40):
        point = function(start.x + length * direction)
        excess = point.value - start.value - length * slope
        if point.value <= start.value + 1e-4 * length * slope and np.isfinite(point.value):
            if best is not None and point.value >= best.value:
                break
            best = point
            if shortened or ddot(point.gradient, direction) >= 0.9 * slope:
                break
            length *= 4
        elif best is not None:
            break
        else:
            shortened = True
            length *= max(0.1, -0.5 * length * slope / excess) if excess > 0 else 0.1
    return best
