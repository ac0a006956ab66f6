"""What the separability commands share: their gammas, and the words for their space."""

from typing import Any

import numpy as np

from accentsep import spaces
from accentsep.report.wording import NOUNS, columns_phrase  # noqa: F401
from accentsep.settings.separability import GammaOptions
from accentsep.settings.spaces import SpaceChoice, SpaceOptions
from accentsep.spaces import (  # noqa: F401
    ALL_COMPONENTS_ROWS,
    KernelSpace,
    LinearSpace,
    default_components,
    landmarks_for,
    space_steps,
)
from accentsep.spaces.gammas import median_gammas, variance_gammas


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


def enter_space(s: SpaceOptions, X: np.ndarray) -> tuple[np.ndarray, dict[str, Any]]:
    return spaces.enter_space(X, s.space, s.scale, s.gamma, s.n_components, s.projection)
