"""The result of `gaussian` in words, tables and figures."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from accentsep.data import Rows
from accentsep.errors import as_flags
from accentsep.estimators.gaussian import GaussianClassifier
from accentsep.estimators.selection.forward import ZERO_LOSS
from accentsep.models.model import WEIGHTS
from accentsep.report import wording
from accentsep.report.confusions import commonest_mistake
from accentsep.report.fits import confusion_plot
from accentsep.report.summary import Summary, Table
from accentsep.report.training import loss_plot, minima_plot
from accentsep.runtime.console import count, listing
from accentsep.validation.scores import confusion

if TYPE_CHECKING:
    from accentsep.commands.gaussian import GaussianResult

MOST_LOGGED_STEPS = 2000


def summarise(result: "GaussianResult") -> Summary:
    data, classifier = result.data, result.model.steps[-1]
    error = result.train_errors / len(data.y)
    y, scored, findings = data.y, "Training rows", []
    if result.test is not None:
        y, scored = pd.Index(data.classes).get_indexer(result.test.labels), "Test rows"
        findings = _test_findings(result, result.test, y)
    elif result.folds:
        scored = "Held-out rows"
        findings = [
            f"With {wording.held_out(data, result.folds)}, the error is {result.cv_error:.1%}; "
            f"always naming the largest class is wrong on {wording.majority_error(data):.1%}.",
            *wording.unseen_classes(data, result.folds),
        ]
    elif cause := as_flags(result.fold_failure):
        findings = [f"No held-out error could be estimated: in the folds, {cause}."]
    findings.append(
        f"On its {count(len(data.y), 'training row')}, the {classifier.covariance} "
        f"{classifier.method} model makes {count(result.train_errors, 'error')} ({error:.1%}) with "
        f"a loss of {result.train_loss:,.3f}. That measures the fit, not the accuracy to expect."
    )
    if result.n_components:
        components = wording.columns_phrase(result.space, result.n_components, result.gamma)
        fewer = result.n_components < (result.model.steps[-2].n_components or 0)
        findings.append(f"It uses {components}{', which is all that these rows have' * fewer}.")

    counts = confusion(y[y >= 0], result.predicted[y >= 0], len(data.classes))
    losses = classifier.loss_curve_ or [result.train_loss]
    steps = np.linspace(0, len(losses) - 1, min(len(losses), MOST_LOGGED_STEPS)).round().astype(int)
    space = {"space": result.space, "gamma": result.gamma, "n_components": result.n_components}
    numbers = {key: value for key, value in result.values.items() if isinstance(value, int | float)}
    summary = Summary(
        f"Gaussian classifier: {classifier.covariance}, {classifier.method}",
        findings,
        params=space | {"penalty": classifier.penalty, "max_iter": classifier.max_iter},
        metrics={key: numbers[key] for key in numbers.keys() - space} | {"train_error": error},
        curves={"loss": {step: losses[step] for step in steps.tolist()}},
        plots={"confusion": confusion_plot(counts, data.classes, scored)},
        files={WEIGHTS: result.model.to_bytes()},
    )
    summary.plots["confusion"].caption += f" {commonest_mistake(counts, data.classes)}"
    if classifier.method != "generative":
        summary.plots["loss"] = loss_plot(losses, f"{classifier.covariance}, {classifier.method}")
        summary.findings.append(_convergence(classifier))
    if result.minima:
        _add_restarts(summary, result.minima, classifier.random_start)
    summary.findings += _regularisation(classifier)
    summary.findings += wording.approximation(result.space, len(data.y))
    return summary


def _test_findings(result: "GaussianResult", test: Rows, y: np.ndarray) -> list[str]:
    """`y` has the test rows' class codes, and -1 for a class that training lacks."""
    data = result.data
    findings = [
        f"On the {count(len(y), 'test row')}, the model makes "
        f"{count(result['test_errors'], 'error')} ({result.test_error:.1%}); always naming the "
        f"largest training class is wrong on {np.mean(y != np.bincount(data.y).argmax()):.1%}."
    ]
    if unknown := int((y < 0).sum()):
        findings.append(
            f"The errors include {count(unknown, 'test row')} of classes that the training table "
            f"lacks: {listing(np.unique(np.asarray(test.labels)[y < 0]))}."
        )
    seen = set(map(bytes, data.X + 0.0))  # adding zero turns -0.0 into 0.0
    if repeated := sum(bytes(row) in seen for row in test.X + 0.0):
        findings.append(
            f"Training also saw {repeated:,} of the test rows, which flatters that score."
        )
    if test.notice and test.notice != data.notice:
        findings.append(test.notice)
    return findings


def _convergence(classifier: GaussianClassifier) -> str:
    losses = classifier.loss_curve_
    iterations = count(len(losses) - 1, "iteration")
    if not classifier.converged_:
        return f"Training had not converged after {iterations}; raise --max-iter or --penalty."
    if not classifier.penalty and losses[-1] < ZERO_LOSS:
        return (
            "The model separates the training rows, so the loss has no minimum; training stopped "
            f"after {iterations}, and the probabilities are overconfident without a --penalty."
        )
    return f"Training converged in {iterations}, from a loss of {losses[0]:,.3f}."


def _add_restarts(summary: Summary, minima: list[float], random_start: str) -> None:
    own, *others = minima
    drawn = "means" if random_start == "means" else "means and covariances"
    summary.metrics["minima_spread"] = max(minima) - min(minima)
    summary.curves["minimum_by_start"] = dict(enumerate(minima))
    summary.plots["restarts"] = minima_plot(minima)
    frame = pd.DataFrame({"Restart": range(len(minima)), "Loss plus penalty": minima})
    summary.tables["restarts"] = Table(frame, "Restart 0 is the method's own start.")
    summary.findings.append(
        f"From {count(len(others), 'start')} with random {drawn}, the loss plus the penalty ended "
        f"between {min(others):,.3f} and {max(others):,.3f}, against {own:,.3f} from the method's "
        "own start. The best was kept."
    )


def _regularisation(classifier: GaussianClassifier) -> list[str]:
    amounts, trained, used = classifier.shrinkage_, classifier.method != "generative", []
    if amounts.any():
        ends = dict.fromkeys([f"{amounts.min():.2g}", f"{amounts.max():.2g}"])
        used.append(f"a shrinkage of {' to '.join(ends)}")
    if classifier.penalty and trained:
        used.append(f"a penalty of {classifier.penalty:g}")
    plain = "--shrinkage 0 --penalty 0" if trained else "--shrinkage 0"
    return [f"The fit used {' and '.join(used)}; {plain} gives the plain one."] if used else []
