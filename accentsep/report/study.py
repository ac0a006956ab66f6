"""The plots of a study. Each takes the table of its complete trials."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.ticker import MaxNLocator, NullLocator

from accentsep.report.canvas import COLOURS, GREY, WIDTH, legend_above, new_figure
from accentsep.report.summary import Plot


def history(trials: pd.DataFrame, metric: str, name: str) -> Plot:
    figure, axes = new_figure()
    axes.plot(
        trials["trial"], trials[metric], "o", ms=3.5, color=GREY, alpha=0.6, label="trial", zorder=3
    )
    best = np.minimum.accumulate(trials[metric])
    axes.step(trials["trial"], best, where="post", color=COLOURS[0], lw=2, label="best so far")
    axes.set(xlabel="trial", ylabel=name)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    legend_above(axes)
    scores, found = trials[metric], trials["trial"].iloc[trials[metric].argmin()]
    caption = f"The first trial's {name} was {scores.iloc[0]:.3g}; the lowest, {scores.min():.3g}"
    return Plot(figure, f"{caption}, came in trial {found}.")


def importances(shares: dict[str, float]) -> Plot:
    figure, axes = new_figure()
    bars = axes.barh(list(shares)[::-1], list(shares.values())[::-1], color=COLOURS[0])
    axes.bar_label(bars, fmt="{:.0%}", padding=3, fontsize=9)
    axes.set(xlabel="importance, by a forest of extra trees", xticks=[], xmargin=0.1)
    first = max(shares, key=shares.__getitem__)
    return Plot(
        figure,
        f"Of the searched settings, {first} mattered most ({shares[first]:.0%}). The shares are of "
        "the differences between the trials' scores, as a forest of decision trees explains them.",
    )


def gamma_map(trials: pd.DataFrame, metric: str, name: str, best: int) -> Plot:
    variants = sorted(set(trials["covariance"]))
    size = (WIDTH, 1.6 + 1.4 * len(variants))
    figure, panels = new_figure(1, len(variants), size, sharex=True, sharey=True, squeeze=False)
    up, label = (
        ("n_components", "components")
        if trials["n_components"].nunique() > 1
        else (metric, "score")
    )
    shades = Normalize(trials[metric].min(), trials[metric].quantile(0.9))
    for axes, variant in zip(panels[:, 0], variants, strict=True):
        rows = trials[trials["covariance"] == variant].sort_values(metric, ascending=False)
        size_of_dot = 45 if len(trials) < 300 else 14
        where = rows["gamma"], rows[up]
        dots = axes.scatter(*where, size_of_dot, rows[metric], cmap="viridis", norm=shades)
        winner = rows[rows["trial"] == best]
        ring = {"facecolors": "none", "edgecolors": COLOURS[5], "linewidths": 2}
        axes.scatter(winner["gamma"], winner[up], 200, **ring)
        axes.set(ylabel=label, ymargin=0.15)
        axes.set_title(f"{variant} covariance", fontsize=10)
    _gamma_axis(axes, trials["gamma"])
    axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    figure.colorbar(dots, ax=panels[:, 0], label=name, extend="max")
    top = trials.iloc[trials[metric].argmin()]
    caption = (
        f"Of the trials in kernel components, the best has gamma {top['gamma']:.3g} and "
        f"{top['n_components']:,.0f} components. Darker is better; a ring marks the study's best."
    )
    return Plot(figure, caption)


def against_gamma(trials: pd.DataFrame, metric: str, name: str) -> Plot:
    figure, axes = new_figure()
    proved = trials[trials["separable"] == 1]
    axes.plot(proved["gamma"], proved[metric], "o", ms=4, color=COLOURS[0])
    axes.set_ylabel(name)
    _gamma_axis(axes, trials["gamma"])
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    fewest = f", with {proved[metric].min():,.0f} components at best" if len(proved) else ""
    return Plot(figure, f"{len(proved):,} of the {len(trials):,} gammas separate{fewest}.")


def pareto(trials: pd.DataFrame, front: pd.DataFrame) -> Plot:
    figure, axes = new_figure()
    axes.plot(trials["n_components"], trials["cv_error"], "o", ms=3.5, color=GREY, alpha=0.6)
    axes.step(front["n_components"], front["cv_error"], "o-", where="pre", color=COLOURS[0])
    axes.set(xlabel="components", ylabel="cross-validated error")
    best = front.iloc[front["cv_error"].argmin()]
    lowest = (
        f"The error is lowest, {best['cv_error']:.1%}, with {best['n_components']:,} components"
    )
    return Plot(figure, f"{lowest}. The line joins the trials that no other beats on both counts.")


def _gamma_axis(axes: Axes, gammas: pd.Series) -> None:
    low, high = gammas.min(), gammas.max()
    ticks = sorted({float(f"{tick:.2g}") for tick in np.geomspace(low, high, 4)})
    axes.set(xscale="log", xlabel="gamma", xlim=(low / 1.4, high * 1.4))
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
