"""Figures of exact verdicts."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from matplotlib.ticker import NullLocator

from accentsep.report.canvas import COLOURS, GREY, literal, new_figure
from accentsep.report.summary import Plot
from accentsep.separability import Fewest

_VERDICTS = {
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
    n, codes = len(classes), list(_VERDICTS)
    cells = np.full((n, n + 1), np.nan)
    for (a, b), verdict in pairs.items():
        cells[a, b] = cells[b, a] = codes.index(verdict)
    cells[:, n] = [codes.index(verdict) for verdict in rest]
    side = float(np.clip(2.2 + 0.22 * n, 4.0, 11))
    figure, axes = new_figure(size=(side + 2.2, side))
    colours = ListedColormap([colour for _, colour in _VERDICTS.values()])
    axes.pcolormesh(cells, cmap=colours, vmin=0, vmax=2, edgecolors="white", linewidth=1)
    axes.axvline(n, color="white", linewidth=6)
    names, size = [literal(name, 16) for name in classes], min(9, 450 / n)
    axes.set_xticks(np.arange(n + 1) + 0.5, [*names, "all the rest"], rotation=90, fontsize=size)
    axes.set_yticks(np.arange(n) + 0.5, names, fontsize=size)
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    axes.set_title(f"Two classes at a time, in {where}", fontsize=10)
    keys = [Patch(color=colour, label=name) for name, colour in _VERDICTS.values()]
    shown = keys if (cells == 2).any() else keys[:2]
    axes.legend(handles=shown, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9)
    return Plot(figure, f"Each pair of classes, and each class against the rest, in {where}.")


def components_plot(
    curve: Sequence[tuple[float, Fewest, int | None]],
    control_gamma: float,
    controls: Mapping[str, Sequence[Fewest]],
) -> Plot:
    """`curve` holds a gamma, its exact answer and the perceptron's estimate."""
    figure, axes = new_figure(size=(8.4, 4.2))
    gammas, answers, estimates = zip(*curve, strict=True)

    def counts(
        at: Sequence[float], found: Sequence[Fewest], label: str, colour: str, style: str
    ) -> None:
        proved = [(fewest.count or np.nan) if fewest.proved else np.nan for fewest in found]
        axes.plot(at, proved, style, color=colour, label=label, markersize=6)
        floors = [
            f.more_than if np.isnan(k) else np.nan for f, k in zip(found, proved, strict=True)
        ]
        axes.plot(at, floors, "^", color=colour, fillstyle="none", markersize=8)

    counts(gammas, answers, "exact, proved", COLOURS[0], "o-")
    if any(estimates):
        heights = [estimate or np.nan for estimate in estimates]
        axes.plot(gammas, heights, "s--", color=COLOURS[1], label="perceptron's estimate")
    for (unit, found), colour in zip(controls.items(), COLOURS[2:], strict=False):
        counts([control_gamma] * len(found), found, f"shuffled over {unit}", colour, "x")
    everything = [*answers, *(fewest for found in controls.values() for fewest in found)]
    if not all(fewest.count and fewest.proved for fewest in everything):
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
