"""What a feature ranking shows, in sentences."""

import numpy as np

from accentsep.errors import as_flags
from accentsep.estimators.selection.analysis import RankingAnalysis
from accentsep.report.wording import held_out, majority_error, unseen_classes
from accentsep.runtime.console import count, listing
from accentsep.validation.scores import LOG_FLOOR

MOST_NAMED = 12
CLEAR_GAIN = 3.0
"""A gain in the summed loss that makes the true classes twenty times likelier."""
NEGLIGIBLE = 0.05
"""A difference in the summed loss that is too small to mean anything."""


def findings(analyses: dict[str, RankingAnalysis]) -> list[str]:
    first = next(iter(analyses.values()))
    sentences = [_order(analysis) for analysis in analyses.values()]
    for analysis in analyses.values():
        about = [
            *_held_out(analysis),
            *_training(analysis),
            *_checked(analysis),
            *_methods(analysis),
        ]
        prefix = f"{analysis.classifier.covariance}: " if len(analyses) > 1 else ""
        sentences += [prefix + sentence for sentence in about]
    return sentences + unseen_classes(first.data, first.folds)


def _order(analysis: RankingAnalysis) -> str:
    classifier, names = analysis.classifier, analysis.names(analysis.ranking)
    loss = "cross-validated loss" if analysis.by_cv else "training loss"
    return (
        f"Added one at a time, each to lower the {loss} of a Gaussian classifier "
        f"({classifier.covariance} covariance, {classifier.method}) the most, the features rank: "
        f"{listing(names, MOST_NAMED)}."
    )


def _held_out(analysis: RankingAnalysis) -> list[str]:
    data, curve = analysis.data, analysis.main.held_out
    if curve is None:
        cause = as_flags(analysis.fold_failure)
        return [f"No held-out error could be estimated: in the folds, {cause}."]
    curve = analysis.nested or curve
    best = int(curve.losses.argmin())
    errors = curve.errors / len(data.y)
    last = f" ({errors[-1]:.1%} with {len(errors)})" if best + 1 < len(errors) else ""
    bias = "The ranking saw the held-out rows, so that error is optimistic."
    if analysis.nested:
        bias = "The features were ranked anew inside each fold."
    sentences = [
        f"With {held_out(data, analysis.folds)}, the loss is lowest with "
        f"{count(best + 1, 'feature')}, where the error is {errors[best]:.1%}{last}; always naming "
        f"the largest class is wrong on {majority_error(data):.1%}. {bias}"
    ]
    if curve.losses[best] > _prior_loss(analysis) - CLEAR_GAIN:
        sentences.append(
            "No number of features has a clearly lower held-out loss than the class frequencies "
            "alone, so the order may not carry over to new data."
        )
    return sentences


def _prior_loss(analysis: RankingAnalysis) -> float:
    y, loss = analysis.data.y, 0.0
    for train, test in analysis.folds:
        priors = np.bincount(y[train], minlength=len(analysis.data.classes)) / len(train)
        loss -= np.log(np.maximum(priors[y[test]], np.exp(LOG_FLOOR))).sum()
    return loss


def _training(analysis: RankingAnalysis) -> list[str]:
    losses, sentences = analysis.main.train.losses, []
    lowest = int((losses <= losses.min() + NEGLIGIBLE).argmax())
    if lowest + 2 < len(losses) and losses[lowest:].max() <= losses[lowest] + NEGLIGIBLE:
        ties = ", and features that tie are ranked by how far apart they put the classes"
        sentences.append(
            f"The training loss stays at {losses[lowest]:,.1f} from {count(lowest + 1, 'feature')} "
            f"on{ties if not analysis.by_cv or losses[lowest] < NEGLIGIBLE else ''}."
        )
    elif losses[-1] > 1.01 * losses[lowest] + NEGLIGIBLE:
        sentences.append(
            f"Even the training loss is lowest with {count(lowest + 1, 'feature')} "
            f"({losses[lowest]:,.2f}), and rises to {losses[-1]:,.2f} with {len(losses)}."
        )
    if stopped := analysis.criterion.unconverged:
        sentences.append(
            f"{count(stopped, 'fit')} along the ranking stopped at --max-iter before converging."
        )
    return sentences


def _checked(analysis: RankingAnalysis) -> list[str]:
    if not analysis.best:
        skipped = analysis.verify is None and analysis.size > 1
        return [
            "Checking the ranking against all subsets would take long; --verify does."
        ] * skipped
    gaps, depth = analysis.gaps, len(analysis.best)
    opening = f"Trying every set of up to {depth} features finds"
    if not gaps.any():
        return [f"{opening} none better than the ranking's own."]
    worst = int(gaps.argmax())
    best = analysis.best[worst]
    return [
        f"{opening} a better one than the ranking's at {int((gaps > 0).sum())} of those sizes. The "
        f"gain is largest for {', '.join(analysis.names(best.columns))}, whose loss is "
        f"{best.loss:,.2f} against {analysis.criterion.losses[worst]:,.2f}."
    ]


def _methods(analysis: RankingAnalysis) -> list[str]:
    if len(analysis.curves) < 2:
        return []
    trains = {method: curves.train for method, curves in analysis.curves.items()}
    order = sorted(trains, key=lambda method: trains[method].losses.mean())
    listed = [f"{m} {trains[m].losses.mean():,.1f} ({trains[m].seconds:.2g} s)" for m in order]
    return [f"The training loss, averaged over the feature counts, is: {', '.join(listed)}."]
