"""The pipeline steps that take features into a space."""

from typing import Any

import numpy as np

from accentsep.choices import Projection, Scale
from accentsep.spaces.kernel import KernelSpace, landmarks_for
from accentsep.spaces.linear import LinearSpace, Logarithm, Scaler
from accentsep.spaces.metrics import LocalWhitening, Ranks, RelevanceWeights

ALL_COMPONENTS_ROWS = 1200
"""Up to this many rows, every kernel component is cheap."""
MANY_COMPONENTS = 500


def space_steps(
    space: str = "raw",
    scale: str = "none",
    gamma: float | None = None,
    n_components: int | None = None,
    projection: Projection = "standard",
    landmarks: int | None = None,
) -> dict[str, Any]:
    """The unfitted steps of the scaling, then "space", without those that would do nothing.

    They return arrays, whatever scikit-learn's global `transform_output` is.
    """
    steps = _scaling_steps(scale)
    if space == "pca":
        steps["space"] = LinearSpace(n_components, projection)
    if space == "kpca":
        steps["space"] = KernelSpace(gamma, n_components, projection, landmarks)
    return {name: step.set_output(transform="default") for name, step in steps.items()}


def _scaling_steps(scale: str) -> dict[str, Any]:
    match scale:
        case "none":
            return {}
        case "log":
            return {"log": Logarithm(), "scale": Scaler()}
        case "local":
            return {"log": Logarithm(), "scale": LocalWhitening()}
        case "rank":
            return {"rank": Ranks(), "scale": RelevanceWeights()}
    return {"scale": Scaler(scale)}


def scaled(scale: str, X: np.ndarray, y: np.ndarray | None = None) -> np.ndarray:
    for step in space_steps(scale=scale).values():
        X = step.fit_transform(X, y)
    return X


def default_components(rows: int) -> int:
    return rows if rows <= ALL_COMPONENTS_ROWS else MANY_COMPONENTS


def enter_space(
    X: np.ndarray,
    space: str,
    scale: Scale,
    gamma: float | None,
    n_components: int | None,
    projection: Projection,
) -> tuple[np.ndarray, dict[str, Any]]:
    """X in the space, and the fitted steps by name."""
    if space == "kpca":
        n_components = n_components or default_components(len(X))
    steps = space_steps(space, scale, gamma, n_components, projection, landmarks_for(len(X)))
    for step in steps.values():
        X = step.fit_transform(X)
    return X, steps
