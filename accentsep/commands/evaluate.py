"""Nested cross-validation of the whole search, beside baselines on the same folds."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Unpack

from cyclopts import Parameter
from pydantic import Field, PositiveInt

from accentsep import options as o
from accentsep.api import tracked
from accentsep.choices import Split
from accentsep.errors import InputError
from accentsep.result import TrackedResult, detail
from accentsep.runtime.files import Output

if TYPE_CHECKING:
    import pandas as pd

    from accentsep.search.evaluation import Evaluation

INNER_TRIALS = 24
_NOT_OF_THE_SEARCH = (
    "data",
    "options",
    "models",
    "neighbours",
    "split",
    "test_data",
    "cv",
    "rivals",
)


@dataclass(kw_only=True, repr=False, eq=False)
class EvaluateResult(TrackedResult):
    scores: dict[str, dict[str, dict[str, Any]]]
    """By split and model: each score, its interval, and the recall of each class."""
    comparisons: dict[str, dict[str, dict[str, Any]]]
    """By split and baseline: accentsep's difference in accuracy, its interval and a verdict."""
    never_trained: dict[str, list[str]]
    """By split: the classes that some fold tests without a training row."""
    confusions: dict[str, list[dict[str, Any]]]
    """By split: the most confused pairs of classes."""
    by_group: dict[str, dict[str, dict[str, Any]]]
    """As `scores`, for one decision a speaker, if speakers are held out and each has one class."""
    feature_sets: dict[str, dict[str, dict[str, dict[str, Any]]]]
    """By feature set: `scores` for accentsep on that set alone."""
    predictions: "pd.DataFrame" = detail()
    """Every held-out prediction, with the caller's own index and labels."""
    evaluation: "Evaluation" = detail()
    output: Path | None = detail()


