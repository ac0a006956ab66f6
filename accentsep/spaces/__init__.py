"""Feature spaces: scaling, principal components and kernel components."""

from accentsep.spaces.base import WIDE
from accentsep.spaces.gammas import median_gamma
from accentsep.spaces.kernel import EXACT_ROWS, KernelSpace, kernel_bytes, landmarks_for
from accentsep.spaces.linear import LinearSpace, Logarithm, Scaler
from accentsep.spaces.steps import (
    ALL_COMPONENTS_ROWS,
    default_components,
    enter_space,
    scaled,
    space_steps,
)

__all__ = [
    "ALL_COMPONENTS_ROWS",
    "EXACT_ROWS",
    "WIDE",
    "KernelSpace",
    "LinearSpace",
    "Logarithm",
    "Scaler",
    "default_components",
    "enter_space",
    "kernel_bytes",
    "landmarks_for",
    "median_gamma",
    "scaled",
    "space_steps",
]
