"""Held-out predictions and their scores."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from accentsep.data.dataset import Dataset
from accentsep.validation.splits import Fold

FitAndPredict = Callable[[Dataset, np.ndarray], np.ndarray]
"""Training rows and test features in; log posteriors over all of the table's classes out."""

# One confident mistake, or a class that training never saw, must not make the loss infinite.
LOG_FLOOR = float(np.log(1e-15))


class Scores(NamedTuple):
    error: float
    balanced_error: float
    log_loss: float
    brier: float
    """The squared distance from the probabilities to the truth, summed over the classes."""


def held_out_log_proba(fitted: Any, X: np.ndarray, n_classes: int) -> np.ndarray:
    """(rows, n_classes) from a model fitted on class codes; a class it never saw gets -inf."""
    log_proba = np.full((len(X), n_classes), -np.inf)
    log_proba[:, fitted.classes_] = fitted.predict_log_proba(X)
    return log_proba


def predict_fold(method: FitAndPredict, data: Dataset, fold: Fold) -> np.ndarray:
    """The test rows' log posteriors. Training rows of one class alone can only predict it."""
    data = data.filled_from(fold[0])
    train, test = data.take(fold[0]), data.X[fold[1]]
    if train.y.min() < train.y.max():
        return method(train, test)
    certain = np.where(np.arange(len(data.classes)) == train.y[0], 0.0, -np.inf)
    return np.tile(certain, (len(test), 1))


def out_of_fold(method: FitAndPredict, data: Dataset, folds: Sequence[Fold]) -> np.ndarray:
    log_proba = np.empty((len(data.y), len(data.classes)))
    for fold in folds:
        log_proba[fold[1]] = predict_fold(method, data, fold)
    return log_proba


def row_losses(y: np.ndarray, log_proba: np.ndarray) -> np.ndarray:
    return -np.maximum(log_proba[np.arange(len(y)), y], LOG_FLOOR)


def row_briers(y: np.ndarray, log_proba: np.ndarray) -> np.ndarray:
    probabilities = np.exp(log_proba)
    return np.vecdot(probabilities, probabilities) - 2 * probabilities[np.arange(len(y)), y] + 1


def score(y: np.ndarray, log_proba: np.ndarray) -> Scores:
    wrong = log_proba.argmax(axis=1) != y
    sizes = np.bincount(y)
    by_class = np.bincount(y, wrong)[sizes > 0] / sizes[sizes > 0]
    rows = (wrong, by_class, row_losses(y, log_proba), row_briers(y, log_proba))
    return Scores(*(float(each.mean()) for each in rows))


def score_labels(labels: list[str], log_proba: np.ndarray, classes: Sequence[str]) -> Scores:
    """As `score`, for class names. A label that is not among `classes` counts as an error."""
    codes = {name: code for code, name in enumerate(dict.fromkeys([*classes, *labels]))}
    padded = np.pad(log_proba, [(0, 0), (0, len(codes) - len(classes))], constant_values=-np.inf)
    return score(np.array([codes[label] for label in labels]), padded)


def mean_by_group(log_proba: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The logarithm of each group's mean probabilities, and the groups in order of appearance."""
    means = pd.DataFrame(np.exp(log_proba)).groupby(groups, sort=False).mean()
    with np.errstate(divide="ignore"):
        return np.log(means.to_numpy()), means.index.to_numpy()


def confusion(y: np.ndarray, predicted: np.ndarray, n_classes: int) -> np.ndarray:
    """Counts, with true classes down and predicted classes across."""
    return np.bincount(y * n_classes + predicted, minlength=n_classes**2).reshape(n_classes, -1)