@tracked
def run_evaluate(
    *,
    data: o.Source = "demo",
    n_trials: PositiveInt | None = None,
    objective: str = "brier",
    models: o.Several[str] = (),
    split: Split | None = None,
    folds: o.Folds = 5,
    repeats: PositiveInt = 1,
    holdout: Annotated[float, Field(gt=0, lt=1)] | None = None,
    test_data: o.Source | None = None,
    folds_by: str | None = None,
    cv: Annotated[Any, Parameter(parse=False)] = None,
    rivals: Annotated[Any, Parameter(parse=False)] = None,
    output: o.FilePath | None = None,
    neighbours: PositiveInt | None = None,
    tuning_rows: Annotated[int, Field(ge=50)] = 2000,
    space: o.Spaces = (),
    scale: o.Scales = (),
    kernel: o.Kernels = (),
    basis: o.Bases = (),
    kernel_rows: o.KernelRows = None,
    gamma: o.Gamma = None,
    gamma_range: o.GammaRange = None,
    n_components: o.Components = None,
    components_range: o.ComponentsRange = None,
    projection: o.Projections = None,
    covariance: o.Covariances = (),
    method: o.Methods = (),
    ridge: o.Ridge = None,
    shrinkage: o.Shrinkage = None,
    penalty: o.Penalty = None,
    blend: o.Blend = None,
    no_calibration: o.NoCalibration = None,
    sampler: o.Sampling = None,
    grid_points: o.GridPoints = None,
    prune: o.Prune = None,
    seed: o.Seed = 0,
    workers: o.Workers = None,
    scheduler: o.Scheduler = None,
    **options: Unpack[o.TrackedOptions],
) -> EvaluateResult:
    """Estimate accuracy on new data by nested cross-validation, against tuned baselines.

    Args:
        n_trials: Trials of the search inside each outer fold (default: 24, and 6 more for each
            further feature set).
        objective: What the inner search minimises: brier, error, balanced_error or log_loss.
        models: Which to score of accentsep, svm, logistic, forest, knn, qda, lda and majority
            (default: all).
        split: Hold out whole groups, or rows (default: both when groups are known).
        folds: Outer and inner folds.
        repeats: Times the outer split is drawn anew.
        holdout: Test on this share of the table in each repeat, instead of on outer folds.
        test_data: Train on all of the table, and test on this second one.
        folds_by: Hold out each value of this column in turn, or only its value "test".
        cv: A scikit-learn splitter, or pairs of training and test positions.
        rivals: scikit-learn classifiers to score too: one, a list, or a dictionary by name.
        output: Write every held-out prediction to this CSV file.
        neighbours: Use plain k-NN with this k on the features as read, instead of a tuned one.
        tuning_rows: Tune on a sample of this many training rows at most; final fits use them all.
    """
    arguments = dict(locals())
    from accentsep.data import load, load_rows
    from accentsep.runtime.serialise import csv_bytes
    from accentsep.search.evaluation import Evaluation
    from accentsep.search.nested import Tuning, model_titles, predict_outer_folds
    from accentsep.validation import custom
    from accentsep.validation.splits import outer_folds

    file = (
        Output(output, "a table of held-out predictions", _is_predictions, test_data)
        if output
        else None
    )
    table, own_folds = load(data, **options), None
    own_splits = [name for name in ("test_data", "folds_by", "cv") if arguments[name] is not None]
    if own_splits:
        others = dict.fromkeys(own_splits[1:], True) | {
            "split": split,
            "holdout": holdout,
            "repeats": repeats > 1,
        }
        o.reject_unused(f"with `{own_splits[0]}`", "drop that one", **others)
    if test_data is not None:
        options["sheet"] = None
        test = load_rows(test_data, table, workers=workers, scheduler=scheduler, **options)
        table, own_folds = custom.with_test_rows(table, test)
    elif folds_by is not None:
        table, own_folds = custom.by_column(table, folds_by)
    elif cv is not None:
        own_folds = custom.by_splitter(table, cv)
    if own_folds:
        splits = {custom.CUSTOM: [own_folds]}
        unseen = [custom.CUSTOM] if custom.holds_groups_out(table, own_folds) else []
    else:
        splits = {
            name: [outer_folds(table, name, folds, holdout, seed + each) for each in range(repeats)]
            for name in ([split] if split else table.splits)
        }
        unseen = [name for name in splits if name == "groups"]

    search = {key: value for key, value in arguments.items() if key not in _NOT_OF_THE_SEARCH}
    budget = n_trials or inner_trials(len(table.feature_sets))
    tuning = Tuning(search, budget, folds, tuning_rows, neighbours, _named(rivals))
    titles = model_titles(o.listed(models), tuning)
    outer = predict_outer_folds(table, splits, list(titles), tuning, workers, scheduler)
    evaluation = Evaluation(table, tuning, titles, outer, unseen)
    result = EvaluateResult(
        scores=evaluation.scores(),
        comparisons=evaluation.comparisons(),
        never_trained=evaluation.never_trained(),
        confusions=evaluation.confusions(),
        by_group=evaluation.by_group(),
        feature_sets=evaluation.feature_sets(),
        predictions=evaluation.predictions(),
        evaluation=evaluation,
        output=file.path if file else None,
    )
    if file:
        file.write(csv_bytes(result.predictions))
    return result


def _named(rivals: Any) -> dict[str, Any]:
    if not isinstance(rivals, dict):
        several = rivals if isinstance(rivals, list | tuple) else [] if rivals is None else [rivals]
        names = [type(each).__name__ for each in several]
        rivals = {
            f"{name} {i + 1}" if names.count(name) > 1 else name: several[i]
            for i, name in enumerate(names)
        }
    if not all(hasattr(each, "fit") and hasattr(each, "get_params") for each in rivals.values()):
        raise InputError("`rivals` takes scikit-learn classifiers: one, a list, or a dictionary")
    return rivals


def _is_predictions(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(60).startswith(b"line,split,repeat,fold,model,true label,label,")


def inner_trials(feature_sets: int, for_one_set: int = INNER_TRIALS) -> int:
    """The default trials of the search inside each outer fold."""
    return for_one_set + 6 * max(0, feature_sets - 1)
