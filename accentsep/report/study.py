"""The plots of a study. Each takes the table of its complete trials."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.ticker import MaxNLocator, NullLocator

from accentsep.report.canvas import COLOURS, GREY, new_figure
from accentsep.report.summary import Plot

_SIZE = (6.4, 3.8)


def history(trials: pd.DataFrame, metric: str, name: str) -> Plot:
    figure, axes = new_figure(size=_SIZE)
    axes.plot(
        trials["trial"], trials[metric], "o", ms=3.5, color=GREY, alpha=0.6, label="trial", zorder=3
    )
    best = np.minimum.accumulate(trials[metric])
    axes.step(trials["trial"], best, where="post", color=COLOURS[0], lw=2, label="best so far")
    axes.set(xlabel="trial", ylabel=name)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False)
    return Plot(figure, f"The {name} of each trial, in the order they ran.")


def importances(shares: dict[str, float]) -> Plot:
    figure, axes = new_figure(size=_SIZE)
    bars = axes.barh(list(shares)[::-1], list(shares.values())[::-1], color=COLOURS[0])
    axes.bar_label(bars, fmt="{:.0%}", padding=3, fontsize=9)
    axes.set(xlabel="importance", xticks=[], xmargin=0.1)
    return Plot(figure, "Each parameter's share in explaining the trials' scores.")


def gamma_map(trials: pd.DataFrame, metric: str, name: str, best: int) -> Plot:
    variants = sorted(set(trials["covariance"]))
    size = (2.2 + 2.7 * len(variants), 3.8)
    figure, panels = new_figure(len(variants), size=size, sharex=True, sharey=True, squeeze=False)
    shades = Normalize(trials[metric].min(), trials[metric].quantile(0.9))
    for axes, variant in zip(panels[0], variants, strict=True):
        rows = trials[trials["covariance"] == variant].sort_values(metric, ascending=False)
        size_of_dot = 45 if len(trials) < 300 else 14
        where = rows["gamma"], rows["n_components"]
        dots = axes.scatter(*where, size_of_dot, rows[metric], cmap="viridis", norm=shades)
        winner = rows[rows["trial"] == best]
        ring = {"facecolors": "none", "edgecolors": COLOURS[5], "linewidths": 2}
        axes.scatter(winner["gamma"], winner["n_components"], 200, **ring)
        axes.set_title(variant)
        _gamma_axis(axes, trials["gamma"])
    panels[0, 0].set_ylabel("components")
    panels[0, 0].yaxis.set_major_locator(MaxNLocator(integer=True))
    figure.colorbar(dots, ax=panels[0], label=name, extend="max")
    caption = "Trials by gamma and components, for each covariance variant. Darker is better"
    return Plot(figure, f"{caption}, and the best is ringed.")


def against_gamma(trials: pd.DataFrame, metric: str, name: str) -> Plot:
    figure, axes = new_figure(size=_SIZE)
    proved = trials[trials["separable"] == 1]
    axes.plot(proved["gamma"], proved[metric], "o", ms=4, color=COLOURS[0])
    axes.set_ylabel(name)
    _gamma_axis(axes, trials["gamma"])
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    return Plot(figure, f"The {name} at each gamma that separates.")


def pareto(trials: pd.DataFrame, front: pd.DataFrame) -> Plot:
    figure, axes = new_figure(size=_SIZE)
    axes.plot(trials["n_components"], trials["cv_error"], "o", ms=3.5, color=GREY, alpha=0.6)
    axes.step(front["n_components"], front["cv_error"], "o-", where="pre", color=COLOURS[0])
    axes.set(xlabel="components", ylabel="cross-validated error")
    return Plot(figure, "The line joins the trials that no other beats on both counts.")


def _gamma_axis(axes: Axes, gammas: pd.Series) -> None:
    low, high = gammas.min(), gammas.max()
    ticks = sorted({float(f"{tick:.2g}") for tick in np.geomspace(low, high, 4)})
    axes.set(xscale="log", xlabel="gamma", xlim=(low / 1.4, high * 1.4))
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
