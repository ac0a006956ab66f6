"""Looks for weights with A w > 0, or for multipliers m >= 0 with A' m = 0.

Exactly one exists (Gordan's theorem). Nothing here is trusted: the solver only proposes, and goes
on for as long as its proposals fail the check in `certificates`.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from accentsep.errors import InputError
from accentsep.runtime.memory import require_memory
from accentsep.separability.constraints import Constraints, class_scores
from accentsep.separability.systems import CholeskySystem, QRSystem

MAX_UNKNOWNS = 10_000
MAX_STEPS = 60
CHOLESKY_STEPS = 24
"""After this many steps, or after its multipliers fail the check twice, the solver uses QR."""
MAX_PROPOSALS = 16
STEP_FRACTION = 0.99
FIRST_WORKING_SET = 5
"""The first working set has this many constraints for each unknown."""


class InfeasibilityCertificate(NamedTuple):
    """Constraints, and positive multipliers under which they nearly cancel. Not yet checked."""

    constraints: Constraints
    multipliers: np.ndarray


Proposal = np.ndarray | InfeasibilityCertificate


def proposals(Z: np.ndarray, y: np.ndarray, n_classes: int) -> Iterator[Proposal]:
    """Candidate certificates for Z, whose columns are orthogonal and of equal length.

    A few of the constraints decide the answer. Start with a random sample and those that least
    squares satisfies worst, and add more whenever weights that satisfy the set fail outside it.
    """
    fit = np.eye(n_classes)[y].T @ Z
    weights = fit[:-1] - fit[-1]
    margins = _all_margins(Z, y, weights)
    if margins.min() > 0:
        yield weights
    cells, total = np.flatnonzero(margins < np.inf), len(y) * (n_classes - 1)
    sampled = min(FIRST_WORKING_SET * weights.size // 2, total // 2)
    cells = np.random.default_rng(0).choice(cells, sampled, replace=False)
    while len(cells) < total:
        size = 2 * len(cells)
        size = total if 4 * size > total else size
        _check_size(size, *weights.shape)
        margins[cells] = -np.inf
        cells = np.argpartition(margins, size - 1)[:size]
        for found in islice(_interior_point(Constraints(Z, y, n_classes, cells)), MAX_PROPOSALS):
            if not isinstance(found, InfeasibilityCertificate):
                margins = _all_margins(Z, y, found)
                if margins.min() <= 0 and size < total:
                    break
            yield found
        else:
            return


def _check_size(constraints: int, free_classes: int, columns: int) -> None:
    what = f"A verdict on {columns - 1:,} columns and {free_classes + 1} classes"
    remedy = "use fewer components (`space='pca'` with `n_components`) or one class (`positive`)"
    if (unknowns := free_classes * columns) > MAX_UNKNOWNS:
        raise InputError(
            f"{what} has {unknowns:,} unknowns and the limit is {MAX_UNKNOWNS:,}; {remedy}"
        )
    require_memory(8 * (4 * unknowns**2 + 2 * constraints * (columns + 12)), what, remedy)


def _all_margins(Z: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The flat (rows, classes) table of margins, infinite at each row's own class."""
    scores, own = class_scores(Z, weights), (np.arange(len(y)), y)
    margins = scores[own][:, None] - scores
    margins[own] = np.inf
    return margins.ravel()


def _interior_point(A: Constraints) -> Iterator[Proposal]:
    """Mehrotra's predictor-corrector method on A w = s, A' m = 0, s m = 0 with s, m >= 0.

    Its limit has s + m > 0: every slack is positive, or some multipliers are. The predictor step
    satisfies both equations, so it is proposed as soon as its signs are right.
    """
    weights = np.zeros(A.shape)
    slacks, multipliers = np.ones(len(A)), np.ones(len(A))
    rejections = 0
    for step in range(MAX_STEPS):
        scales = multipliers / slacks
        use_qr = (step >= CHOLESKY_STEPS or rejections > 1) and QRSystem.affordable(A)
        solve = (QRSystem(A, scales) if use_qr else CholeskySystem(A, scales)).least_squares
        margins = A.margins(weights)
        predicted = weights + solve(scales * (slacks - margins))
        predicted_margins = A.margins(predicted)
        slack_step = predicted_margins - slacks
        predicted_multipliers = -scales * slack_step
        if predicted_margins.min() > 0:
            yield predicted
        elif (kept := _support(predicted_multipliers, multipliers)) is not None:
            yield InfeasibilityCertificate(A.subset(kept), predicted_multipliers[kept])
            rejections += 1

        multiplier_step = predicted_multipliers - multipliers
        gap = slacks @ multipliers
        predicted_gap = _advance(slacks, slack_step, 1) @ _advance(multipliers, multiplier_step, 1)
        target = np.clip(predicted_gap / gap, 1e-3, 0.95) ** 3 * gap / len(A)
        centring = (target - slack_step * multiplier_step) / slacks
        correction = solve(centring)
        shift = A.margins(correction)
        slack_step += shift
        multiplier_step += centring - scales * shift

        length = _step_length(slacks, slack_step, STEP_FRACTION)
        weights = weights + length * (predicted + correction - weights)
        slacks = slacks + length * slack_step
        multipliers = _advance(multipliers, multiplier_step, STEP_FRACTION)
        if not 1e-40 < gap < np.inf:
            return
        if (margins := A.margins(weights)).min() > 0:
            yield weights


def _support(predicted: np.ndarray, current: np.ndarray) -> np.ndarray | None:
    """A mask of the clearly positive multipliers; None while any is clearly negative."""
    largest, deficit = predicted.max(), max(-predicted.min(), 0.0)
    if not (largest > 1e-6 * current.max() and deficit < 1e-6 * largest):
        return None
    return predicted > max(10 * deficit, 1e-13 * largest)


def _step_length(values: np.ndarray, step: np.ndarray, fraction: float) -> float:
    """At most 1, and at most `fraction` of the way to the first value that reaches zero."""
    return fraction / max(-float((step / values).min()), fraction)


def _advance(values: np.ndarray, step: np.ndarray, fraction: float) -> np.ndarray:
    return values + _step_length(values, step, fraction) * step
