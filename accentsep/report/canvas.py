"""The look that every figure shares, and the one way a figure becomes a PNG."""

import io
import threading
import warnings
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager, get_font
from matplotlib.lines import Line2D
from matplotlib.text import Text
from PIL import Image

# Okabe and Ito's colour-blind safe palette. Seven colours by nine shapes tell 63 classes apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#333333")
MARKERS = "os^DvPX*<"
GREY = "#777777"
_FONT = "DejaVu Sans"
DPI = 110
DRAWING = threading.RLock()
"""matplotlib is not safe in threads, and a Dask worker runs trials in them."""


def class_style(index: int) -> dict[str, Any]:
    """The colour and marker of the class at this position, the same in every plot."""
    return {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]}


def literal(name: str, width: int = 24) -> str:
    """A user's name as a label: shortened to `width`, and never read as mathematics."""
    return literals([name], width)[0]


def literals(names: Sequence[str], width: int) -> list[str]:
    """As `literal`, but wider where shortening would make different names look alike."""
    while len({_shortened(name, width) for name in names}) < len(set(names)):
        width += 2
    return ["".join(map(_drawable, _shortened(name, width))) for name in names]


def _shortened(name: str, width: int) -> str:
    return name if len(name) <= width else f"{name[: width // 2]}…{name[-(width // 2 - 1) :]}"


def _drawable(character: str) -> str:
    """A character that no installed font has is shown as its code point, not as a box."""
    if character.isascii() or _font_with(character):
        return character.replace("$", r"\$")
    return f"[{ord(character):X}]"


@cache
def _font_with(character: str) -> str | None:
    """The family of an installed font that has this character, the usual one if it can."""
    fonts = [font for font in fontManager.ttflist if not font.name.startswith("Last Resort")]
    for font in sorted(fonts, key=lambda font: (font.name != _FONT, font.name)):
        with suppress(OSError, RuntimeError):  # removed since matplotlib listed it
            if get_font(font.fname).get_char_index(ord(character)):
                return font.name
    return None


def _add_fallback_fonts(text: Text) -> None:
    wanted = {_font_with(each) for each in text.get_text() if not each.isascii()} - {_FONT}
    if families := sorted(filter(None, wanted)):
        text.set_fontfamily([_FONT, *families])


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
        literals(classes, 16),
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
        for text in figure.findobj(Text):
            _add_fallback_fonts(text)
        figure.canvas.draw()
    return np.asarray(figure.canvas.buffer_rgba())  # type: ignore[attr-defined]


def to_png(figure: Figure, notice: str) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(draw(figure, notice)).convert("RGB").save(buffer, "png", compress_level=3)
    return buffer.getvalue()
