"""A model's held-out scores with 95% intervals, and paired comparisons of two models."""

from typing import Any

import numpy as np
from scipy.special import betaincinv, ndtr, stdtrit

from accentsep.validation.scores import confusion, row_losses, score

Interval = tuple[float, float]

FEWEST_UNITS = 3
"""One or two groups say too little about other groups for any interval."""
FEW_UNITS = 10
DRAWS = 1000


class HeldOut:
    """One model's predictions over all folds and repeats, under a bootstrap of whole units.

    `rows` are the tested rows' positions, with repeats, and `units` their groups or the same.
    The same seed and units give the same draws, so two models' scores subtract draw by draw.
    """

    def __init__(
        self, y: np.ndarray, log_proba: np.ndarray, rows: np.ndarray, units: np.ndarray, seed: int
    ) -> None:
        self.scores, predicted = score(y, log_proba), log_proba.argmax(axis=1)
        self.counts, self._right = confusion(y, predicted, log_proba.shape[1]), predicted == y
        sizes = np.bincount(y[np.unique(rows, return_index=True)[1]])
        self._sizes, self._n_units = sizes[sizes > 0], len(np.unique(units))
        self._draws = resample(y, log_proba, units, seed)

    def values(self, classes: tuple[str, ...]) -> dict[str, Any]:
        error, balanced_error, log_loss = self.scores
        found = {
            "accuracy": 1 - error,
            "balanced_accuracy": 1 - balanced_error,
            "log_loss": log_loss,
        }
        # So many independent rows would give a mean of recalls the variance that it has.
        effective = len(self._sizes) ** 2 / (1 / self._sizes).sum()
        least = {
            "accuracy": binomial_interval(1 - error, self._sizes.sum()),
            "balanced_accuracy": binomial_interval(1 - balanced_error, effective),
            "log_loss": (log_loss, log_loss),
        }
        intervals = {
            f"{name}_interval": self._interval(
                self._draws[name], least[name], (0, np.inf if name == "log_loss" else 1)
            )
            for name in found
        }
        totals = self.counts.sum(axis=1)
        recall = {
            c: self.counts[i, i] / totals[i] if totals[i] else None for i, c in enumerate(classes)
        }
        return {**found, **intervals, "recall": recall}

    def against(self, other: "HeldOut") -> dict[str, Any]:
        """The difference in accuracy, its interval, and a verdict; neither from too few groups."""
        wins, losses = (self._right > other._right).mean(), (self._right < other._right).mean()
        (low_wins, high_wins), (low_losses, high_losses) = (
            binomial_interval(share, self._sizes.sum()) for share in (wins, losses)
        )
        least = (
            wins - losses - np.hypot(wins - low_wins, high_losses - losses),
            wins - losses + np.hypot(high_wins - wins, losses - low_losses),
        )
        bounds = self._interval(self._draws["accuracy"] - other._draws["accuracy"], least, (-1, 1))
        verdict = bounds and (
            "better" if bounds[0] > 0 else "worse" if bounds[1] < 0 else "too close to call"
        )
        return {"difference": float(wins - losses), "interval": bounds, "verdict": verdict}

    def _interval(self, draws: np.ndarray, least: Interval, limits: Interval) -> Interval | None:
        if self._n_units < FEWEST_UNITS:
            return None
        ends = np.clip([*bootstrap_interval(draws, self._n_units), *least], *limits)
        return float(ends.min()), float(ends.max())


def resample(
    y: np.ndarray, log_proba: np.ndarray, units: np.ndarray, seed: int, draws: int = DRAWS
) -> dict[str, np.ndarray]:
    """Each score under the bootstrap of whole units: groups, or rows with all their repeats."""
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


def bootstrap_interval(draws: np.ndarray, n_units: int) -> Interval:
    """A percentile interval, widened as Student's t widens a mean's.

    No draw passes the best or the worst unit, so with few units it also spans the t interval.
    """
    reach = -np.sqrt(n_units / (n_units - 1)) * stdtrit(n_units - 1, 0.025)
    ends = np.quantile(draws, [ndtr(-reach), ndtr(reach)]).tolist()
    if n_units < FEW_UNITS:
        ends += [draws.mean() - reach * draws.std(), draws.mean() + reach * draws.std()]
    return min(ends), max(ends)


def binomial_interval(share: float, rows: float) -> Interval:
    """Clopper and Pearson's exact interval for a share of independent rows."""
    hits, misses = share * rows, (1 - share) * rows
    low = betaincinv(hits, misses + 1, 0.025) if hits > 0 else 0.0
    return low, betaincinv(hits + 1, misses, 0.975) if misses > 0 else 1.0
