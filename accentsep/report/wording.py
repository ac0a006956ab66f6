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
NO_PROOF = "A perceptron's errors prove nothing; accentsep separability gives the exact verdict."


def columns_phrase(space: str, number: int, gamma: float | None = None) -> str:
    """Such as "28 kernel components at gamma 0.0392"."""
    return count(number, NOUNS[space]) + ("" if gamma is None else f" at gamma {gamma:.4g}")


def held_out(data: Dataset, folds: Sequence[Fold]) -> str:
    if data.units is None:
        return f"random rows held out in {len(folds)} folds{caveat(data)}"
    return f"whole {data.group_noun} held out in {len(folds)} folds"


def percent(share: float) -> str:
    """In whole percent, with more digits where rounding would claim all or none."""
    gap = min(share, 1 - share)
    return f"{share:.{-int(np.log10(gap)) - 1 if 0 < gap <= 0.005 else 0}%}"


def caveat(data: Dataset) -> str:
    """For the sentence of any held-out score, when no speakers are known."""
    if data.units is not None:
        return ""
    if data.audio or data.singleton_groups is not None:
        return f" (for new speakers only if no two {data.row_noun} share one)"
    return " (for new rows from the same speakers)"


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
