"""Words for the held-out scores of the Gaussian commands."""

from collections.abc import Sequence

import numpy as np

from accentsep.data import Dataset
from accentsep.data.sheet import listing
from accentsep.evaluation import Fold, never_trained


def held_out(data: Dataset, folds: Sequence[Fold]) -> str:
    what = "random rows" if data.groups is None else f"whole {data.group_noun}"
    return f"{what} held out in {len(folds)} folds"


def majority_error(data: Dataset) -> float:
    return float(1 - np.bincount(data.y).max() / len(data.y))


def unseen_classes(data: Dataset, folds: Sequence[Fold]) -> list[str]:
    """A finding, if there is one."""
    if names := never_trained(data, folds):
        return [f"A fold tests {listing(names)} without a training row; those count as errors."]
    return []
