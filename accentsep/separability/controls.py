"""What a verdict is compared with: shuffled labels, pairs of classes, and one against the rest."""

from itertools import combinations

import numpy as np

from accentsep.separability.certificates import Verdict
from accentsep.separability.verdicts import decide


def shuffles(y: np.ndarray, units: np.ndarray, count: int, seed: int) -> list[np.ndarray]:
    """Labels dealt anew to whole units, such as speakers; none if a unit has several labels."""
    _, first, inverse = np.unique(units, return_index=True, return_inverse=True)
    if (y[first][inverse] != y).any():
        return []
    generator = np.random.default_rng(seed)
    return [generator.permutation(y[first])[inverse] for _ in range(count)]


def chance_count(rows: int, n_classes: int) -> int:
    """Roughly how many columns random labels need: half the rows for two classes (Cover)."""
    return max(1, round(rows / (1 + np.log2(n_classes))))


def pair_verdicts(verdict: Verdict) -> dict[tuple[int, int], bool | None]:
    """Each pair of classes alone. Weights that separate all classes separate every pair."""
    X, y = verdict.features, verdict.labels
    outcomes = {}
    for a, b in combinations(range(y.max() + 1), 2):
        rows = (y == a) | (y == b)
        outcomes[a, b] = verdict.separable or decide(X[rows], (y[rows] == b) * 1).separable
    return outcomes


def rest_verdicts(verdict: Verdict) -> list[bool | None]:
    """Each class against all the others together."""
    X, y = verdict.features, verdict.labels
    return [decide(X, (y == c) * 1).separable for c in range(y.max() + 1)]
