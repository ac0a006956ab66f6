"""Settings of the commands that search for a model, judge it and use it."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from accentsep.settings.base import Options, RunOptions, Words, WorkerOptions
from accentsep.settings.data import DataOptions, SourceOptions
from accentsep.settings.gaussian import Covariance, Method, Shrinkage
from accentsep.settings.spaces import Projection, Scale, Space

Split = Literal["groups", "rows"]
Score = Literal["error", "balanced_error", "log_loss"]
Peer = Literal["svm", "knn", "lda", "qda", "majority"]
Folds = Annotated[int, Field(ge=2)]
Name = Annotated[str, Field(min_length=1, max_length=80)]

DEFAULT_TRIALS = 60


class SearchOptions(WorkerOptions, RunOptions):
    """An option that is given is fixed; the rest are searched or defaulted."""

    space: Space = "kpca"
    """The feature space."""
    scale: Annotated[tuple[Scale, ...], Words] = ()
    """Scalings to try (default: all; none when gamma is given, and in a grid)."""
    gamma: PositiveFloat | None = None
    """Fix the width of the RBF kernel."""
    gamma_range: Annotated[tuple[PositiveFloat, PositiveFloat], Words] | None = None
    """Lowest and highest gamma (default: around one over the median squared distance)."""
    n_components: PositiveInt | None = None
    """Fix the number of components."""
    components_range: Annotated[tuple[PositiveInt, PositiveInt], Words] | None = None
    """Fewest and most components (default: from the size of the table)."""
    projection: Projection = "standard"
    """How components are scaled."""
    covariance: Annotated[tuple[Covariance, ...], Words] = ()
    """Covariance variants to try (default: all)."""
    method: Annotated[tuple[Method, ...], Words] = ()
    """Training methods to try (default: direct)."""
    shrinkage: Shrinkage | None = None
    """Fix how far each covariance moves toward the pooled one."""
    penalty: NonNegativeFloat | None = None
    """Fix the weight on the distance from the generative fit."""
    sampler: Literal["tpe", "random", "grid"] = "tpe"
    """How trials are chosen."""
    grid_points: Annotated[int, Field(ge=2, le=100)] = 5
    """Values of gamma, and of the component count, in a grid."""
    folds: Folds = 5
    """Folds of the cross-validation."""
    prune: bool = False
    """Stop a trial that is worse than most after two or more folds; it logs no weights or plots."""

    @property
    def effort(self) -> float:
        """Roughly what a trial costs, next to a default one."""
        costs = {"generative": 0.5, "direct": 1.0}
        return max(costs.get(method, 10.0) for method in self.method or ["direct"])

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for fixed, span in (("gamma", "gamma_range"), ("n_components", "components_range")):
            names = [f"--{name.replace('_', '-')}" for name in (fixed, span)]
            value, bounds = getattr(self, fixed), getattr(self, span)
            if value and bounds:
                raise ValueError(f"give {names[0]} or {names[1]}, not both")
            if bounds and bounds[0] > bounds[1]:
                raise ValueError(f"{names[1]} takes the lower bound first")
            if (value or bounds) and self.space in ("raw", "pca" if fixed == "gamma" else "raw"):
                raise ValueError(f"{names[not value]} does not apply to --space {self.space}")
        return self


class StorageOptions(Options):
    storage: str | None = None
    """An Optuna database URL for studies (default: a journal file beside the runs)."""


class SearchSettings(StorageOptions, SearchOptions, DataOptions):
    """Search for the best model in a tracked study that resumes."""

    study: Name | None = None
    """The study's name (default: made from the data and the settings)."""
    n_trials: PositiveInt | None = None
    """Finished trials the study should have in total (default: 60, or a whole grid)."""
    timeout: PositiveFloat | None = None
    """Stop after this many seconds; the same command carries on."""
    objective: Literal[Score, "components", "pareto"] = "error"
    """What to minimise: a held-out score, the fewest separating components, or error and count."""
    split: Split | None = None
    """Hold out whole groups, or rows (default: groups when they are known)."""
    scheduler: str | None = None
    """Run the trials on the Dask cluster at this address."""
    register_as: Name | None = None
    """Register the best model under this name in MLflow's model registry."""

    def work(self, rows: int) -> float:
        """About how many rows the trials fit, in units of a default trial's effort."""
        usual = 3 * self.grid_points**2 if self.sampler == "grid" else DEFAULT_TRIALS
        return (self.n_trials or usual) * rows * self.effort

    @model_validator(mode="after")
    def _objective_fits(self) -> Self:
        if self.objective == "components":
            given = self.model_dump(exclude_defaults=True, exclude={"data"})
            unused = ("space", "n_components", "components_range", "covariance", "method")
            for name in (*unused, "shrinkage", "penalty", "register_as", "prune"):
                if name in given:
                    flag = name.replace("_", "-")
                    raise ValueError(f"--{flag} does not apply to --objective components")
        if self.objective == "pareto" and self.prune:
            raise ValueError("--prune would drop the small models that --objective pareto seeks")
        if self.objective == "pareto" and (self.space == "raw" or self.n_components):
            raise ValueError("--objective pareto needs a range of components to search")
        return self


class EvaluateSettings(SearchOptions, DataOptions):
    """Estimate accuracy on new data by nested cross-validation, against tuned baselines."""

    n_trials: PositiveInt = 30
    """Trials of the search inside each outer fold."""
    objective: Score = "error"
    """What the inner search minimises."""
    split: Split | None = None
    """Hold out whole groups, or rows (default: both when groups are known)."""
    repeats: PositiveInt = 1
    """Times the outer split is drawn anew."""
    holdout: Annotated[float, Field(gt=0, lt=1)] | None = None
    """Test on this share of the table in each repeat, instead of on outer folds."""
    models: Annotated[tuple[Literal["accentsep", Peer], ...], Words] = ()
    """Models to score (default: all)."""
    neighbours: PositiveInt | None = None
    """Use plain k-NN with this k on the features as read, instead of a tuned one."""
    tuning_rows: Annotated[int, Field(ge=50)] = 2000
    """Tune on a sample of this many training rows at most; final fits use them all."""

    def work(self, rows: int) -> float:
        """As a study's, for the searches in all outer folds."""
        return (
            self.repeats * (1 if self.holdout else self.folds) * self.n_trials * rows * self.effort
        )


class AnalyzeSettings(WorkerOptions, RunOptions, DataOptions):
    """Answer every question about a table, in one HTML report."""

    output: Path | None = None
    """Where to write the report (default: under mlruns/reports)."""
    n_trials: PositiveInt | None = None
    """Trials of each search (default: from the size of the table)."""


class PredictSettings(StorageOptions, SourceOptions):
    """Label new rows, or recordings, with a trained model."""

    model: str
    """A study's name, a run id or an MLflow model URI."""
    output: Path | None = None
    """Write the labels and class probabilities to this CSV file."""


class StudiesSettings(StorageOptions):
    """List the studies, with their progress and best trials."""


class UiSettings(Options):
    """Serve MLflow's UI for these runs on this machine."""

    port: Annotated[int, Field(ge=1, le=65535)] | None = None
    """The port on 127.0.0.1 (default: 5000, or any free one)."""
