"""Options of the Gaussian classifier, and settings of the commands that fit it."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat

from accentsep.settings.base import Options, RunOptions, WorkerOptions
from accentsep.settings.data import DataOptions
from accentsep.settings.spaces import SpaceOptions

Covariance = Literal["basic", "common", "diagonal"]
Method = Literal["generative", "direct", "grow", "staged", "best-of", "coordinate", "convex"]
Shrinkage = Annotated[float, Field(ge=0, le=1)]


class ClassifierOptions(Options):
    covariance: Covariance = "basic"
    """A full covariance per class, one for all classes, or a diagonal one per class."""
    method: Method = "direct"
    """How the means and covariances are trained."""
    shrinkage: Shrinkage = 0.1
    """How far each covariance moves toward the pooled one; 0 turns it off."""
    penalty: NonNegativeFloat = 1.0
    """Weight on the distance from the generative fit; 0 turns it off."""


class ModelOptions(ClassifierOptions, SpaceOptions):
    """Everything that defines one pipeline."""


class GaussianSettings(RunOptions, ModelOptions, DataOptions):
    """Fit one Gaussian classifier."""


class SelectSettings(WorkerOptions, RunOptions, ClassifierOptions, DataOptions):
    """Rank the features by forward selection."""
