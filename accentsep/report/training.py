"""How a Gaussian classifier's training went."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator, PercentFormatter

from accentsep.report.canvas import COLOURS, GREY, new_figure
from accentsep.report.summary import Plot


def loss_plot(losses: Sequence[float], title: str) -> Plot:
    figure, axes = new_figure(size=(6.5, 3.8))
    axes.plot(losses, color=COLOURS[0], marker="o" if len(losses) <= 40 else "", markersize=3)
    axes.set(title=title, xlabel="iteration", ylabel="training loss", ylim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    caption = (
        "The training loss by iteration. Training lowers the loss plus the penalty, "
        "so with a penalty the loss alone may rise."
    )
    return Plot(figure, caption)


def minima_plot(minima: Sequence[float]) -> Plot:
    """The first of `minima` is from the method's own start."""
    figure, axes = new_figure(size=(6.5, 3.8))
    axes.axhline(minima[0], color=GREY, linestyle="--", label="the method's own start")
    axes.plot(range(1, len(minima)), minima[1:], "o", color=COLOURS[0], label="random starts")
    axes.set(title="Where each start ended", xlabel="restart", ylabel="loss plus penalty")
    axes.set_ylim(0, 1.15 * max(*minima, 1.0))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.legend(frameon=False, fontsize=9)
    return Plot(figure, "The minimum that training reached from each start.")


def comparison_plot(errors: dict[str, pd.DataFrame], baseline: float) -> Plot:
    """A panel for each frame of errors, whose rows are variants and columns are ways to fit."""
    figure, panels = new_figure(len(errors), size=(9.0, 4.0), sharey=True)
    for axes, (title, frame) in zip(panels, errors.items(), strict=True):
        width = 0.84 / frame.shape[1]
        for index, name in enumerate(frame):
            places = np.arange(len(frame)) + (index - (frame.shape[1] - 1) / 2) * width
            bars = axes.bar(places, frame[name], width, color=COLOURS[index], label=name)
            axes.bar_label(bars, fmt="{:.0%}", fontsize=8)
        axes.axhline(baseline, color=GREY, linestyle=":", label="always the largest class")
        axes.set_xticks(range(len(frame)), frame.index)
        axes.set_title(title, fontsize=11)
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    handles = panels[0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside upper center", ncols=4, frameon=False, fontsize=9)
    caption = "Errors of Gaussians fitted by likelihood (generative) and trained to classify."
    return Plot(figure, caption)
