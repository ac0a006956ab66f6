"""The result of `sweep` in words, tables and figures."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import ListedColormap, PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from accentsep.report.canvas import COLOURS, new_figure
from accentsep.report.summary import Plot, Summary, Table
from accentsep.report.wording import NO_PROOF, NOUNS, approximation, columns_phrase
from accentsep.runtime.console import count
from accentsep.spaces import LinearSpace, scaled

if TYPE_CHECKING:
    from accentsep.commands.sweep import SweepResult

MOST_CURVES = 7


def summarise(result: "SweepResult") -> Summary:
    (row, column), rows = result.best_cell, len(result.data.y)
    counts, errors = np.array(result.components), np.array(result.errors, dtype=float)
    fewest, lowest = int(errors[row, column]), np.nanmin(errors, axis=0).tolist()
    where = columns_phrase(
        result.space, counts[column], result.gammas[row] if result.gammas else None
    )
    perceptron = f"After {count(result.epochs, 'epoch')}, the perceptron"
    findings = [
        f"{perceptron} is first free of training errors with {where}."
        if fewest == 0
        else f"{perceptron} always makes errors; the fewest are {fewest:,} of {rows:,} rows, "
        f"with {where}.",
        NO_PROOF,
    ]
    names = [f"gamma {gamma:.6g}" for gamma in result.gammas] or ["errors"]
    if result.shuffled_errors:
        shuffled = np.array(result.shuffled_errors, dtype=int)
        names, errors = ["true labels", "shuffled labels"], np.vstack([errors, shuffled])
        rank = len(LinearSpace().fit(scaled(result.scale, result.data.X)).eigenvalues_)
        findings[1] = (
            f"Only the first {rank} of these vectors are principal components. The others are "
            f"arbitrary and fit shuffled labels too, down to {count(shuffled.min(), 'error')} "
            f"with {counts[shuffled.argmin()]}. PCA is linear, so it cannot make classes separable."
        )
    if result.skips_counts and len(counts) > 1:
        step = counts[1] - counts[0]
        findings.append(
            f"To save time the numbers of components go up by {step}; --step 1 tries each."
        )
    if result.stops_early:
        findings.append(
            f"The numbers of components stop at {counts[-1]:,}; --n-components goes further."
        )
    columns = f"{NOUNS[result.space]}s"
    plots = {"errors": Plot(_curves(counts, errors, names, columns), findings[0])}
    if len(result.gammas) > 1:
        grid = _grid(counts, errors, result.gammas, None if fewest else (row, column))
        plots["grid"] = Plot(grid, findings[0] + ("" if fewest else " That cell is circled."))
        plots["errors"].in_report = False
    table = pd.DataFrame(errors.T, columns=[name.capitalize() for name in names]).astype("Int64")
    table.insert(0, columns.capitalize(), counts)
    return Summary(
        "Perceptron sweep",
        [*findings, *approximation(result.space, rows)],
        params={"gammas": result.gammas},
        metrics={"fewest_errors": fewest}
        | ({} if fewest else {"first_error_free": counts[column]}),
        curves={"fewest_errors_by_count": dict(zip(result.components, lowest, strict=True))},
        plots=plots,
        tables={"errors": Table(table, "The perceptron's training errors at each count.")},
    )


def _curves(counts: np.ndarray, errors: np.ndarray, names: Sequence[str], columns: str) -> Figure:
    figure, axes = new_figure()
    rows = range(0, len(names), 1 + (len(names) - 1) // MOST_CURVES)
    for row, colour in zip(rows, COLOURS, strict=False):
        marker = "o" if len(counts) <= 30 else ""
        axes.plot(counts, errors[row], color=colour, marker=marker, linewidth=1, label=names[row])
    axes.set(xlabel=columns, ylabel="training errors", ylim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    if len(names) > 1:
        axes.legend(frameon=False, fontsize=9)
    return figure


def _grid(
    counts: np.ndarray, errors: np.ndarray, gammas: Sequence[float], marked: tuple[int, int] | None
) -> Figure:
    """`marked` is the (row, column) of the first error-free cell."""
    figure, axes = new_figure()
    shades = ListedColormap(colormaps["YlGnBu"](np.linspace(0.22, 1, 128)))
    middles = (counts[1:] + counts[:-1]) / 2
    mesh = axes.pcolormesh(
        np.concatenate([[counts[0] - 0.5], middles, [counts[-1] + 0.5]]),
        np.arange(len(gammas) + 1) - 0.5,
        errors,
        cmap=shades.with_extremes(under="white", bad="#DDDDDD"),
        norm=PowerNorm(0.5, vmin=0.5, vmax=max(2, np.nanmax(errors))),
        rasterized=True,
    )
    figure.colorbar(mesh, label="training errors (white: none)", extend="min")
    rows = range(0, len(gammas), 1 + (len(gammas) - 1) // 10)
    axes.set_yticks(rows, [f"{gammas[row]:.3g}" for row in rows])
    axes.set(xlabel="kernel components", ylabel="gamma")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    if marked:
        row, column = marked
        axes.plot(counts[column], row, "o", color=COLOURS[5], fillstyle="none", ms=11, mew=2)
    return figure
