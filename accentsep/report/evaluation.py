"""The plot of a nested evaluation."""

from typing import Any

from matplotlib.ticker import PercentFormatter

from accentsep.report.canvas import COLOURS, GREY, literal, new_figure
from accentsep.report.summary import Plot


def accuracy_plot(scores: dict[str, dict[str, Any]]) -> Plot:
    """A panel for each split, and in it a line for each model."""
    size = (2.4 + 3.6 * len(scores), 3.6)
    figure, panels = new_figure(len(scores), size=size, sharey=True, squeeze=False)
    for axes, (split, models) in zip(panels[0], scores.items(), strict=True):
        for height, (model, values) in enumerate(models.items()):
            colour = COLOURS[0] if model == "accentsep" else GREY
            axes.hlines(height, *values["accuracy_interval"], color=colour, lw=2)
            axes.plot(values["accuracy"], height, "o", color=colour, clip_on=False)
            where, text = (min(values["accuracy"], 0.94), height), f"{values['accuracy']:.1%}"
            axes.annotate(text, where, (0, 6), textcoords="offset points", ha="center", size=9)
        axes.set_yticks(range(len(models)), list(models))
        axes.set(xlim=(0, 1), ylim=(len(models) - 0.5, -0.7), xlabel="accuracy")
        axes.set_title(literal(split, 60), fontsize=10)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(axis="x", alpha=0.25)
    return Plot(figure, "Accuracy on held-out rows, with 95% intervals.")
