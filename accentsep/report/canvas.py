"""The look that every figure shares, and the one way a figure becomes a PNG."""

import io
import threading
import warnings
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from PIL import Image

# Okabe and Ito's colour-blind safe palette. Seven colours by nine shapes tell 63 classes apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#333333")
MARKERS = "os^DvPX*<"
GREY = "#777777"
DPI = 110
DRAWING = threading.RLock()
"""matplotlib is not safe in threads, and a Dask worker runs trials in them."""


def class_style(index: int) -> dict[str, Any]:
    """The colour and marker of the class at this position, the same in every plot."""
    return {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]}


def literal(name: str, width: int = 24) -> str:
    """A user's name as a label: shortened to `width`, and never read as mathematics."""
    if len(name) > width:
        name = f"{name[: width // 2]}…{name[-(width // 2 - 1) :]}"
    return name.replace("$", r"\$")


def new_figure(
    columns: int = 1, rows: int = 1, size: tuple[float, float] = (7.0, 4.4), **options: Any
) -> tuple[Figure, Any]:
    """A figure and its axes, as `subplots` gives them. No global state is touched."""
    figure = Figure(figsize=size, dpi=DPI, layout="constrained", facecolor="white")
    FigureCanvasAgg(figure)
    axes = figure.subplots(rows, columns, **options)
    for panel in figure.axes:
        panel.spines[["top", "right"]].set_visible(False)
        panel.tick_params(labelsize=9)
    return figure, axes


def class_legend(axes: Axes, classes: tuple[str, ...]) -> None:
    handles = [Line2D([], [], linestyle="", **class_style(i)) for i in range(len(classes))]
    axes.legend(
        handles,
        [literal(name, 16) for name in classes],
        loc="upper left",
        bbox_to_anchor=(1.0, 1.0),
        ncols=1 + (len(classes) - 1) // 15,
        frameon=False,
        fontsize=9,
        handletextpad=0.1,
        columnspacing=0.4,
    )


def draw(figure: Figure, notice: str) -> np.ndarray:
    """Render the figure with the table's notice under it, and return its RGBA pixels."""
    if notice:
        figure.supxlabel(literal(notice, 160), fontsize=7.5, color=GREY, wrap=True)
    with DRAWING, warnings.catch_warnings(), mpl.rc_context({"text.usetex": False}):
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.canvas.draw()
    return np.asarray(figure.canvas.buffer_rgba())  # type: ignore[attr-defined]


def to_png(figure: Figure, notice: str) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(draw(figure, notice)).convert("RGB").save(buffer, "png", compress_level=3)
    return buffer.getvalue()
