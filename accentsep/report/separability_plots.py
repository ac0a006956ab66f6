"""Figures of exact verdicts."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from matplotlib.ticker import NullLocator

from accentsep.report.canvas import COLOURS, GREY, literals, new_figure
from accentsep.report.summary import Plot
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
        cells[a, b] = cells[b, a] = codes.index(verdict)
    cells[:, n] = [codes.index(verdict) for verdict in rest]
    side = float(np.clip(2.2 + 0.22 * n, 4.0, 11))
    figure, axes = new_figure(size=(side + 2.2, side))
    colours = ListedColormap([colour for _, colour in VERDICTS.values()])
    axes.pcolormesh(cells, cmap=colours, vmin=0, vmax=2, edgecolors="white", linewidth=1)
    axes.axvline(n, color="white", linewidth=6)
    names, size = literals(classes, 16), min(9, 450 / n)
    axes.set_xticks(np.arange(n + 1) + 0.5, [*names, "all the rest"], rotation=90, fontsize=size)
    axes.set_yticks(np.arange(n) + 0.5, names, fontsize=size)
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    axes.set_title(f"Two classes at a time, in {where}", fontsize=10)
    keys = [Patch(color=colour, label=name) for name, colour in VERDICTS.values()]
    shown = keys if (cells == 2).any() else keys[:2]
    axes.legend(handles=shown, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9)
    return Plot(figure, f"Each pair of classes, and each class against the rest, in {where}.")


def components_plot(
    by_gamma: list[GammaResult], best_gamma: float, controls: list[Control]
) -> Plot:
    figure, axes = new_figure(size=(8.4, 4.2))
    gammas, answers = [each.gamma or 0.0 for each in by_gamma], [each.fewest for each in by_gamma]

    def draw_counts(at: list[float], found: list[FewestComponents], fmt: str, **style: str) -> None:
        axes.plot(at, [each.proved_count or np.nan for each in found], fmt, **style)
        bounds = [np.nan if each.proved_count else each.more_than for each in found]
        axes.plot(at, bounds, "^", color=style["color"], fillstyle="none", markersize=8)

    draw_counts(gammas, answers, "o-", color=COLOURS[0], label="exact, proved")
    if any(each.perceptron for each in by_gamma):
        estimates = [each.perceptron or np.nan for each in by_gamma]
        axes.plot(gammas, estimates, "s--", color=COLOURS[1], label="perceptron's estimate")
    for control, colour in zip(controls, COLOURS[2:], strict=False):
        if found := control.counts:
            label = f"shuffled over {control.unit}"
            draw_counts([best_gamma] * len(found), found, "x", color=colour, label=label)
            answers = answers + found
    if not all(fewest.proved_count for fewest in answers):
        axes.plot([], [], "^", color=GREY, fillstyle="none", label="more than this")
    axes.set(xscale="log", xlabel="gamma", ylabel="kernel components")
    axes.set_ylim(0, max(1.0, 1.08 * axes.dataLim.y1))
    ticks = gammas[:: 1 + (len(gammas) - 1) // 7]
    axes.set_xticks(ticks, [f"{gamma:.2g}" for gamma in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_title("Components needed to separate the classes", fontsize=10)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9)
    caption = (
        "The fewest kernel components that separate the classes at each gamma. The perceptron's "
        "estimate is drawn where it ended without errors. Shuffles, each at its own best gamma, "
        "are drawn above the true labels' best."
    )
    return Plot(figure, caption)
