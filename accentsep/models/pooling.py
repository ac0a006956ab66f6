"""Combining the probabilities of a blend's members."""

from collections.abc import Iterable

import numpy as np
from scipy.special import log_softmax


def pool(members: Iterable[tuple[float, np.ndarray]], geometric: bool) -> np.ndarray:
    """The logarithm of the weighted mean of (weight, log probabilities), with rows that sum to 1.

    The geometric mean is the more accurate, but only for calibrated members: in it, one that is
    wrongly certain would overrule all the others.
    """
    if geometric:
        return log_softmax(sum(weight * log_proba for weight, log_proba in members), axis=1)
    with np.errstate(divide="ignore"):
        return np.log(sum(weight * np.exp(log_proba) for weight, log_proba in members))
