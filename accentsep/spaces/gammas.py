"""Rules that choose the width of the RBF kernel from the data."""

import numpy as np
from scipy.spatial.distance import pdist

from accentsep.errors import InputError

SAMPLE_ROWS = 1000
MEDIAN_MULTIPLES = (0.1, 0.3, 1.0, 3.0, 10.0)
VARIANCE_PAD = 0.05
VARIANCE_STEP = 0.01
MAX_GAMMAS = 200


def median_gamma(X: np.ndarray) -> float:
    """One over the median squared distance between rows that differ; 1 if none do."""
    sample = X
    if len(X) > SAMPLE_ROWS:
        sample = X[np.random.default_rng(0).choice(len(X), SAMPLE_ROWS, replace=False)]
    squares = pdist(sample, "sqeuclidean")
    squares = squares[squares > 0]
    return float(1 / np.median(squares)) if len(squares) else 1.0


def median_gammas(X: np.ndarray) -> list[float]:
    """Two decades around `median_gamma`, rounded so that what is printed can be typed back."""
    centre = median_gamma(X)
    return [float(f"{centre * multiple:.3g}") for multiple in MEDIAN_MULTIPLES]


def variance_limits(X: np.ndarray) -> tuple[float, float]:
    """1 / (2 (largest variance + 0.05)) and 1 / (2 (smallest variance - 0.05))."""
    variances = X.var(axis=0)
    if variances.min() <= VARIANCE_PAD:
        raise InputError(
            f"the variance rule is undefined here: feature {variances.argmin() + 1} has variance "
            f"{variances.min():.3g}, and each must exceed {VARIANCE_PAD}; "
            "give `gamma`, or use `gamma_rule='median'`"
        )
    return 0.5 / (variances.max() + VARIANCE_PAD), 0.5 / (variances.min() - VARIANCE_PAD)


def variance_gammas(X: np.ndarray) -> list[float]:
    """From the lower of `variance_limits` to the upper, in steps of 0.01."""
    low, high = variance_limits(X)
    steps = int((high - low) / VARIANCE_STEP) + 1
    if steps > MAX_GAMMAS:
        raise InputError(
            f"the variance rule gives {steps:,} gammas here, and the limit is {MAX_GAMMAS}; "
            "give `gamma`, or use `gamma_rule='median'`"
        )
    return (low + VARIANCE_STEP * np.arange(steps)).tolist()
