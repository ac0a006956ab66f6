"""Figures with a cell for each pair of classes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

from accentsep.report.canvas import WIDTH, literals, new_figure
from accentsep.report.wording import percent

MOST_CLASSES = 26
"""More would not be legible at a phone's width."""
MOST_NUMBERED = 14


def worst_classes(mixing: np.ndarray) -> tuple[np.ndarray, str]:
    """The classes with most off the diagonal, and a sentence if those are not all of them."""
    totals = np.nansum((mixing + mixing.T) * ~np.eye(len(mixing), dtype=bool), axis=1)
    shown = np.sort(np.argsort(-totals, kind="stable")[:MOST_CLASSES])
    cut = f" The {len(shown)} most mixed classes are shown, of {len(mixing):,}."
    return shown, cut if len(shown) < len(mixing) else ""


def matrix(
    values: np.ndarray, down: Sequence[str], across: Sequence[str], **style: Any
) -> tuple[Figure, Axes]:
    """Cells shaded by `values`, from 0 to 1. NaN is left blank."""
    rows, columns = literals(down, 22), literals(across, 16)
    longest = max(map(len, columns))
    upright = longest * len(columns) > 36 and longest > 1
    height = np.clip(1.5 + 0.24 * len(rows), 2.2, 4.6) + 0.07 * longest * upright
    figure, axes = new_figure(size=(WIDTH, height))
    axes.pcolormesh(values, vmin=0, vmax=1, edgecolors="white", linewidth=0.5, **style)
    axes.set_xticks(np.arange(len(columns)) + 0.5, columns, rotation=90 * upright)
    axes.set_yticks(np.arange(len(rows)) + 0.5, rows)
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return figure, axes


def share_matrix(
    shares: np.ndarray, down: Sequence[str], across: Sequence[str], colours: str
) -> tuple[Figure, Axes]:
    """As `matrix`, with each share written in its cell, or else with a scale."""
    figure, axes = matrix(shares, down, across, cmap=colours)
    if len(shares) > MOST_NUMBERED:
        (cells,), ticks = axes.collections, [0, 0.02, 0.1, 0.25, 0.5, 1]
        cells.set_norm(PowerNorm(0.5, 0, 1))  # or a few percent would not show
        figure.colorbar(cells, location="top", aspect=40, format="{x:.0%}", ticks=ticks)
        return figure, axes
    for row, column in np.argwhere(shares > 0):
        share = shares[row, column]
        text = "<1" if share <= 0.005 else ">99" if 0.995 <= share < 1 else f"{100 * share:.0f}"
        axes.text(
            column + 0.5,
            row + 0.5,
            percent(share) if len(shares) <= 6 else text,
            ha="center",
            va="center",
            size=9,
            in_layout=False,
            color="white" if share > 0.6 else "black",
        )
    return figure, axes
