"""Nested cross-validation of the whole search, beside baselines on the same folds."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Unpack

from pydantic import Field, PositiveInt

from accentsep import options as o
from accentsep.api import tracked
from accentsep.choices import Split
from accentsep.result import TrackedResult, detail

if TYPE_CHECKING:
    from accentsep.data import Dataset
    from accentsep.search.nested import NestedScores


@dataclass(kw_only=True, repr=False, eq=False)
class EvaluateResult(TrackedResult):
    scores: dict[str, dict[str, dict[str, Any]]]
    """By split and model: each score, its interval, and the recall of each class."""
    comparisons: dict[str, dict[str, dict[str, Any]]]
    """By split and baseline: accentsep's difference in accuracy, its interval and a verdict."""
    never_trained: dict[str, list[str]]
    """By split: the classes that some fold tests without a training row."""
    data: "Dataset" = detail()
    nested: "NestedScores" = detail()


@tracked
def run_evaluate(
    *,
    data: o.Source = "demo",
    n_trials: PositiveInt = 30,
    objective: str = "error",
    models: o.Several[str] = (),
    split: Split | None = None,
    folds: o.Folds = 5,
    repeats: PositiveInt = 1,
    holdout: Annotated[float, Field(gt=0, lt=1)] | None = None,
    neighbours: PositiveInt | None = None,
    tuning_rows: Annotated[int, Field(ge=50)] = 2000,
    space: o.Spaces = None,
    scale: o.Scales = (),
    gamma: o.Gamma = None,
    gamma_range: o.GammaRange = None,
    n_components: o.Components = None,
    components_range: o.ComponentsRange = None,
    projection: o.Projections = None,
    covariance: o.Covariances = (),
    method: o.Methods = (),
    shrinkage: o.Shrinkage = None,
    penalty: o.Penalty = None,
    sampler: o.Sampling = None,
    grid_points: o.GridPoints = None,
    prune: o.Prune = None,
    seed: o.Seed = 0,
    workers: o.Workers = None,
    **options: Unpack[o.TrackedOptions],
) -> EvaluateResult:
    """Estimate accuracy on new data by nested cross-validation, against tuned baselines.

    Args:
        n_trials: Trials of the search inside each outer fold.
        objective: What the inner search minimises: error, balanced_error or log_loss.
        models: Which to score of accentsep, svm, knn, qda, lda and majority (default: all).
        split: Hold out whole groups, or rows (default: both when groups are known).
        folds: Outer and inner folds.
        repeats: Times the outer split is drawn anew.
        holdout: Test on this share of the table in each repeat, instead of on outer folds.
        neighbours: Use plain k-NN with this k on the features as read, instead of a tuned one.
        tuning_rows: Tune on a sample of this many training rows at most; final fits use them all.
    """
    arguments = dict(locals())
    from accentsep.data import load
    from accentsep.search.nested import Tuning, evaluate
    from accentsep.validation.splits import outer_folds

    table = load(data, **options)
    own = ("data", "options", "models", "neighbours", "split")
    search = {key: value for key, value in arguments.items() if key not in own}
    tuning = Tuning(search, n_trials, folds, tuning_rows, neighbours)
    known = ("rows",) if table.groups is None else ("rows", "groups")
    splits = {
        name: [outer_folds(table, name, folds, holdout, seed + repeat) for repeat in range(repeats)]
        for name in ([split] if split else known)
    }
    nested = evaluate(table, splits, o.listed(models), tuning, workers)
    return EvaluateResult(
        scores=nested.scores(),
        comparisons=nested.comparisons(),
        never_trained=nested.never_trained(),
        data=table,
        nested=nested,
    )
