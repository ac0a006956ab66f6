"""A model's held-out scores with 95% intervals, and paired comparisons of two models."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.special import betaincinv, ndtr, stdtrit

from accentsep.validation.scores import confusion, row_briers, row_losses

Interval = tuple[float, float]

FEWEST_UNITS = 3
"""One or two groups say too little about other groups for any interval."""
FEW_UNITS = 10
DRAWS = 1000
MOST_PAIRS = 5
_LIMITS = {"log_loss": (0, np.inf), "brier": (0, 2)}


class HeldOut:
    """One model's predictions over all folds and repeats, under a bootstrap of whole units.

    `rows` are the tested rows' positions, with repeats, and `units` their groups or the same.
    The same seed and units give the same draws, so two models' scores subtract draw by draw.
    """

    def __init__(
        self, y: np.ndarray, log_proba: np.ndarray, rows: np.ndarray, units: np.ndarray, seed: int
    ) -> None:
        self.y, self.log_proba, self.predicted = y, log_proba, log_proba.argmax(axis=1)
        self.counts = confusion(y, self.predicted, log_proba.shape[1])
        self._sizes = np.bincount(
            y[np.unique(rows, return_index=True)[1]], minlength=len(self.counts)
        )
        self._units, self._seed = np.unique(units, return_inverse=True)[1], seed
        self._n_units = int(self._units.max()) + 1
        # So many independent rows would give a mean of recalls the variance that it has.
        self._balanced_rows = (self._sizes > 0).sum() ** 2 / (
            1 / self._sizes[self._sizes > 0]
        ).sum()

    def values(self, classes: Sequence[str], positive: int = 1) -> dict[str, Any]:
        """Each score and its interval. With two classes, `positive` is the one to detect."""
        draws, recalls = dict(self._draws), self._draws["recall"]
        rows = {"accuracy": self._sizes.sum(), "auc": 2 * self._balanced_rows}
        rows |= {"balanced_accuracy": self._balanced_rows, "macro_f1": self._balanced_rows}
        del draws["recall"]
        if len(classes) == 2:
            for name, code in (("sensitivity", positive), ("specificity", 1 - positive)):
                draws[name], rows[name] = recalls[:, code], self._sizes[code]
        found: dict[str, Any] = {}
        for name, (value, *resampled) in draws.items():
            least = binomial_interval(value, rows[name]) if name in rows else (value, value)
            found[name] = None if np.isnan(value) else float(value)
            found[f"{name}_interval"] = self._interval(resampled, least, _LIMITS.get(name, (0, 1)))
        recall = [None if np.isnan(each) else float(each) for each in recalls[0]]
        return found | {"recall": dict(zip(classes, recall, strict=True))}

    def against(self, other: "HeldOut", score: str = "accuracy") -> dict[str, Any]:
        """The difference in (balanced) accuracy, its interval and a verdict, if groups suffice."""
        is_plain = score == "accuracy"
        weights = None if is_plain else 1 / np.bincount(self.y)[self.y]
        ours, theirs = self.predicted == self.y, other.predicted == self.y
        wins, losses = (
            np.average(side, weights=weights) for side in (ours > theirs, ours < theirs)
        )
        rows = self._sizes.sum() if is_plain else self._balanced_rows
        (low_wins, high_wins), (low_losses, high_losses) = (
            binomial_interval(s, rows) for s in (wins, losses)
        )
        least = (
            wins - losses - np.hypot(wins - low_wins, high_losses - losses),
            wins - losses + np.hypot(high_wins - wins, losses - low_losses),
        )
        bounds = self._interval((self._draws[score] - other._draws[score])[1:], least, (-1, 1))
        verdict = bounds and (
            "better" if bounds[0] > 0 else "worse" if bounds[1] < 0 else "too close to call"
        )
        return {
            "score": score,
            "difference": float(wins - losses),
            "interval": bounds,
            "verdict": verdict,
        }

    def confusions(self, classes: Sequence[str]) -> list[dict[str, Any]]:
        """The most confused pairs: the share of their rows that gets the other's name."""
        totals, swapped = self.counts.sum(axis=1), np.triu(self.counts + self.counts.T, 1)
        shares = swapped / np.maximum(totals + totals[:, None], 1)
        worst = np.argsort(-shares, axis=None, kind="stable")[:MOST_PAIRS]
        pairs = [divmod(int(cell), len(shares)) for cell in worst if shares.flat[cell]]
        either = [np.isin(self.y, pair) for pair in pairs]
        intervals = self._share_intervals(
            [self.predicted == a + b - self.y for a, b in pairs], either
        )
        return [
            {
                "classes": [classes[a], classes[b]],
                "rows": int(swapped[a, b]),
                "share": float(shares[a, b]),
                "interval": interval,
            }
            for (a, b), interval in zip(pairs, intervals, strict=True)
        ]

    def reliability(self, bins: int) -> tuple[list[float], list[float], list[Interval | None]]:
        """By bin of the predicted class's probability: its mean, the accuracy and its interval."""
        stated, right = np.exp(self.log_proba.max(axis=1)), self.predicted == self.y
        bin_of = stated.argsort().argsort() * min(bins, 1 + len(stated) // 15) // len(stated)
        masks = [bin_of == each for each in np.unique(bin_of)]
        intervals = self._share_intervals([right] * len(masks), masks)
        return (
            [stated[mask].mean() for mask in masks],
            [right[mask].mean() for mask in masks],
            intervals,
        )

    def _share_intervals(self, hits: list[Any], masks: list[Any]) -> list[Interval | None]:
        """Of the share of each mask's rows that are hits. All share one set of draws."""
        if not masks:
            return []
        sums = self._resample(np.vstack([np.logical_and(hits, masks), masks]).T * 1.0).T
        return [
            self._interval(
                parts[wholes > 0] / wholes[wholes > 0],
                binomial_interval(parts[0] / wholes[0], mask.mean() * self._sizes.sum()),
                (0, 1),
            )
            for parts, wholes, mask in zip(sums, sums[len(masks) :], masks, strict=False)
        ]

    @cached_property
    def _draws(self) -> dict[str, np.ndarray]:
        """Each score on the rows as they are, then under each draw."""
        y, n, n_classes = self.y, len(self.y), len(self.counts)
        auc, influences = macro_auc(y, self.log_proba)
        by_row = np.column_stack(
            [row_losses(y, self.log_proba), row_briers(y, self.log_proba), influences]
        )
        losses, briers, shifts = self._resample(by_row).T
        sizes, hits, named = (
            self._resample(coo_array((weights, (np.arange(n), codes)), (n, n_classes)))
            for weights, codes in (
                (np.ones(n), y),
                (1.0 * (self.predicted == y), y),
                (np.ones(n), self.predicted),
            )
        )
        with np.errstate(invalid="ignore"):
            recall, f1, total = hits / sizes, 2 * hits / (sizes + named), sizes.sum(axis=1)
        return {
            "accuracy": hits.sum(axis=1) / total,
            "balanced_accuracy": np.nanmean(recall, axis=1),
            "macro_f1": np.nanmean(f1, axis=1),
            "log_loss": losses / total,
            "brier": briers / total,
            "auc": auc + shifts,
            "recall": recall,
        }

    def _resample(self, by_row: Any) -> np.ndarray:
        """(1 + DRAWS, columns): the columns' sums over all rows, then over each draw's."""
        rows = np.arange(len(self._units))
        by_unit = coo_array((np.ones(len(rows)), (self._units, rows))).tocsr() @ by_row
        return np.vstack(
            [times @ by_unit for times in _bootstrap_counts(self._n_units, self._seed)]
        )

    def _interval(self, draws: Any, least: Interval, limits: Interval) -> Interval | None:
        draws = np.asarray(draws)[~np.isnan(draws)]
        if self._n_units < FEWEST_UNITS or not len(draws):
            return None
        ends = np.clip([*bootstrap_interval(draws, self._n_units), *least], *limits)
        return float(ends.min()), float(ends.max())


def _bootstrap_counts(n_units: int, seed: int) -> Iterator[np.ndarray]:
    """Blocks of rows that say how often each unit is drawn. The very first has each unit once."""
    random = np.random.default_rng(seed)
    yield np.ones((1, n_units))
    for block in np.array_split(np.arange(DRAWS), min(DRAWS, 1 + n_units // 2000)):
        drawn = random.integers(n_units, size=(len(block), n_units))
        cells = drawn + n_units * np.arange(len(block))[:, None]
        yield np.bincount(cells.ravel(), minlength=cells.size).reshape(cells.shape) * 1.0


def macro_auc(y: np.ndarray, log_proba: np.ndarray) -> tuple[float, np.ndarray]:
    """The mean over classes of the one-against-the-rest AUC, and each row's influence on it.

    The influences (DeLong's) sum to 0, and their sum over a draw is how far the draw moves the AUC.
    """
    present, total, influences = np.unique(y), 0.0, np.zeros(len(y))
    if len(present) < 2:
        return np.nan, influences
    for code in present:
        own, scores = y == code, log_proba[:, code].round(12)
        for side, sign in ((own, 1), (~own, -1)):
            others = np.sort(scores[~side])
            ranks = np.searchsorted(others, scores[side]) + np.searchsorted(
                others, scores[side], "right"
            )
            beaten = ranks / (2 * len(others))
            influences[side] += sign * (beaten - beaten.mean()) / len(beaten)
        total += 1 - beaten.mean()
    return total / len(present), influences / len(present)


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
    low = betaincinv(hits, misses + 1, 0.025) if hits > 1e-9 else 0.0
    return low, betaincinv(hits + 1, misses, 0.975) if misses > 1e-9 else 1.0
