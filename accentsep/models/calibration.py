"""Turning a classifier's scores into probabilities that hold on held-out rows."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from scipy.special import softmax


@dataclass(frozen=True)
class Calibration:
    """(1 - sum(floor)) softmax(scores / temperature + bias) + floor."""

    temperature: float
    bias: np.ndarray
    floor: np.ndarray
    """A class's least probability. No table is large enough to show that a class is impossible."""

    @classmethod
    def of(cls, temperature: float, counts: np.ndarray, has_priors: bool, balanced: bool) -> Self:
        """For training rows with these class counts.

        If the scores `has_priors` in them, only the evidence is tempered, so that a useless model
        answers with the class frequencies. `balanced` then makes all classes equally likely.
        """
        priors = np.maximum(counts, 0.5) / np.maximum(counts, 0.5).sum()
        bias = np.log(priors) * (has_priors * (1 - 1 / temperature) - balanced)
        shares = np.full(len(priors), 1 / len(priors)) if balanced else priors
        return cls(temperature, bias, shares / (counts.sum() + 1))

    @classmethod
    def fit(cls, y: np.ndarray, scores: np.ndarray, has_priors: bool, balanced: bool) -> Self:
        """With the temperature that gives held-out `scores` the lowest log loss."""
        counts, rows = np.bincount(y, minlength=scores.shape[1]), np.arange(len(y))
        by_class = np.ascontiguousarray(scores.T)  # so that sums run along whole rows of memory

        @cache
        def loss(log_temperature: float) -> float:
            tried = cls.of(np.exp(log_temperature), counts, has_priors, balanced=False)
            shifted = by_class / tried.temperature + tried.bias[:, None]
            shifted -= shifted.max(axis=0)
            weights = np.exp(np.maximum(shifted, -80, out=shifted), dtype=np.float32)
            return -np.log(weights[y, rows] / weights.sum(axis=0) + tried.floor[y]).mean()

        # The floor gives the loss more than one minimum, so search a coarse grid, then finer ones.
        best = min(np.arange(-3.0, 10, 2), key=loss)
        for step in (1, 0.5, 0.25, 0.125):
            best = min(best, best - step, best + step, key=loss)
        return cls.of(float(np.exp(best)), counts, has_priors, balanced)

    def apply(self, scores: np.ndarray) -> np.ndarray:
        """Log probabilities."""
        tempered = softmax(scores / self.temperature + self.bias, axis=1)
        return np.log(tempered * (1 - self.floor.sum()) + self.floor)
