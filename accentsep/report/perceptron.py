"""The result of `perceptron` in words, tables and figures."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator, PercentFormatter

from accentsep.report.canvas import COLOURS, GREY, WIDTH, legend_above, new_figure
from accentsep.report.confusions import commonest_mistake
from accentsep.report.fits import confusion_plot
from accentsep.report.summary import Plot, Summary, Table
from accentsep.report.wording import NO_PROOF, approximation, columns_phrase, majority_error
from accentsep.runtime.console import count
from accentsep.runtime.serialise import npz_bytes
from accentsep.validation.scores import confusion

if TYPE_CHECKING:
    from accentsep.commands.perceptron import PerceptronResult


def summarise(result: "PerceptronResult") -> Summary:
    data, best, Z, accuracies = result.data, result.best, result.columns, result.accuracies
    majority, error_free = 1 - majority_error(data), accuracies.count(1.0)
    counts = confusion(data.y, best.predict(Z), len(data.classes))
    runs = pd.DataFrame(
        {
            "Run": range(1, len(accuracies) + 1),
            "Seed": result.seeds,
            "Training accuracy": accuracies,
        }
    )
    matrix = confusion_plot(counts, data.classes, "The best run on its training rows")
    matrix.caption += f" {commonest_mistake(counts, data.classes)}"
    matrix.in_report = False  # it would be taken for the held-out one
    return Summary(
        "Perceptron",
        findings=[
            f"In {count(len(accuracies), 'run')} of {count(best.epochs, 'epoch')} on "
            f"{columns_phrase(result.space, Z.shape[1], result.gamma)}, the perceptron gets "
            f"{result.accuracy_mean:.1%} of its training rows right on average (from "
            f"{result.accuracy_min:.1%} to {result.accuracy_max:.1%}); always naming the largest "
            f"class gets {majority:.1%}.",
            f"{count(error_free, 'run')} ended without an error, so the classes are linearly "
            "separable here. That says nothing about new rows."
            if error_free
            else NO_PROOF,
            *approximation(result.space, len(Z)),
        ],
        params={"space": result.space, "gamma": result.gamma, "columns": Z.shape[1]},
        metrics={key: result[key] for key in ("accuracy_mean", "accuracy_min", "accuracy_max")},
        curves={"epoch_mistakes": dict(enumerate(best.mistakes_, 1))},
        plots={
            "accuracy": _accuracy_plot(np.array(accuracies), majority),
            "confusion": matrix,
        },
        tables={"runs": Table(runs, "Each run's accuracy on the rows it was trained on.")},
        files={"weights.npz": _weights_file(result)},
    )


def _weights_file(result: "PerceptronResult") -> bytes:
    arrays = {
        "format_version": 1,
        "classes": np.array(result.data.classes),
        "features": np.array(result.data.features),
        "weights": np.column_stack([result.best.coef_, result.best.intercept_]),
    }
    for name, step in result.steps.items():
        arrays |= {f"{name}.{key}": array for key, array in step.to_arrays().items()}
    return npz_bytes(arrays)


def _accuracy_plot(accuracies: np.ndarray, majority: float) -> Plot:
    figure, axes = new_figure(size=(WIDTH, 2.6))
    axes.stairs(*np.histogram(accuracies, 100, (0, 1)), fill=True, color=COLOURS[0])
    axes.axvline(accuracies.mean(), color=COLOURS[1], label=f"mean, {accuracies.mean():.1%}")
    axes.axvline(majority, color=GREY, linestyle="--", label=f"largest class, {majority:.1%}")
    axes.set(xlabel="accuracy on the training rows", ylabel="runs", xlim=(0, 1.02))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    legend_above(axes)
    caption = (
        f"Runs that differ only in the order of the rows get from {accuracies.min():.1%} to "
        f"{accuracies.max():.1%} of their training rows right."
    )
    return Plot(figure, caption)
