"""Figures of the perceptron study: accuracy over runs, and errors by count."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import ListedColormap, PowerNorm
from matplotlib.ticker import MaxNLocator, PercentFormatter

from accentsep.report.canvas import COLOURS, GREY, new_figure
from accentsep.report.summary import Plot

MOST_CURVES = 7


def accuracy_plot(accuracies: np.ndarray, majority: float) -> Plot:
    figure, axes = new_figure(size=(6.4, 3.6))
    axes.hist(accuracies, bins=np.linspace(0, 1, 101).tolist(), color=COLOURS[0])
    axes.axvline(accuracies.mean(), color=COLOURS[1], label=f"mean, {accuracies.mean():.1%}")
    axes.axvline(majority, color=GREY, linestyle="--", label=f"largest class, {majority:.1%}")
    axes.set(xlabel="accuracy on the training rows", ylabel="runs", xlim=(0, 1.02))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(frameon=False, fontsize=9)
    return Plot(figure, "Perceptron runs that differ only in the order of the rows.")


def error_curves_plot(
    counts: np.ndarray, errors: np.ndarray, names: Sequence[str], columns: str
) -> Plot:
    figure, axes = new_figure()
    rows = range(0, len(names), 1 + (len(names) - 1) // MOST_CURVES)
    for row, colour in zip(rows, COLOURS, strict=False):
        marker = "o" if len(counts) <= 30 else ""
        axes.plot(counts, errors[row], color=colour, marker=marker, linewidth=1, label=names[row])
    axes.set(xlabel=columns, ylabel="training errors", ylim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    if len(names) > 1:
        axes.legend(frameon=False, fontsize=9)
    return Plot(figure, f"The perceptron's training errors against the number of {columns}.")


def error_grid_plot(
    counts: np.ndarray,
    errors: np.ndarray,
    gammas: Sequence[float],
    marked: tuple[int, int] | None,
) -> Plot:
    """`marked` is the (row, column) of the first error-free cell."""
    figure, axes = new_figure(size=(8.0, 4.2))
    shades = ListedColormap(colormaps["YlGnBu"](np.linspace(0.22, 1, 128)))
    middles = (counts[1:] + counts[:-1]) / 2
    mesh = axes.pcolormesh(
        np.concatenate([[counts[0] - 0.5], middles, [counts[-1] + 0.5]]),
        np.arange(len(gammas) + 1) - 0.5,
        errors,
        cmap=shades.with_extremes(under="white", bad="#DDDDDD"),
        norm=PowerNorm(0.5, vmin=0.5, vmax=max(2, np.nanmax(errors))),
    )
    figure.colorbar(mesh, label="training errors (white: none)", extend="min")
    rows = range(0, len(gammas), 1 + (len(gammas) - 1) // 15)
    axes.set_yticks(rows, [f"{gammas[row]:.3g}" for row in rows])
    axes.set(xlabel="kernel components", ylabel="gamma")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    if marked:
        row, column = marked
        axes.plot(counts[column], row, "o", color=COLOURS[5], fillstyle="none", ms=11, mew=2)
        axes.set_title(
            f"First free of errors at {counts[column]} components (circled)", fontsize=10
        )
    return Plot(figure, "The perceptron's training errors for each gamma and count.")
