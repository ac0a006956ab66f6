"""Repeated perceptron runs in one space."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context

from accentsep.data import Dataset
from accentsep.estimators.perceptron import MulticlassPerceptron
from accentsep.report.fits import confusion_plot
from accentsep.report.perceptron import accuracy_plot
from accentsep.report.summary import Table
from accentsep.report.wording import approximation
from accentsep.runtime.console import count
from accentsep.runtime.serialise import npz_bytes
from accentsep.runtime.workers import map_threads, worker_count
from accentsep.settings.separability import PerceptronSettings
from accentsep.validation.scores import confusion
from accentsep.workflows.result import Result
from accentsep.workflows.space_choices import columns_phrase, enter_space
from accentsep.workflows.tracked import tracked

FORMAT_VERSION = 1
THREADED_WORK = 500_000
"""Multiplications an epoch below which threads mostly wait for the interpreter."""


def run(settings: PerceptronSettings) -> Result:
    return tracked(settings, compute)


def compute(settings: PerceptronSettings, data: Dataset) -> Result:
    Z, steps = enter_space(settings, data.X)
    gamma = getattr(steps.get("space"), "gamma_", None)

    def fitted(seed: int) -> MulticlassPerceptron:
        return MulticlassPerceptron(settings.epochs, not settings.no_bias, seed).fit(Z, data.y)

    def accuracy(seed: int) -> float:
        with config_context(assume_finite=True):
            return float(np.mean(fitted(seed).predict(Z) == data.y))

    seeds = np.random.default_rng(settings.seed).integers(2**31, size=settings.repeats).tolist()
    threaded = Z.size * len(data.classes) > THREADED_WORK
    workers = worker_count(settings.workers, 2 * Z.nbytes) if threaded else 1
    accuracies = np.array(map_threads(accuracy, seeds, workers, "Perceptrons"))
    best = fitted(seeds[accuracies.argmax()])
    counts = confusion(data.y, best.predict(Z), len(data.classes))
    majority = np.bincount(data.y).max() / len(data.y)
    summary = {
        f"accuracy_{name}": float(getattr(accuracies, name)()) for name in ("mean", "min", "max")
    }
    runs = pd.DataFrame(
        {"Run": range(1, len(seeds) + 1), "Seed": seeds, "Training accuracy": accuracies}
    )
    return Result(
        "Perceptron",
        findings=[
            f"In {count(len(seeds), 'run')} of {count(settings.epochs, 'epoch')} on "
            f"{columns_phrase(settings.space, Z.shape[1], gamma)}, the perceptron gets "
            f"{accuracies.mean():.1%} of its training rows right on average (from "
            f"{accuracies.min():.1%} to {accuracies.max():.1%}); always naming the largest class "
            f"gets {majority:.1%}.",
            _meaning(accuracies),
            *approximation(settings.space, len(Z)),
        ],
        values={**summary, "accuracies": accuracies.tolist(), "gamma": gamma},
        params={"gamma": gamma, "columns": Z.shape[1]},
        metrics=dict(summary),
        curves={"epoch_mistakes": dict(enumerate(best.mistakes_, 1))},
        plots={
            "accuracy": accuracy_plot(accuracies, majority),
            "confusion": confusion_plot(counts, data.classes, "The best run on its training rows"),
        },
        tables={"runs": Table(runs, "Each run's accuracy on the rows it was trained on.")},
        files={"weights.npz": _weights_file(best, steps, data)},
    )


def _meaning(accuracies: np.ndarray) -> str:
    if clean := int(np.count_nonzero(accuracies == 1)):
        return (
            f"{count(clean, 'run')} ended without an error, so the classes are linearly separable "
            "here. That says nothing about new rows."
        )
    return "A perceptron that still errs proves nothing; `accentsep separability` answers exactly."


def _weights_file(best: MulticlassPerceptron, steps: dict[str, Any], data: Dataset) -> bytes:
    stored = {
        f"{name}.{key}": array
        for name, step in steps.items()
        for key, array in step.to_arrays().items()
    }
    return npz_bytes(
        {
            "format_version": FORMAT_VERSION,
            "classes": np.array(data.classes),
            "features": np.array(data.features),
            "weights": np.column_stack([best.coef_, best.intercept_]),
            **stored,
        }
    )
