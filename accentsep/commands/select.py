"""Rank the features by forward selection, check the ranking, and compare methods along it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack

from pydantic import NonNegativeInt, PositiveInt

from accentsep.api import tracked
from accentsep.choices import Covariance, Criterion, Method
from accentsep.commands.gaussian import ClassifierOptions, CovarianceOption, training_options
from accentsep.options import (
    Folds,
    Seed,
    Several,
    Source,
    Workers,
    listed,
    reject_training,
    reject_unused,
)
from accentsep.result import TrackedResult, detail

if TYPE_CHECKING:
    from accentsep.estimators.selection.analysis import Curves, RankingAnalysis


@dataclass(kw_only=True, repr=False, eq=False)
class SelectResult(TrackedResult):
    """Lists run by feature count, and losses and errors are summed over the rows."""

    ranking: list[str]
    train_loss: list[float]
    train_errors: list[int]
    cv_loss: list[float] | None
    cv_errors: list[int] | None
    nested_errors: list[int] | None
    """Held out, with the features ranked anew inside each fold."""
    best_subsets: list[dict[str, Any]]
    methods: dict[str, dict[str, Any]]
    by_variant: dict[str, dict[str, Any]]
    """The fields above for each covariance variant. They themselves are the first variant's."""
    analyses: "dict[str, RankingAnalysis]" = detail()


@tracked
def run_select(
    *,
    data: Source = "demo",
    covariance: CovarianceOption = "basic",
    method: Method = "generative",
    criterion: Criterion = "cv",
    max_features: PositiveInt | None = None,
    folds: Folds = 5,
    variants: Several[Covariance] = (),
    compare: Several[Method] = (),
    verify: NonNegativeInt | None = None,
    workers: Workers = None,
    seed: Seed = 0,
    **options: Unpack[ClassifierOptions],
) -> SelectResult:
    """Rank the features by forward selection.

    Args:
        method: How each candidate's means and covariances are trained.
        criterion: Rank by the training loss or by the cross-validated loss.
        max_features: Stop after this many features (default: rank them all).
        folds: Folds of the cross-validated loss and of the held-out error.
        variants: Rank with each of these covariances, and show the rankings in one table.
        compare: Train these methods along each ranking too, and show them side by side.
        verify: Check the ranking against every subset of up to this many features; 0 skips it
            (default: the sizes where that is cheap).
    """
    from accentsep.data import load
    from accentsep.estimators.gaussian import GaussianClassifier
    from accentsep.estimators.selection.analysis import RankingAnalysis

    training = training_options(options)
    compared: tuple[Method, ...] = listed(compare)
    covariances: tuple[Covariance, ...] = listed(variants)
    reject_training([method, *compared], **training)
    if variants:
        reject_unused("with `variants`", "list it there", covariance=covariance != "basic")
    table, analyses = load(data, **options), {}
    for variant in dict.fromkeys(covariances or [covariance]):
        classifier = GaussianClassifier(variant, method, options.get("shrinkage"), **training)
        analyses[str(variant)] = RankingAnalysis(
            table, classifier, criterion, max_features, folds, workers, seed, compared, verify
        )
    by_variant = {variant: _values(analysis.run()) for variant, analysis in analyses.items()}
    return SelectResult(**next(iter(by_variant.values())), by_variant=by_variant, analyses=analyses)


def _values(analysis: "RankingAnalysis") -> dict[str, Any]:
    return {
        "ranking": analysis.names(analysis.ranking),
        **_lists(analysis.main),
        "nested_errors": analysis.nested and analysis.nested.errors.tolist(),
        "best_subsets": [
            {"features": analysis.names(best.columns), "loss": best.loss, "gap": gap}
            for best, gap in zip(analysis.best, analysis.gaps, strict=True)
        ],
        "methods": {
            method: {**_lists(curves), "seconds": curves.train.seconds}
            for method, curves in analysis.curves.items()
        },
    }


def _lists(curves: "Curves") -> dict[str, Any]:
    train, held_out = curves
    return {
        "train_loss": train.losses.tolist(),
        "train_errors": train.errors.tolist(),
        "cv_loss": held_out and held_out.losses.tolist(),
        "cv_errors": held_out and held_out.errors.tolist(),
    }
