"""How a Gaussian classifier's training went."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator, PercentFormatter

from accentsep.report.canvas import COLOURS, GREY, WIDTH, legend_above, new_figure
from accentsep.report.summary import Plot
from accentsep.report.wording import percent


def loss_plot(losses: Sequence[float], title: str) -> Plot:
    figure, axes = new_figure()
    axes.plot(losses, color=COLOURS[0], marker="o" if len(losses) <= 40 else "", markersize=3)
    axes.set(title=title, xlabel="iteration", ylabel="training loss", ylim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    caption = (
        f"Training takes the loss from {losses[0]:,.4g} to {losses[-1]:,.4g}. It lowers the loss "
        "plus the penalty, so with a penalty the loss alone may rise."
    )
    return Plot(figure, caption)


def minima_plot(minima: Sequence[float]) -> Plot:
    """The first of `minima` is from the method's own start."""
    figure, axes = new_figure()
    axes.axhline(minima[0], color=GREY, linestyle="--", label="the method's own start")
    axes.plot(range(1, len(minima)), minima[1:], "o", color=COLOURS[0], label="random starts")
    axes.set(title="Where each start ended", xlabel="restart", ylabel="loss plus penalty")
    axes.set_ylim(0, 1.15 * max(*minima, 1.0))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.legend(frameon=False, fontsize=9)
    return Plot(figure, f"The starts ended between {min(minima):,.6g} and {max(minima):,.6g}.")


def comparison_plot(errors: dict[str, pd.DataFrame], baseline: float) -> Plot:
    """A panel for each frame of errors, whose rows are variants and columns are ways to fit."""
    figure, panels = new_figure(1, len(errors), (WIDTH, 4.6), sharex=True, sharey=True)
    for axes, (title, frame) in zip(panels, errors.items(), strict=True):
        width = 0.84 / frame.shape[1]
        for index, name in enumerate(frame):
            places = np.arange(len(frame)) + (index - (frame.shape[1] - 1) / 2) * width
            bars = axes.bar(places, frame[name], width, color=COLOURS[index], label=name)
            axes.bar_label(bars, fmt=percent, fontsize=9)
        axes.axhline(baseline, color=GREY, linestyle=":", label="always the largest class")
        axes.set_xticks(range(len(frame)), frame.index)
        axes.set(ylabel=title.lower(), ymargin=0.15)
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set_xlabel("covariance")
    legend_above(panels[0])
    best = [f"the {name.lower()} is {frame.min(axis=None):.1%}" for name, frame in errors.items()]
    return Plot(figure, f"At best, {' and '.join(best)}. Lower is better.")
