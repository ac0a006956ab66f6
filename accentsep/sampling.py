"""A sample of a labelled table's rows."""

import numpy as np


def sample_rows(y: np.ndarray, size: int, seed: int, least: int = 10) -> np.ndarray:
    """About `size` rows in the classes' proportions, keeping `least` of a small class."""
    random = np.random.default_rng(seed)
    members = [np.flatnonzero(y == code) for code in np.unique(y)]
    kept = [random.permutation(rows)[: max(least, len(rows) * size // len(y))] for rows in members]
    return np.sort(np.concatenate(kept))
