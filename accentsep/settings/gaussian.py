"""Options of the Gaussian classifier, and settings of the commands that fit it."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from accentsep.settings.base import Options, RunOptions, Words, WorkerOptions
from accentsep.settings.data import DataOptions
from accentsep.settings.spaces import SpaceOptions

Covariance = Literal["basic", "common", "diagonal"]
Method = Literal["generative", "direct", "grow", "staged", "best-of", "coordinate", "convex"]
Criterion = Literal["train", "cv"]
RandomStart = Literal["means", "covariances"]
Shrinkage = Annotated[float, Field(ge=0, le=1)]


class ClassifierOptions(Options):
    covariance: Covariance = "basic"
    """A full covariance per class, one for all classes, or a diagonal one per class."""
    method: Method = "direct"
    """How the means and covariances are trained."""
    shrinkage: Shrinkage | None = None
    """How far each covariance moves toward the pooled one, or a common one toward its diagonal;
    0 turns it off (default: 0.3 in penalised training, else only where rows are too few)."""
    penalty: NonNegativeFloat = 10.0
    """Weight on the distance from the generative fit, in rows a class; 0 turns it off."""


class ModelOptions(ClassifierOptions, SpaceOptions):
    """Everything that defines one pipeline."""


class TrainingOptions(ClassifierOptions):
    max_iter: PositiveInt = 1000
    """Most iterations of each minimisation."""
    tol: PositiveFloat | None = None
    """Relative gain at which training stops (default: 1e-4, or 1e-9 with no penalty)."""


class FitOptions(TrainingOptions):
    restarts: NonNegativeInt = 0
    """Also train from this many random starts, and keep the lowest minimum."""
    random_start: RandomStart = "means"
    """What a restart draws at random: the means alone, or the covariances too."""


class GaussianSettings(RunOptions, FitOptions, ModelOptions, DataOptions):
    """Fit one Gaussian classifier."""

    test_data: Any = None
    """A second table to score, with the same columns."""
    folds: Annotated[int, Field(ge=0)] = 5
    """Folds of the held-out error that stands in for --test-data; 0 skips it."""

    @model_validator(mode="after")
    def _nothing_is_ignored(self) -> Self:
        if self.method == "generative":
            _refuse_training(self)
        if not self.restarts and _changed(self, "random_start"):
            raise ValueError("--random-start has no effect without --restarts; add it")
        if self.folds == 1:
            raise ValueError("--folds 1 holds nothing out; give 2 or more, or 0 to skip")
        if self.test_data is not None and self.folds and _changed(self, "folds"):
            raise ValueError("--test-data takes the place of --folds; give only one of them")
        return self


class RankingOptions(WorkerOptions):
    criterion: Criterion = "cv"
    """Rank by the training loss or by the cross-validated loss."""
    max_features: PositiveInt | None = None
    """Stop after this many features (default: rank them all)."""
    folds: Annotated[int, Field(ge=2)] = 5
    """Folds of the cross-validated loss and of the held-out error."""


class SelectSettings(RunOptions, RankingOptions, TrainingOptions, DataOptions):
    """Rank the features by forward selection."""

    method: Method = "generative"
    """How each candidate's means and covariances are trained."""
    variants: Annotated[tuple[Covariance, ...], Words] = ()
    """Rank with each of these covariances in place of one, and show the rankings in one table."""
    compare: Annotated[tuple[Method, ...], Words] = ()
    """Train these methods along each ranking too, and show them side by side."""
    verify: NonNegativeInt | None = None
    """Check the ranking against every subset of up to this many features; 0 skips it
    (default: the sizes where that is cheap)."""

    @model_validator(mode="after")
    def _nothing_is_ignored(self) -> Self:
        if {self.method, *self.compare} == {"generative"}:
            _refuse_training(self)
        if self.variants and _changed(self, "covariance"):
            raise ValueError("--variants takes the place of --covariance; give only one of them")
        return self


def _changed(settings: Options, name: str) -> bool:
    return getattr(settings, name, None) != type(settings).model_fields[name].default


def _refuse_training(settings: Options) -> None:
    for name in ("penalty", "max_iter", "tol", "restarts"):
        if getattr(settings, name, None) and _changed(settings, name):
            raise ValueError(
                f"--{name.replace('_', '-')} has no effect on --method generative, which is not "
                "trained; drop it, or choose --method direct"
            )
