"""The figures of `evaluate`."""

import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.ticker import MultipleLocator, PercentFormatter
from sklearn.metrics import roc_curve

from accentsep.report.canvas import (
    COLOURS,
    GREY,
    WIDTH,
    legend_above,
    literal,
    literals,
    new_figure,
)
from accentsep.report.summary import Plot
from accentsep.validation.intervals import HeldOut, macro_auc

BINS = 8


def score_plot(panels: Mapping[str, Mapping[str, Any]], score: str, lines_are: str) -> Plot:
    """A panel for each split, the most trustworthy first, with a line for each model or set."""
    lines = max(map(len, panels.values()))
    size = (WIDTH, 0.5 + len(panels) * (0.4 + 0.27 * lines))
    figure, grid = new_figure(1, len(panels), size, sharex=True, squeeze=False)
    for axes, (split, models) in zip(grid[::-1, 0], panels.items(), strict=True):
        for height, (model, values) in enumerate(models.items()):
            colour = COLOURS[0] if model == "accentsep" or "accentsep" not in models else GREY
            if interval := values[f"{score}_interval"]:
                axes.hlines(height, *interval, color=colour, lw=2)
            axes.plot(values[score], height, "o", color=colour, clip_on=False)
            place = {"transform": axes.get_yaxis_transform(), "va": "center", "size": 9}
            axes.text(1.03, height, f"{values[score]:.1%}", **place)
        axes.set_yticks(range(len(models)), literals(list(models), 30))
        axes.set(xlim=(0, 1), ylim=(len(models) - 0.5, -0.5))
        axes.set_title(textwrap.fill(literal(split, 90), 36), fontsize=9.5)
        axes.xaxis.set_major_locator(MultipleLocator(0.25))
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(axis="x", alpha=0.25)
    name = score.replace("_", " ")
    grid[-1, 0].set_xlabel(name)
    (first, best), *rest = sorted(models.items(), key=lambda line: -line[1][score])
    second = f", then {rest[0][0]} ({rest[0][1][score]:.1%})" if rest else ""
    caption = f"{split}: of the {lines_are}, {first} has the highest {name} ({best[score]:.1%})"
    return Plot(figure, f"{caption}{second}. Lines are 95% intervals.")


def calibration_plot(splits: Mapping[str, HeldOut]) -> Plot:
    figure, axes = _unit_square("probability given to the predicted class", "share that were right")
    for (split, held_out), colour in zip(splits.items(), COLOURS, strict=False):
        stated, right, intervals = held_out.reliability(BINS)
        axes.plot(stated, right, "o-", color=colour, label=_label(split), clip_on=False)
        for x, interval in zip(stated, intervals, strict=True):
            axes.vlines(x, *interval or (np.nan, np.nan), color=colour, alpha=0.4)
    legend_above(axes, 1)
    sure, right = np.exp(held_out.log_proba.max(axis=1)).mean(), held_out.predicted == held_out.y
    caption = (
        f"{split}: the model is {sure:.0%} sure of its answers on average, and {right.mean():.0%} "
        "are right. Below the diagonal it is too sure. Each point has an equal share of the rows."
    )
    return Plot(figure, caption)


def roc_plot(splits: Mapping[str, HeldOut], positive: int, name: str) -> Plot:
    figure, axes = _unit_square("1 - specificity", f"sensitivity to '{literal(name)}'")
    for (split, held_out), colour in zip(splits.items(), COLOURS, strict=False):
        if np.ptp(held_out.y):
            curve = roc_curve(held_out.y == positive, np.exp(held_out.log_proba[:, positive]))
            axes.plot(*curve[:2], color=colour, label=_label(split), clip_on=False)
    legend_above(axes, 1)
    auc = macro_auc(held_out.y, held_out.log_proba)[0]
    caption = f"{split}: the ROC curve for detecting '{name}' has an AUC of {auc:.3f}."
    return Plot(figure, f"{caption} The diagonal is guessing, and the top left corner is perfect.")


def _label(split: str) -> str:
    return textwrap.fill(literal(split, 90), 52)


def _unit_square(across: str, up: str) -> Any:
    figure, axes = new_figure(size=(WIDTH, 4.2))
    axes.plot([0, 1], [0, 1], ":", color=GREY)
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel=across, ylabel=up)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    return figure, axes
