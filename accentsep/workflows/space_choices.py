"""What the separability commands share: their gammas, and the words for their space."""

from typing import Any

import numpy as np

from accentsep.runtime.console import count
from accentsep.settings.separability import GammaOptions
from accentsep.settings.spaces import SpaceChoice, SpaceOptions
from accentsep.spaces import (
    KernelSpace,
    LinearSpace,
    landmarks_for,
    space_steps,
)
from accentsep.spaces.gammas import median_gammas, variance_gammas

ALL_COMPONENTS_ROWS = 1200
"""Up to this many rows, every kernel component is cheap."""
MANY_COMPONENTS = 500
NOUNS = {
    "raw": "feature",
    "pca": "principal component",
    "pca-full": "singular vector",
    "kpca": "kernel component",
}


def gammas_of(settings: GammaOptions, X: np.ndarray) -> list[float | None]:
    """The rising gammas for scaled X; one None for a space without a kernel."""
    if settings.space != "kpca":
        return [None]
    rule = variance_gammas if settings.gamma_rule == "variance" else median_gammas
    return list(sorted(set(settings.gamma)) or rule(X))


def unfitted(
    settings: SpaceChoice, gamma: float | None, most: int | None, landmarks: int | None = None
) -> KernelSpace | LinearSpace:
    if gamma is None:
        return LinearSpace(most, settings.projection)
    return KernelSpace(gamma, most, settings.projection, landmarks)


def default_components(rows: int) -> int:
    return rows if rows <= ALL_COMPONENTS_ROWS else MANY_COMPONENTS


def enter_space(settings: SpaceOptions, X: np.ndarray) -> tuple[np.ndarray, dict[str, Any]]:
    """X in the space, and the fitted steps by name."""
    if settings.space == "kpca" and settings.n_components is None:
        settings = settings.model_copy(update={"n_components": default_components(len(X))})
    steps = dict(space_steps(settings, landmarks_for(len(X))))
    for step in steps.values():
        X = step.fit_transform(X)
    return X, steps


def columns_phrase(space: str, number: int, gamma: float | None = None) -> str:
    """Such as "28 kernel components at gamma 0.0392"."""
    return count(number, NOUNS[space]) + ("" if gamma is None else f" at gamma {gamma:.4g}")
