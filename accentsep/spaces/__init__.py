"""Feature spaces: scaling, principal components and RBF kernel components."""

from sklearn.base import BaseEstimator

from accentsep.settings.spaces import SpaceOptions
from accentsep.spaces.gammas import median_gamma
from accentsep.spaces.kernel import EXACT_ROWS, KernelSpace, kernel_bytes, landmarks_for
from accentsep.spaces.linear import LinearSpace, Scaler, scaled

__all__ = [
    "EXACT_ROWS",
    "KernelSpace",
    "LinearSpace",
    "Scaler",
    "kernel_bytes",
    "landmarks_for",
    "median_gamma",
    "scaled",
    "space_steps",
]


def space_steps(
    options: SpaceOptions, landmarks: int | None = None
) -> list[tuple[str, BaseEstimator]]:
    """The unfitted pipeline steps "scale" and "space", without those that would do nothing."""
    steps: list[tuple[str, BaseEstimator]] = []
    if options.scale != "none":
        steps.append(("scale", Scaler(options.scale)))
    if options.space == "pca":
        steps.append(("space", LinearSpace(options.n_components, options.projection)))
    if options.space == "kpca":
        space = KernelSpace(options.gamma, options.n_components, options.projection, landmarks)
        steps.append(("space", space))
    return steps
