"""Fit and score one set of parameters, with every transform fitted inside the fold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn import config_context

from accentsep.data.dataset import Dataset
from accentsep.models.model import Model
from accentsep.models.pipelines import build_pipeline
from accentsep.runtime.workers import LIBRARY_BYTES
from accentsep.search.trials import Outcome, Params
from accentsep.settings.gaussian import ModelOptions
from accentsep.spaces import kernel_bytes, landmarks_for
from accentsep.validation.scores import predict_fold, score
from accentsep.validation.splits import Fold


@dataclass(frozen=True)
class Task:
    """All that a worker needs beside a trial's parameters."""

    data: Dataset
    folds: list[Fold]
    objective: str


def trial_bytes(data: Dataset, space: str, components: int) -> int:
    """About the most memory that a worker takes for one trial, its libraries included."""
    rows, features = data.X.shape
    width = features if space == "raw" else components
    kernel = kernel_bytes(rows, landmarks_for(rows)) if space == "kpca" else 0
    classes = len(data.classes)
    training = 8 * (6 * rows * (width + classes + features) + 30 * classes * width**2)
    return LIBRARY_BYTES + kernel + training


def fit_model(params: Params, data: Dataset, landmarks: int | None) -> tuple[Model, np.ndarray]:
    """The model, and the training rows in its space."""
    pipeline = build_pipeline(ModelOptions(**params), landmarks)
    *spaces, classifier = (step for _, step in pipeline.steps)
    points = data.X
    with config_context(assume_finite=True):
        for step in spaces:
            points = step.fit_transform(points)
        classifier.fit(points, data.labels)
    return Model.of(pipeline, data), points


def cross_validate(
    task: Task, params: Params, bars: Sequence[float] | None = None
) -> tuple[Outcome, np.ndarray]:
    """The held-out scores, and each row's log posteriors from the model that did not see it.

    Given `bars`, the trial is pruned at the first fold after which its objective is over the bar.
    """
    data, outcome = task.data, Outcome()
    landmarks = landmarks_for(len(data.y))

    def fit_and_predict(train: Dataset, X: np.ndarray) -> np.ndarray:
        return fit_model(params, train, landmarks)[0].log_proba(X, train.classes)

    log_proba = np.full((len(data.y), len(data.classes)), np.nan)
    for number, fold in enumerate(task.folds):
        log_proba[fold[1]] = predict_fold(fit_and_predict, data, fold)
        if bars is not None:
            tested = ~np.isnan(log_proba[:, 0])
            outcome.by_fold.append(
                getattr(score(data.y[tested], log_proba[tested]), task.objective)
            )
            if number < len(bars) and outcome.by_fold[-1] > bars[number]:
                outcome.pruned, outcome.metrics = True, {"pruned_after_folds": number + 1}
                return outcome, log_proba
    scores = score(data.y, log_proba)._asdict()
    outcome.metrics = {f"cv_{name}": value for name, value in scores.items()}
    return outcome, log_proba
