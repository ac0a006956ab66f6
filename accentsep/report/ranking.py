"""Loss and error against the number of features."""

from collections.abc import Mapping, Sequence
from typing import get_args

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from accentsep.choices import Method
from accentsep.report.canvas import GREY, WIDTH, class_style, legend_above, literals, new_figure
from accentsep.report.summary import Plot

Lines = Mapping[str, np.ndarray]
MOST_NAMED = 22


def ranking_plot(
    names: Sequence[str], losses: Lines, errors: Lines, baseline: float, title: str
) -> Plot:
    """`losses` per row and `errors` as shares, each by the rows that they were measured on."""
    figure, (top, bottom) = new_figure(1, 2, (WIDTH, 5.4), sharex=True)
    for axes, lines in ((top, losses), (bottom, errors)):
        for index, (label, values) in enumerate(lines.items()):
            _line(axes, values, label, index)
    bottom.axhline(baseline, color=GREY, linestyle=":", label="always the largest class")
    top.set_ylabel("loss per row")
    top.set_ylim(bottom=0)
    _as_error(bottom)
    bottom.set_ylabel("error")
    legend_above(bottom)
    if len(names) <= MOST_NAMED:
        labels = literals(names, 18)
        bottom.set_xticks(
            range(1, len(names) + 1), labels, rotation=60, ha="right", rotation_mode="anchor"
        )
    bottom.set_xlabel("feature added" if len(names) <= MOST_NAMED else "features")
    rows, last = [*errors.items()][-1]
    lowest = f"lowest, {last.min():.1%}, with the first {last.argmin() + 1:,}"
    caption = (
        f"With {names[0]} alone the error ({rows}) is {last[0]:.1%}; "
        f"{f'it is {lowest}' if last.argmin() else 'more features do not lower it'}. "
        f"The classifier: {title}."
    )
    return Plot(figure, caption)


def methods_plot(panels: Mapping[str, Mapping[str, Lines]]) -> Plot:
    """`panels[variant][measure][method]`: a row for each variant, a column for each measure."""
    measures = list(dict.fromkeys(measure for row in panels.values() for measure in row))
    size = (3.5 * len(measures) + 1.3, 2.7 * len(panels) + 0.7)
    figure, grid = new_figure(len(measures), len(panels), size, sharex=True, squeeze=False)
    for row, (variant, by_measure) in zip(grid, panels.items(), strict=True):
        row[0].set_ylabel(variant, fontweight="bold")
        for axes, measure in zip(row, measures, strict=True):
            for method, values in by_measure.get(measure, {}).items():
                _line(axes, values, method, get_args(Method).index(method))
            if measure.endswith("error"):
                _as_error(axes)
            axes.set_ylim(bottom=0)
    for top, bottom, measure in zip(grid[0], grid[-1], measures, strict=True):
        top.set_title(measure.capitalize(), fontsize=11)
        bottom.set_xlabel("features")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside right upper", frameon=False)
    measure = measures[-1]
    lowest, variant, method = min(
        (values.min(), variant, method)
        for variant, row in panels.items()
        for method, values in row.get(measure, {}).items()
    )
    caption = f"The lowest {measure} is {lowest:.1%}, with {variant} covariance, {method}."
    return Plot(figure, caption)


def _line(axes: Axes, values: np.ndarray, label: str, index: int) -> None:
    # Lines often coincide, so they take turns to show their markers.
    every = max(1, len(values) // 7)
    style = {"markersize": 4, "markevery": (index % every, every), **class_style(index)}
    axes.plot(np.arange(1, len(values) + 1), values, label=label, linewidth=1.3, **style)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def _as_error(axes: Axes) -> None:
    axes.set_ylim(0, 1.05 * axes.get_ylim()[1])
    axes.yaxis.set_major_formatter(PercentFormatter(1))
