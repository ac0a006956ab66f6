"""The models that accentsep's is compared with. The tuned ones get the same inner folds and the
same choice of scalings as its own search."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn import config_context
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.neighbors import NearestNeighbors
from sklearn.svm import SVC

from accentsep.data.dataset import Dataset
from accentsep.estimators.gaussian import GaussianClassifier
from accentsep.settings.gaussian import Covariance
from accentsep.spaces import Scaler, median_gamma
from accentsep.validation.scores import held_out_log_proba, row_losses, score
from accentsep.validation.splits import Fold

Grid = dict[str, Sequence[Any]]
Family = Callable[..., Iterator[np.ndarray]]
"""Yields class scores of the test rows for each cell of a grid, in `itertools.product` order."""

_SCALES = ("none", "standard", "whiten")
SVM_GRID: Grid = {"scale": _SCALES, "gamma_factor": (0.1, 0.3, 1, 3, 10), "C": (1, 10, 100)}
KNN_GRID: Grid = {"scale": _SCALES, "k": (1, 3, 5, 9, 15, 25), "weights": ("uniform", "distance")}


def majority(data: Dataset, rows: int) -> np.ndarray:
    """The whole table's class frequencies. A training fold's would be unfair to this baseline:
    among equal classes, the one that is held out is always the smallest there."""
    return np.tile(np.log(np.bincount(data.y) / len(data.y)), (rows, 1))


def discriminant(covariance: Covariance, train: Dataset, X: np.ndarray) -> np.ndarray:
    """LDA (`common`) or QDA (`basic`), shrunk only where a class could not be fitted otherwise."""
    fitted = GaussianClassifier(covariance=covariance, method="generative").fit(train.X, train.y)
    return held_out_log_proba(fitted, X, len(train.classes))


def svm(train: Dataset, X: np.ndarray, grid: Grid) -> Iterator[np.ndarray]:
    for known, new in _scaled(train, X, grid["scale"]):
        unit = median_gamma(known)
        shared = len(grid["C"]) > 1  # then one kernel matrix serves several fits
        if shared:
            distances = [euclidean_distances(rows, known, squared=True) for rows in (known, new)]
        for factor in grid["gamma_factor"]:
            gamma = factor * unit
            inputs = [np.exp(-gamma * each) for each in distances] if shared else [known, new]
            for cost in grid["C"]:
                model = SVC(C=cost, gamma=gamma, kernel="precomputed" if shared else "rbf")
                margins = model.fit(inputs[0], train.y).decision_function(inputs[1])
                scores = np.full((len(X), len(train.classes)), -np.inf)
                scores[:, model.classes_] = (
                    margins if margins.ndim > 1 else np.c_[-margins, margins]
                )
                yield scores


def knn(train: Dataset, X: np.ndarray, grid: Grid) -> Iterator[np.ndarray]:
    for known, new in _scaled(train, X, grid["scale"]):
        finder = NearestNeighbors(n_neighbors=min(max(grid["k"]), len(known))).fit(known)
        distances, neighbours = finder.kneighbors(new)
        for k, weights in itertools.product(grid["k"], grid["weights"]):
            strength = 1 / (distances[:, :k] + 1e-300) if weights == "distance" else 1.0
            votes = np.zeros((len(X), len(train.classes)))
            np.add.at(votes, (np.arange(len(X))[:, None], train.y[neighbours[:, :k]]), strength)
            yield votes / votes.sum(axis=1, keepdims=True)


def tuned(
    family: Family,
    grid: Grid,
    objective: str,
    tuning: tuple[Dataset, list[Fold]],
    train: Dataset,
    X: np.ndarray,
) -> tuple[np.ndarray, dict[str, Any]]:
    """Log posteriors from the cell that did best on the inner folds, and that cell.

    Neither family gives probabilities, so its scores go through a softmax whose temperature is
    fitted on the inner folds too. That changes no prediction.
    """
    data, folds = tuning
    cells = [dict(zip(grid, cell, strict=True)) for cell in itertools.product(*grid.values())]
    inner = np.zeros((len(cells), len(data.y), len(data.classes)))
    with config_context(assume_finite=True, skip_parameter_validation=True):
        for rows, test in folds:
            if np.ptp(data.y[rows]):
                inner[:, test] = list(family(data.take(rows), data.X[test], grid))
        sharpness = [_calibrate(data.y, scores) for scores in inner]
        results = [
            score(data.y, log_softmax(t * s, 1)) for t, s in zip(sharpness, inner, strict=True)
        ]
        best = min(
            range(len(cells)), key=lambda i: (getattr(results[i], objective), results[i].log_loss)
        )
        scores = next(family(train, X, {name: [value] for name, value in cells[best].items()}))
    return log_softmax(sharpness[best] * scores, axis=1), cells[best]


def _calibrate(y: np.ndarray, scores: np.ndarray) -> float:
    def loss(log_sharpness: float) -> float:
        return row_losses(y, log_softmax(np.exp(log_sharpness) * scores, axis=1)).mean()

    return float(np.exp(minimize_scalar(loss, bounds=(-3, 3), options={"xatol": 0.05}).x))


def _scaled(train: Dataset, X: np.ndarray, scales: Sequence[Any]) -> Iterator[tuple[Any, Any]]:
    for scale in scales:
        if scale == "none":
            yield train.X, X
        else:
            scaler = Scaler(scale).fit(train.X)
            yield scaler.transform(train.X), scaler.transform(X)
