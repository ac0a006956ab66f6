"""The Gaussian models that open a study, with gamma in the units of its range."""

import math

from accentsep.models.parameters import Params

_NAMES = ("space", "scale", "covariance", "ridge", "kernel", "gamma", "basis", "n_components")
_NARROW = [
    ("kpca", "local", "basic", 0.3, "laplace", 0.1),
    ("raw", "log", "common", 1.0),
    ("kpca", "rank", "basic", 0.01, "rbf", 0.3, "class"),
    ("kpca", "none", "common", 0.01, "laplace", 0.1),
    ("raw", "none", "basic", 0.03),
    ("kpca", "local", "basic", 0.1, "rbf", 0.5),
    ("kpca", "none", "basic", 0.01, "rbf", 0.3, "class"),
    ("kpca", "rank", "common", 0.01, "laplace", 0.1),
    ("kpca", "none", "common", 0.01, "rbf", 1.0),
    ("kpca", "within", "common", 0.01, "laplace", 0.1, "class"),
    ("raw", "rank", "basic", 0.01),
    ("kpca", "within", "basic", 0.3, "laplace", 0.1),
    ("raw", "local", "basic", 0.03),
    ("kpca", "rank", "basic", 0.01, "rbf", 1.0),
    ("raw", "standard", "diagonal", 0.3),
    ("kpca", "within", "common", 0.05, "rbf", 1.5, "class"),
    ("kpca", "standard", "basic", 0.1, "rbf", 0.5),
    ("kpca", "local", "common", 0.2, "rbf", 2.0),
    ("pca", "log", "common", 0.03),
    ("kpca", "local", "basic", 0.01, "rbf", 0.2),
    ("kpca", "none", "basic", 0.03, "rbf", 5.0),
    ("kpca", "whiten", "common", 0.1, "rbf", 0.1, "pooled", 32),
]
"""Mostly in the order of a greedy choice that lowered the blend's Brier score on 33 tables."""
_WIDE = [
    ("kpca", "standard", "common", 0.1, "rbf", 0.3),
    ("pca", "standard", "common", 1.0),
    ("kpca", "within", "common", 0.1, "rbf", 0.3),
    ("kpca", "none", "basic", 0.1, "rbf", 0.5),
    ("kpca", "standard", "diagonal", 0.1, "rbf", 1.5),
    ("kpca", "standard", "common", 0.3, "rbf", 0.1, "pooled", 128),
    ("kpca", "none", "common", 0.01, "rbf", 0.3, "class"),
]


def first_gaussians(is_wide: bool, has_positive: bool) -> list[Params]:
    """Without a positive column, the logarithm would only standardise."""
    usual: Params = {"shrinkage": 0.4, "basis": "pooled", "n_components": math.inf}
    found: list[Params] = [
        usual | dict(zip(_NAMES, each, strict=False)) for each in (_WIDE if is_wide else _NARROW)
    ]
    if has_positive:
        return found
    return [each | {"scale": each["scale"].replace("log", "standard")} for each in found]
