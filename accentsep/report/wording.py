"""What several jobs say in the same words."""

from collections.abc import Sequence

import numpy as np

from accentsep.data import Dataset
from accentsep.runtime.console import count, listing
from accentsep.spaces import EXACT_ROWS, landmarks_for
from accentsep.validation.splits import Fold, never_trained

SCALES = {"none": "unscaled", "standard": "standardised", "whiten": "whitened"}
NOUNS = {
    "raw": "feature",
    "pca": "principal component",
    "pca-full": "singular vector",
    "kpca": "kernel component",
}


def columns_phrase(space: str, number: int, gamma: float | None = None) -> str:
    """Such as "28 kernel components at gamma 0.0392"."""
    return count(number, NOUNS[space]) + ("" if gamma is None else f" at gamma {gamma:.4g}")


def held_out(data: Dataset, folds: Sequence[Fold]) -> str:
    if data.units is None:
        return f"random rows held out in {len(folds)} folds{caveat(data)}"
    return f"whole {data.group_noun} held out in {len(folds)} folds"


def caveat(data: Dataset) -> str:
    """For the sentence of any held-out score, when no speakers are known."""
    return " (for new rows from the same speakers)" if data.units is None else ""


def majority_error(data: Dataset) -> float:
    return float(1 - np.bincount(data.y).max() / len(data.y))


def unseen_classes(data: Dataset, folds: Sequence[Fold]) -> list[str]:
    """A finding, if there is one."""
    if names := never_trained(data, folds):
        return [f"A fold tests {listing(names)} without a training row; those count as errors."]
    return []


def approximation(space: str, rows: int) -> list[str]:
    if space != "kpca" or landmarks_for(rows) is None:
        return []
    return [
        f"With more than {EXACT_ROWS:,} rows, the kernel components are a Nyström approximation "
        f"from a sample of them."
    ]
