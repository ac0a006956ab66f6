"""Verdicts, and the check that every certificate passes. It shares no code with the solver.

With x a row followed by 1, let `noise` be rounding(d) * sum over classes of |w_c| . |x|: a bound on
the rounding error of the row's scores. Weights pass if every margin exceeds twice its noise.
Multipliers pass if they cancel so well that any weights leave some margin at or below its noise.
No table can therefore have both certificates.
"""

from dataclasses import dataclass, field

import numpy as np

SPREAD_TOLERANCE = 1e-9


@dataclass(frozen=True, eq=False)
class Verdict:
    separable: bool | None
    """None when no certificate passed the check."""
    features: np.ndarray = field(repr=False)
    """(n, d), as tested."""
    labels: np.ndarray = field(repr=False)
    """(n,) positions among the sorted classes."""
    weights: np.ndarray | None = field(default=None, repr=False)
    """(C, d + 1), bias last: each row's own class has the highest score."""
    multipliers: np.ndarray | None = field(default=None, repr=False)
    """(n, C), summing to 1, zero in each row's own class."""
    identical_rows: tuple[tuple[int, ...], ...] = ()
    """Sets of equal rows whose labels differ, counted from 0."""

    def __bool__(self) -> bool:
        raise TypeError("A verdict has three outcomes; test its `separable`.")

    @property
    def margin(self) -> float | None:
        """The distance from the weights' boundaries to the nearest row; wider ones may exist."""
        if self.weights is None:
            return None
        normals = self.weights[:, None, :-1] - self.weights[None, :, :-1]
        lengths = np.hypot.reduce(normals, axis=2, initial=0.0) + np.eye(len(normals))
        gaps = margins(self.features, self.labels, self.weights)
        return float((gaps / lengths[self.labels]).min())

    @property
    def blocking_rows(self) -> np.ndarray:
        """Rows, counted from 0, that are not separable even without the others."""
        if self.multipliers is None:
            return np.zeros(0, dtype=np.intp)
        return np.flatnonzero(self.multipliers.any(axis=1))


def rounding(columns: int) -> float:
    """A bound on the relative rounding error of a score over this many features."""
    return (columns + 16) * float(np.finfo(float).eps)


def with_ones(features: np.ndarray) -> np.ndarray:
    return np.column_stack([features, np.ones(len(features))])


def margins(features: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(n, C): each row's own score less each class's, and infinity at its own class."""
    scores, own = with_ones(features) @ weights.T, (np.arange(len(labels)), labels)
    gaps = scores[own][:, None] - scores
    gaps[own] = np.inf
    return gaps


def constraint_sum(features: np.ndarray, labels: np.ndarray, multipliers: np.ndarray) -> np.ndarray:
    """(C, d + 1): the weighted sum of the constraints, added up in extended precision."""
    rows = np.flatnonzero(multipliers.any(axis=1))
    signed = -multipliers[rows].astype(np.longdouble)
    signed[np.arange(len(rows)), labels[rows]] = -signed.sum(axis=1)
    points = np.asfortranarray(with_ones(features[rows]), dtype=np.longdouble)
    return np.dot(np.ascontiguousarray(signed.T), points).astype(float)


def weights_hold(features: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> bool:
    noise = rounding(features.shape[1]) * (
        np.abs(with_ones(features)) @ np.abs(weights).sum(axis=0)
    )
    return bool((margins(features, labels, weights) > 2 * noise[:, None]).all())


def multipliers_hold(
    features: np.ndarray, labels: np.ndarray, multipliers: np.ndarray, slack: float = 0.0
) -> bool:
    """They must also cancel against the rows' spread, so a large offset cannot hide a real gap.

    `slack` is the error of columns that were computed again, relative to their lengths.
    """
    shares = multipliers.sum(axis=1)
    own = multipliers[np.arange(len(labels)), labels]
    if not (multipliers.min() >= 0 and abs(shares.sum() - 1) < 1e-12 and not own.any()):
        return False
    centred = features - features[shares.argmax()]
    error = np.append(slack * np.linalg.norm(features, axis=0), 0.0) if slack else 0.0
    for X, tolerance in ((features, rounding(features.shape[1])), (centred, SPREAD_TOLERANCE)):
        limit = tolerance * (shares @ np.abs(with_ones(X))) + error
        if not (np.abs(constraint_sum(X, labels, multipliers)) <= limit).all():
            return False
    return True
