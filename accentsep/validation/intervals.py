"""Confidence intervals for held-out scores."""

import numpy as np
from scipy.special import ndtr, stdtrit

from accentsep.validation.scores import row_losses


def resample(
    y: np.ndarray, log_proba: np.ndarray, units: np.ndarray, seed: int, draws: int = 1000
) -> dict[str, np.ndarray]:
    """Each score under the bootstrap of whole units: groups, or rows with all their repeats.

    The same seed and units give the same draws, so two models' scores subtract draw by draw.
    """
    _, units = np.unique(units, return_inverse=True)
    n_units, n_classes = units.max() + 1, y.max() + 1
    right, losses = log_proba.argmax(axis=1) == y, np.bincount(units, row_losses(y, log_proba))
    random = np.random.default_rng(seed)
    scores = np.empty((3, draws))
    for draw in range(draws):
        times = np.bincount(random.integers(n_units, size=n_units), minlength=n_units)
        weights = times[units]
        sizes = np.bincount(y, weights, n_classes)
        hits = np.bincount(y, weights * right, n_classes)
        balanced = (hits[sizes > 0] / sizes[sizes > 0]).mean()
        scores[:, draw] = hits.sum() / sizes.sum(), balanced, times @ losses / sizes.sum()
    return dict(zip(("accuracy", "balanced_accuracy", "log_loss"), scores, strict=True))


def interval(draws: np.ndarray, n_units: int) -> tuple[float, float]:
    """A 95% percentile interval, widened as Student's t widens a mean's when units are few."""
    n = max(n_units, 2)
    tail = ndtr(np.sqrt(n / (n - 1)) * stdtrit(n - 1, 0.025))
    low, high = np.quantile(draws, [tail, 1 - tail])
    return float(low), float(high)
