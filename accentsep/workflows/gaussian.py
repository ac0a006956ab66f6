"""Fit one Gaussian classifier, and score it on rows that it did not see."""

from pathlib import Path

import numpy as np
import pandas as pd

from accentsep.data import Dataset, Rows, load_rows
from accentsep.errors import InputError
from accentsep.estimators.gaussian import GaussianClassifier
from accentsep.estimators.selection.forward import SEPARATED
from accentsep.models.families.gaussian import GAUSSIAN
from accentsep.models.model import WEIGHTS, Model
from accentsep.report.fits import confusion_plot
from accentsep.report.summary import Table
from accentsep.report.training import loss_plot, minima_plot
from accentsep.report.wording import approximation, held_out, majority_error, unseen_classes
from accentsep.runtime.console import count
from accentsep.settings.gaussian import FitOptions, GaussianSettings
from accentsep.validation.scores import confusion, out_of_fold, score
from accentsep.validation.splits import make_folds
from accentsep.workflows.result import Result
from accentsep.workflows.tracked import tracked

MOST_LOGGED_STEPS = 2000


def run(settings: GaussianSettings) -> Result:
    return tracked(settings, compute)


def compute(settings: GaussianSettings, data: Dataset) -> Result:
    test = None if settings.test_data is None else _test_rows(settings, data)
    model = _fit(settings, data, data)
    classifier = model.steps[-1]
    log_proba = model.log_proba(data.X, data.classes)
    loss = abs(float(log_proba[np.arange(len(data.y)), data.y].sum()))
    errors = int((log_proba.argmax(axis=1) != data.y).sum())

    result = Result(f"Gaussian classifier: {settings.covariance}, {settings.method}")
    result.values = {"train_loss": loss, "train_errors": errors, "test_errors": None}
    result.metrics = {"train_loss": loss, "train_errors": errors}
    result.metrics["train_error"] = errors / len(data.y)
    result.files[WEIGHTS] = model.to_bytes()
    if test is not None:
        _score_test_rows(result, model, test, data)
    elif settings.folds:
        _cross_validate(result, settings, data)
    result.findings.append(
        f"On its {count(len(data.y), 'training row')}, the {settings.covariance} {settings.method} "
        f"model makes {count(errors, 'error')} ({errors / len(data.y):.1%}) with a loss of "
        f"{loss:,.3f}. That measures the fit, not the accuracy to expect."
    )
    if "confusion" not in result.plots:
        _add_confusion(result, data, data.y, log_proba, "Training rows")
    _add_training(result, settings, classifier, data.notice)
    _add_regularisation(result, settings, classifier)
    result.findings += approximation(settings.space, len(data.y))
    return result


def _fit(settings: GaussianSettings, train: Dataset, whole: Dataset) -> Model:
    pipeline = GAUSSIAN.build(dict(settings), len(whole.y))
    options = settings.model_dump(include=set(FitOptions.model_fields))
    pipeline[-1].set_params(**options, random_state=settings.seed)
    return Model.fit(pipeline, train)


def _test_rows(settings: GaussianSettings, data: Dataset) -> Rows:
    sources = (settings.data, settings.test_data)
    kinds = {Path(source).suffix if isinstance(source, str | Path) else "" for source in sources}
    sheet = settings.sheet if len(kinds) == 1 else None
    rows = load_rows(
        settings.test_data, data, label=settings.label, missing=settings.missing, sheet=sheet
    )
    if rows.labels is None:
        raise InputError(
            f"--test-data needs a class for every row in the column '{data.label}'; "
            "to label new rows, use accentsep predict"
        )
    if not np.isin(rows.labels, data.classes).any():
        raise InputError("--test-data has none of the training classes; check its label column")
    return rows


def _score_test_rows(result: Result, model: Model, test: Rows, data: Dataset) -> None:
    y = pd.Index(data.classes).get_indexer(test.labels)
    log_proba = model.log_proba(test.X, data.classes)
    errors, known = int((log_proba.argmax(axis=1) != y).sum()), y >= 0
    scores = {"test_errors": errors, "test_rows": len(y), "test_error": errors / len(y)}
    result.values |= scores
    result.metrics |= scores
    result.findings.append(
        f"On the {count(len(y), 'test row')}, the model makes {count(errors, 'error')} "
        f"({errors / len(y):.1%}); always naming the largest training class is wrong on "
        f"{np.mean(y != np.bincount(data.y).argmax()):.1%}."
    )
    if not known.all():
        result.findings.append(
            f"The errors include {count(int((~known).sum()), 'test row')} of classes that the "
            "training table lacks."
        )
    copies = pd.DataFrame(np.vstack([data.X, test.X]) + 0.0)
    alike = copies.groupby(list(copies), sort=False).ngroup().to_numpy()
    if repeated := int(np.isin(alike[len(data.y) :], alike[: len(data.y)]).sum()):
        result.findings.append(
            f"Training also saw {repeated:,} of the test rows, which flatters that score."
        )
    if test.notice and test.notice != data.notice:
        result.findings.append(test.notice)
    _add_confusion(result, data, y[known], log_proba[known], "Test rows")


