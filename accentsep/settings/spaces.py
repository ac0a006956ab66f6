"""Options for the feature space."""

from typing import Literal

from pydantic import PositiveFloat, PositiveInt

from accentsep.settings.base import Options

Space = Literal["raw", "pca", "kpca"]
Scale = Literal["none", "standard", "whiten"]
Projection = Literal["standard", "eigenvalue", "unit"]


class SpaceOptions(Options):
    space: Space = "raw"
    """The features as read, their principal components, or their RBF kernel components."""
    scale: Scale = "none"
    """How features are scaled before they enter the space."""
    gamma: PositiveFloat | None = None
    """Width of the RBF kernel (default: one over the median squared distance)."""
    n_components: PositiveInt | None = None
    """Components to keep."""
    projection: Projection = "standard"
    """Scale each component by the root of its eigenvalue, by the eigenvalue, or not at all."""
