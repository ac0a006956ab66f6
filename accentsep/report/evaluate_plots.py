"""The figures of `evaluate`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.ticker import PercentFormatter
from sklearn.metrics import roc_curve

from accentsep.report.canvas import COLOURS, GREY, literal, literals, new_figure
from accentsep.report.summary import Plot
from accentsep.validation.intervals import HeldOut

BINS = 8


def score_plot(panels: Mapping[str, Mapping[str, Any]], score: str, caption: str) -> Plot:
    """A panel for each split, and in it a line for each model or feature set."""
    lines = max(map(len, panels.values()))
    size = (2.4 + 3.6 * len(panels), 1.3 + 0.4 * lines)
    figure, grid = new_figure(len(panels), size=size, sharey=True, squeeze=False)
    for axes, (split, models) in zip(grid[0], panels.items(), strict=True):
        for height, (model, values) in enumerate(models.items()):
            colour = COLOURS[0] if model == "accentsep" or "accentsep" not in models else GREY
            if interval := values[f"{score}_interval"]:
                axes.hlines(height, *interval, color=colour, lw=2)
            axes.plot(values[score], height, "o", color=colour, clip_on=False)
            where, text = (min(values[score], 0.94), height), f"{values[score]:.1%}"
            axes.annotate(text, where, (0, 6), textcoords="offset points", ha="center", size=9)
        axes.set_yticks(range(len(models)), literals(list(models), 30))
        axes.set(xlim=(0, 1), ylim=(len(models) - 0.5, -0.7), xlabel=score.replace("_", " "))
        axes.set_title(literal(split, 60), fontsize=10)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(axis="x", alpha=0.25)
    return Plot(figure, caption)


def calibration_plot(splits: Mapping[str, HeldOut]) -> Plot:
    figure, axes = _unit_square("probability given to the predicted class", "share that were right")
    for (split, held_out), colour in zip(splits.items(), COLOURS, strict=False):
        stated, right, intervals = held_out.reliability(BINS)
        axes.plot(stated, right, "o-", color=colour, label=literal(split, 60), clip_on=False)
        for x, interval in zip(stated, intervals, strict=True):
            axes.vlines(x, *interval or (np.nan, np.nan), color=colour, alpha=0.4)
    figure.legend(loc="outside upper center", frameon=False, fontsize=9)
    caption = "Held-out predictions in bins of equal size, with 95% intervals. Below the diagonal"
    return Plot(figure, f"{caption}, the model is surer than it should be.")


def roc_plot(splits: Mapping[str, HeldOut], positive: int, name: str) -> Plot:
    figure, axes = _unit_square("1 - specificity", f"sensitivity to {literal(name)}")
    for (split, held_out), colour in zip(splits.items(), COLOURS, strict=False):
        if np.ptp(held_out.y):
            curve = roc_curve(held_out.y == positive, np.exp(held_out.log_proba[:, positive]))
            axes.plot(*curve[:2], color=colour, label=literal(split, 60), clip_on=False)
    figure.legend(loc="outside upper center", frameon=False, fontsize=9)
    return Plot(figure, "The ROC curve of the held-out predictions. The diagonal is guessing.")


def _unit_square(across: str, up: str) -> Any:
    figure, axes = new_figure(size=(4.8, 4.9))
    axes.plot([0, 1], [0, 1], ":", color=GREY)
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel=across, ylabel=up, aspect="equal")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    return figure, axes