def _cross_validate(result: Result, settings: GaussianSettings, data: Dataset) -> None:
    def fit_and_predict(train: Dataset, X: np.ndarray) -> np.ndarray:
        return _fit(settings, train, data).log_proba(X, data.classes)

    try:
        folds = make_folds(data.X, data.y, data.groups, settings.folds, settings.seed)
        log_proba = out_of_fold(fit_and_predict, data, folds)
    except InputError as error:
        result.findings.append(f"No held-out error could be estimated: in the folds, {error}.")
        return
    scores = {f"cv_{name}": value for name, value in score(data.y, log_proba)._asdict().items()}
    result.values |= scores
    result.metrics |= scores
    result.findings.append(
        f"With {held_out(data, folds)}, the error is {scores['cv_error']:.1%}; always naming the "
        f"largest class is wrong on {majority_error(data):.1%}."
    )
    result.findings += unseen_classes(data, folds)
    _add_confusion(result, data, data.y, log_proba, "Held-out rows")


def _add_confusion(
    result: Result, data: Dataset, y: np.ndarray, log_proba: np.ndarray, title: str
) -> None:
    counts = confusion(y, log_proba.argmax(axis=1), len(data.classes))
    result.plots["confusion"] = confusion_plot(counts, data.classes, title)


def _add_training(
    result: Result, settings: GaussianSettings, classifier: GaussianClassifier, notice: str
) -> None:
    losses = classifier.loss_curve_ or [result.values["train_loss"]]
    steps = np.linspace(0, len(losses) - 1, min(len(losses), MOST_LOGGED_STEPS)).round().astype(int)
    result.curves["loss"] = {step: losses[step] for step in steps.tolist()}
    progress = {"converged": classifier.converged_, "iterations": len(losses) - 1}
    result.values |= progress
    result.metrics |= progress
    if settings.method == "generative":
        return
    result.plots["loss"] = loss_plot(losses, f"{settings.covariance}, {settings.method}")
    iterations = count(len(losses) - 1, "iteration")
    if not classifier.converged_:
        ending = f"Training had not converged after {iterations}; raise --max-iter or --penalty."
    elif not settings.penalty and losses[-1] < SEPARATED:
        ending = (
            "The model separates the training rows, so the loss has no minimum; training stopped "
            f"after {iterations}, and the probabilities are overconfident without a --penalty."
        )
    else:
        ending = f"Training converged in {iterations}, from a loss of {losses[0]:,.3f}."
    result.findings.append(ending)
    if settings.restarts:
        _add_restarts(result, settings, classifier.minima_, notice)


def _add_restarts(
    result: Result, settings: GaussianSettings, minima: list[float], notice: str
) -> None:
    own, *others = minima
    drawn = "means" if settings.random_start == "means" else "means and covariances"
    result.values["minima"] = minima
    result.metrics["minima_spread"] = max(minima) - min(minima)
    result.curves["minimum_by_start"] = dict(enumerate(minima))
    result.plots["restarts"] = minima_plot(minima)
    frame = pd.DataFrame({"Restart": range(len(minima)), "Loss plus penalty": minima})
    result.tables["restarts"] = Table(frame, "Restart 0 is the method's own start.")
    result.findings.append(
        f"From {count(len(others), 'start')} with random {drawn}, the loss plus the penalty ended "
        f"between {min(others):,.3f} and {max(others):,.3f}, against {own:,.3f} from the method's "
        "own start. The best was kept."
    )


def _add_regularisation(
    result: Result, settings: GaussianSettings, classifier: GaussianClassifier
) -> None:
    amounts = classifier.shrinkage_
    result.values["shrinkage"] = amounts.tolist()
    used = []
    if amounts.any():
        span = " to ".join(
            dict.fromkeys(f"{amount:.2g}" for amount in (amounts.min(), amounts.max()))
        )
        used.append(f"a shrinkage of {span}")
    if settings.penalty and settings.method != "generative":
        used.append(f"a penalty of {settings.penalty:g}")
    if used:
        plain = "--shrinkage 0" if settings.method == "generative" else "--shrinkage 0 --penalty 0"
        result.findings.append(f"The fit used {' and '.join(used)}; {plain} gives the plain one.")
