"""Figures of exact verdicts."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.ticker import NullLocator

from accentsep.report.canvas import COLOURS, GREY, WIDTH, legend_above, new_figure
from accentsep.report.matrices import matrix, worst_classes
from accentsep.report.summary import Plot
from accentsep.runtime.console import count
from accentsep.separability import FewestComponents
from accentsep.separability.analysis import GammaResult
from accentsep.separability.controls import Control

VERDICTS = {
    True: ("separable", "#9ED0F0"),
    False: ("not separable", "#B34700"),
    None: ("undecided", GREY),
}


def pairs_plot(
    pairs: Mapping[tuple[int, int], bool | None],
    rest: Sequence[bool | None],
    classes: tuple[str, ...],
    where: str,
) -> Plot:
    n, codes = len(classes), list(VERDICTS)
    cells = np.full((n, n + 1), np.nan)
    for (a, b), verdict in pairs.items():
        cells[a, b] = cells[b, a] = codes.index(verdict) / 2
    cells[:, n] = [codes.index(verdict) / 2 for verdict in rest]
    shown, cut = worst_classes(cells[:, :n])
    names = [classes[code] for code in shown]
    colours = ListedColormap([colour for _, colour in VERDICTS.values()])
    figure, axes = matrix(
        cells[np.ix_(shown, np.append(shown, n))], names, [*names, "rest"], cmap=colours
    )
    axes.axvline(len(shown), color="white", linewidth=4)
    for verdict, (name, colour) in VERDICTS.items():
        if verdict in (*pairs.values(), *rest):
            axes.plot([], "s", color=colour, label=name)
    legend_above(axes, 3)
    blocked = (cells[:, :n] == codes.index(False) / 2).sum(axis=1)
    finding = "No pair of classes is proved inseparable"
    if blocked.any():
        others = count(blocked.max(), "other class", "other classes")
        finding = (
            f"'{classes[blocked.argmax()]}' cannot be separated from {others}, the most of any"
        )
    caption = f"{finding}, in {where}. The last column sets a class against all the rest.{cut}"
    return Plot(figure, caption, in_report=len({*pairs.values()}) > 1)


def components_plot(
    by_gamma: list[GammaResult], best_gamma: float, controls: list[Control]
) -> Plot:
    figure, axes = new_figure(size=(WIDTH, 3.8))
    gammas, answers = [each.gamma or 0.0 for each in by_gamma], [each.fewest for each in by_gamma]

    def draw_counts(at: list[float], found: list[FewestComponents], fmt: str, **style: str) -> None:
        axes.plot(at, [each.proved_count or np.nan for each in found], fmt, **style)
        bounds = [np.nan if each.proved_count else each.more_than for each in found]
        axes.plot(at, bounds, "^", color=style["color"], fillstyle="none", markersize=8)

    draw_counts(gammas, answers, "o-", color=COLOURS[0], label="true labels")
    if any(each.perceptron for each in by_gamma):
        estimates = [each.perceptron or np.nan for each in by_gamma]
        axes.plot(gammas, estimates, "s--", color=COLOURS[1], label="perceptron's estimate")
    for control, colour in zip(controls, COLOURS[2:], strict=False):
        if found := control.counts:
            label = f"shuffled {control.unit}"
            draw_counts([best_gamma] * len(found), found, "x", color=colour, label=label)
            answers = answers + found
    if not all(fewest.proved_count for fewest in answers):
        axes.plot([], [], "^", color=GREY, fillstyle="none", label="more than this")
    axes.set(xscale="log", xlabel="gamma", ylabel="kernel components")
    axes.set_ylim(0, max(1.0, 1.08 * axes.dataLim.y1))
    ticks = gammas[:: 1 + (len(gammas) - 1) // 7]
    axes.set_xticks(ticks, [f"{gamma:.2g}" for gamma in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
    legend_above(axes)
    proved = sorted(filter(None, (each.fewest.proved_count for each in by_gamma)))
    finding = "No gamma was proved to separate the classes with the components that were tried."
    if proved:
        most = f", against {proved[-1]:,} at worst" if proved[-1] > proved[0] else ""
        finding = f"The classes separate with {proved[0]:,} at gamma {best_gamma:.3g}{most}."
    caption = f"The kernel components needed at each gamma. {finding}"
    if any(control.counts for control in controls):
        caption += (
            " Shuffled labels, each at its own best gamma, are drawn at the true labels' best."
        )
    return Plot(figure, caption)
