"""From a table to a checked verdict: whiten, let the solver propose, map back, check."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from scipy.optimize import nnls
from sklearn.utils.validation import check_X_y

from accentsep.errors import InputError
from accentsep.separability.certificates import (
    Verdict,
    margins,
    multipliers_hold,
    weights_hold,
    with_ones,
)
from accentsep.separability.constraints import Constraints
from accentsep.separability.solver import InfeasibilityCertificate, Proposal, proposals
from accentsep.separability.systems import CholeskySystem, QRSystem
from accentsep.separability.whitening import Whitened

SPARSIFY_WORK = 2e8
"""The most constraints x unknowns² for which a certificate is cut down to few rows."""


def check_separability(X: Any, y: Any) -> Verdict:
    """Whether one linear score per class can rank every row's own class first.

    `separable` is True with `weights`, False with `multipliers`, or None if neither was proved.
    """
    return decide(*as_problem(X, y))


def as_problem(X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
    """Finite float features, and labels as positions among the sorted classes."""
    try:
        X, y = check_X_y(X, y, dtype=np.float64)
    except ValueError as error:
        raise InputError(str(error).splitlines()[0]) from error
    classes, labels = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise InputError("There is only one class; separability needs two or more.")
    return X, labels


def decide(X: np.ndarray, y: np.ndarray, whitened: Whitened | None = None) -> Verdict:
    """`check_separability` for arrays that `as_problem` returned; X may have no columns.

    To test many labellings of the same rows, whiten them once.
    """
    if identical := conflicting_duplicates(X, y):
        return _duplicates_verdict(identical, X, y)
    whitened, n_classes = whitened or Whitened(X), int(y.max()) + 1
    # One pair of classes is far cheaper than all of them, and often blocks alone.
    on_pair = _most_confused_pair(X, y, whitened.Z) if n_classes > 2 else None
    if on_pair is not None and multipliers_hold(X, y, on_pair):
        return Verdict(False, X, y, multipliers=on_pair)
    return _first_proved(proposals(whitened.Z, y, n_classes), X, y, whitened)


def with_few_blocking_rows(verdict: Verdict) -> Verdict:
    """The same verdict with few blocking rows: at most one more than there are unknowns."""
    if verdict.multipliers is None or verdict.identical_rows:
        return verdict
    X, y, n_classes = verdict.features, verdict.labels, verdict.multipliers.shape[1]
    whitened = Whitened(X)
    A = Constraints(whitened.Z, y, n_classes, np.flatnonzero(verdict.multipliers))
    if len(A) * A.unknowns**2 <= SPARSIFY_WORK:
        with suppress(RuntimeError):  # nnls may run out of steps
            values, _ = nnls(with_ones(A.dense()).T, np.append(np.zeros(A.unknowns), 1.0))
            if (kept := values > 1e-12).any():
                sparse = InfeasibilityCertificate(A.subset(kept), values[kept])
                few = _first_proved([sparse], X, y, whitened)
                return few if few.separable is False else verdict
    return verdict


@np.errstate(all="ignore")
def _first_proved(
    proposed: Iterable[Proposal], X: np.ndarray, y: np.ndarray, whitened: Whitened
) -> Verdict:
    for found in proposed:
        if isinstance(found, InfeasibilityCertificate):
            for values in _refinements(found, whitened):
                multipliers = found.constraints.table(values / values.sum())
                if multipliers_hold(X, y, multipliers):
                    return Verdict(False, X, y, multipliers=multipliers)
        else:
            weights = whitened.feature_weights(found)
            weights /= np.abs(margins(X, y, weights).min())
            if weights_hold(X, y, weights):
                return Verdict(True, X, y, weights=weights)
    return Verdict(None, X, y)


def first_equal_rows(X: np.ndarray) -> np.ndarray:
    """For each row, the first row that equals it."""
    if X.shape[1] == 0:
        return np.zeros(len(X), dtype=np.intp)
    whole_rows = np.ascontiguousarray(X + 0.0).view(f"V{8 * X.shape[1]}").ravel()
    _, first, inverse = np.unique(whole_rows, return_index=True, return_inverse=True)
    return first[inverse]


def conflicting_duplicates(X: np.ndarray, y: np.ndarray) -> tuple[tuple[int, ...], ...]:
    """The sets of equal rows whose labels differ."""
    first = first_equal_rows(X)
    sets: dict[int, list[int]] = {}
    for row in np.flatnonzero(np.isin(first, first[y != y[first]])).tolist():
        sets.setdefault(first[row], []).append(row)
    return tuple(map(tuple, sets.values()))


def _duplicates_verdict(
    identical: tuple[tuple[int, ...], ...], X: np.ndarray, y: np.ndarray
) -> Verdict:
    """Equal rows with different labels have opposite constraints, which cancel exactly."""
    multipliers = np.zeros((len(y), y.max() + 1))
    for first, *others in identical:
        other = next(row for row in others if y[row] != y[first])
        multipliers[first, y[other]] = multipliers[other, y[first]] = 0.5 / len(identical)
    if not multipliers_hold(X, y, multipliers):
        return Verdict(None, X, y)
    return Verdict(False, X, y, multipliers=multipliers, identical_rows=identical)


def _most_confused_pair(X: np.ndarray, y: np.ndarray, Z: np.ndarray) -> np.ndarray | None:
    """Multipliers on the two classes that least squares confuses most, if there are any."""
    own = np.eye(y.max() + 1)[y]
    guessed = np.eye(y.max() + 1)[(Z @ (Z.T @ own)).argmax(axis=1)]
    confused = np.triu(own.T @ guessed + guessed.T @ own, 1)
    if confused.any():
        pair = np.array(np.unravel_index(confused.argmax(), confused.shape))
        rows = np.flatnonzero(np.isin(y, pair))
        if (found := decide(X[rows], (y[rows] == pair[1]) * 1).multipliers) is not None:
            multipliers = np.zeros_like(own)
            multipliers[np.ix_(rows, pair)] = found
            return multipliers
    return None


def _refinements(candidate: InfeasibilityCertificate, whitened: Whitened) -> Iterator[np.ndarray]:
    """Iterative refinement: projections onto A' m = 0, weighted by each multiplier's size."""
    A, start = candidate
    yield start
    fast, values = CholeskySystem(A, start), start
    for _ in range(3):
        values = values - start * A.margins(fast.solve(whitened.residual(A.y, A.table(values))))
        yield (values := np.where(values > 1e-6 * start, values, 0.0))
    if QRSystem.affordable(A):
        precise, values = QRSystem(A, start), start
        for _ in range(2):
            values = values - start * A.margins(precise.least_squares(values))
            yield (values := np.where(values > 1e-6 * start, values, 0.0))
