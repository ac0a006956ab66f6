"""Fit and score one set of parameters, with every transform fitted inside the fold."""

from dataclasses import dataclass

import numpy as np
from sklearn import config_context

from accentsep.data.dataset import Dataset
from accentsep.evaluation import Fold, out_of_fold, score
from accentsep.model import Model
from accentsep.parallel import LIBRARY_BYTES
from accentsep.pipelines import build_pipeline
from accentsep.search.trials import Params
from accentsep.settings.gaussian import ModelOptions
from accentsep.spaces import kernel_bytes, landmarks_for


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


def cross_validate(task: Task, params: Params) -> np.ndarray:
    """Each row's log posteriors from the model that did not see it."""
    landmarks = landmarks_for(len(task.data.y))

    def fit_and_predict(train: Dataset, X: np.ndarray) -> np.ndarray:
        return fit_model(params, train, landmarks)[0].log_proba(X, train.classes)

    return out_of_fold(fit_and_predict, task.data, task.folds)


def held_out_metrics(y: np.ndarray, log_proba: np.ndarray) -> dict[str, float]:
    return {f"cv_{name}": value for name, value in score(y, log_proba)._asdict().items()}
