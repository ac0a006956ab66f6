"""What a feature ranking shows, in sentences."""

import numpy as np

from accentsep.estimators.selection.survey import Survey
from accentsep.report.wording import held_out, majority_error, unseen_classes
from accentsep.runtime.console import count
from accentsep.validation.scores import LOG_FLOOR

MOST_NAMED = 12
CLEAR = 3.0
"""A gain in the summed loss that makes the true classes twenty times likelier."""
LEVEL = 0.05
"""A difference in the summed loss that is too small to mean anything."""


def findings(surveys: dict[str, Survey]) -> list[str]:
    first = next(iter(surveys.values()))
    sentences = [_order(survey) for survey in surveys.values()]
    for survey in surveys.values():
        about = [*_held_out(survey), *_training(survey), *_checked(survey), *_methods(survey)]
        prefix = f"{survey.classifier.covariance}: " if len(surveys) > 1 else ""
        sentences += [prefix + sentence for sentence in about]
    return sentences + unseen_classes(first.data, first.folds)


def _order(survey: Survey) -> str:
    settings, names = survey.settings, survey.names(survey.ranking)
    loss = "training loss" if settings.criterion == "train" else "cross-validated loss"
    more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return (
        f"By the {loss} of the {survey.classifier.covariance} {settings.method} classifier, the "
        f"features rank: {', '.join(names[:MOST_NAMED])}{more}."
    )


def _held_out(survey: Survey) -> list[str]:
    data, curve = survey.data, survey.main.held_out
    if curve is None:
        return [f"No held-out error could be estimated: in the folds, {survey.not_held_out}."]
    curve = survey.nested or curve
    best = int(curve.losses.argmin())
    errors = curve.errors / len(data.y)
    last = f" ({errors[-1]:.1%} with {len(errors)})" if best + 1 < len(errors) else ""
    bias = "The ranking saw the held-out rows, so that error is optimistic."
    if survey.nested:
        bias = "The features were ranked anew inside each fold."
    sentences = [
        f"With {held_out(data, survey.folds)}, the loss is lowest with "
        f"{count(best + 1, 'feature')}, where the error is {errors[best]:.1%}{last}; always naming "
        f"the largest class is wrong on {majority_error(data):.1%}. {bias}"
    ]
    if curve.losses[best] > _featureless_loss(survey) - CLEAR:
        sentences.append(
            "No number of features has a clearly lower held-out loss than the class frequencies "
            "alone, so the order may not carry over to new data."
        )
    return sentences


def _featureless_loss(survey: Survey) -> float:
    y, loss = survey.data.y, 0.0
    for train, test in survey.folds:
        priors = np.bincount(y[train], minlength=len(survey.data.classes)) / len(train)
        loss -= np.log(np.maximum(priors[y[test]], np.exp(LOG_FLOOR))).sum()
    return loss


def _training(survey: Survey) -> list[str]:
    losses, sentences = survey.main.train.losses, []
    lowest = int((losses <= losses.min() + LEVEL).argmax())
    if lowest + 2 < len(losses) and losses[lowest:].max() <= losses[lowest] + LEVEL:
        by_training = survey.settings.criterion == "train"
        sentences.append(
            f"The training loss stays at {losses[lowest]:,.1f} from {count(lowest + 1, 'feature')} "
            f"on{', so the later order is arbitrary' * by_training}."
        )
    elif losses[-1] > 1.01 * losses[lowest] + LEVEL:
        sentences.append(
            f"Even the training loss is lowest with {count(lowest + 1, 'feature')} "
            f"({losses[lowest]:,.2f}), and rises to {losses[-1]:,.2f} with {len(losses)}."
        )
    if stopped := survey.criterion.unconverged:
        sentences.append(
            f"{count(stopped, 'fit')} along the ranking stopped at --max-iter before converging."
        )
    return sentences


def _checked(survey: Survey) -> list[str]:
    if not survey.best:
        skipped = survey.settings.verify is None and survey.size > 1
        return ["Checking the ranking against all subsets would take long; see --verify."] * skipped
    gaps, depth = survey.gaps, len(survey.best)
    opening = f"Against every subset of up to {depth} features, the ranking's own is the best"
    if not gaps.any():
        return [f"{opening} at each size."]
    worst = int(gaps.argmax())
    return [
        f"{opening} at {int((gaps == 0).sum())} of the {depth} sizes. Its widest gap is with "
        f"{worst + 1} features: a loss of {survey.criterion.losses[worst]:,.2f} against "
        f"{survey.best[worst].loss:,.2f} for {', '.join(survey.names(survey.best[worst].columns))}."
    ]


def _methods(survey: Survey) -> list[str]:
    if len(survey.curves) < 2:
        return []
    trains = {method: curves.train for method, curves in survey.curves.items()}
    order = sorted(trains, key=lambda method: trains[method].losses.mean())
    listed = [f"{m} {trains[m].losses.mean():,.1f} ({trains[m].seconds:.2g} s)" for m in order]
    return [f"The training loss, averaged over the feature counts, is: {', '.join(listed)}."]
