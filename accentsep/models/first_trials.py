"""The Gaussian models that open a study, with gamma in the units of its range."""

import math

from accentsep.models.parameters import Params

_NAMES = ("space", "scale", "covariance", "ridge", "kernel", "gamma", "n_components")
_NARROW = [
    ("kpca", "within", "basic", 0.01, "laplace", 0.1),
    ("raw", "log", "common", 1.0),
    ("kpca", "none", "common", 0.3, "rbf", 2.0),
    ("kpca", "log", "basic", 0.5, "laplace", 0.1),
    ("kpca", "within", "common", 0.1, "rbf", 0.5),
    ("raw", "standard", "basic", 0.01),
    ("kpca", "none", "common", 0.01, "laplace", 0.1),
    ("kpca", "log", "basic", 0.1, "rbf", 0.5),
    ("kpca", "within", "basic", 0.03, "rbf", 6.0),
    ("kpca", "none", "basic", 0.03, "rbf", 2.0),
    ("kpca", "standard", "common", 0.1, "rbf", 2.0),
    ("kpca", "within", "common", 0.01, "laplace", 0.1),
    ("raw", "standard", "diagonal", 0.3),
    ("kpca", "none", "basic", 3.0, "rbf", 2.0),
    ("pca", "log", "common", 0.03),
    ("raw", "none", "basic", 0.1),
    ("kpca", "log", "basic", 0.01, "laplace", 0.1),
    ("kpca", "none", "basic", 0.03, "rbf", 6.0),
    ("kpca", "whiten", "basic", 0.3, "rbf", 2.0),
    ("kpca", "within", "common", 0.1, "rbf", 0.1, 32),
]
"""Mostly in the order of a greedy choice that lowered the blend's Brier score on 20 tables."""
_WIDE = [
    ("kpca", "standard", "common", 0.1, "rbf", 0.3),
    ("pca", "standard", "common", 1.0),
    ("kpca", "within", "common", 0.1, "rbf", 0.3),
    ("kpca", "none", "basic", 0.1, "rbf", 0.5),
    ("kpca", "standard", "diagonal", 0.1, "rbf", 1.5),
    ("kpca", "standard", "common", 0.3, "rbf", 0.1, 128),
]


def first_gaussians(is_wide: bool, has_positive: bool) -> list[Params]:
    """Without a positive column, the logarithm would only standardise."""
    usual: Params = {"shrinkage": 0.4, "n_components": math.inf}
    found: list[Params] = [
        usual | dict(zip(_NAMES, each, strict=False)) for each in (_WIDE if is_wide else _NARROW)
    ]
    if has_positive:
        return found
    return [each | {"scale": each["scale"].replace("log", "standard")} for each in found]
