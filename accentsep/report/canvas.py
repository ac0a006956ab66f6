"""The look that every figure shares, and the one way a figure becomes a file."""

import io
import textwrap
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import cache
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager, get_font
from matplotlib.lines import Line2D
from matplotlib.patheffects import Normal
from matplotlib.text import Text
from PIL import Image

from accentsep.runtime.console import shortened

# Okabe and Ito's colour-blind safe palette. Seven colours by nine shapes tell 63 classes apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#333333")
MARKERS = "os^DvPX*<"
GREY = "#777777"
_FONT = "DejaVu Sans"
DPI = 110
WIDTH = 4.7
"""Inches. Text of 9 points stays legible at a phone's width, and in a journal's column."""
_SETTINGS: Any = {
    "text.usetex": False,
    "svg.fonttype": "none",  # text stays text, which can be searched and edited
    "svg.hashsalt": "accentsep",
    "savefig.bbox": None,
}
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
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
    return ["".join(map(_drawable, name)) for name in shortened(names, width)]


def _drawable(character: str) -> str:
    """A character that no installed font has is shown as its code point, not as a box."""
    if character.isprintable() and (character.isascii() or _font_with(character)):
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
        text.set_fontfamily([_FONT, *families, "sans-serif"])


def new_figure(
    columns: int = 1, rows: int = 1, size: tuple[float, float] = (WIDTH, 3.2), **options: Any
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


def legend_above(axes: Axes, columns: int = 2) -> None:
    """Beside the axes, a legend would leave them no room on a phone."""
    style: Any = {"frameon": False, "fontsize": 9, "columnspacing": 1, "handletextpad": 0.5}
    entries = axes.get_legend_handles_labels()
    axes.figure.legend(*entries, loc="outside upper center", ncols=columns, **style)


@contextmanager
def _drawing(figure: Figure, notice: str) -> Iterator[None]:
    if notice:
        lines = textwrap.wrap(literal(notice, 160), int(14 * figure.get_figwidth()))
        figure.supxlabel("\n".join(lines), fontsize=8.5, color=GREY)
    with DRAWING, warnings.catch_warnings(), mpl.rc_context(_SETTINGS):
        warnings.filterwarnings("ignore", "Glyph .* missing")
        for text in figure.findobj(Text):
            _add_fallback_fonts(text)
        yield


def draw(figure: Figure, notice: str) -> np.ndarray:
    """Render the figure with the table's notice under it, and return its RGBA pixels."""
    with _drawing(figure, notice):
        figure.canvas.draw()
    return np.asarray(figure.canvas.buffer_rgba())  # type: ignore[attr-defined]


def to_png(figure: Figure, notice: str) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(draw(figure, notice)).convert("RGB").save(buffer, "png", compress_level=3)
    return buffer.getvalue()


@contextmanager
def _outlined(figure: Figure) -> Iterator[None]:
    """Text as shapes. Publishers refuse Type 3 fonts, and Type 42 would double the time to draw."""
    texts = [text for text in figure.findobj(Text) if not text.get_path_effects()]
    for text in texts:
        text.set_path_effects([Normal()])
    yield
    for text in texts:
        text.set_path_effects([])


def to_vector(figure: Figure, notice: str, *formats: str) -> list[bytes]:
    """The figure as "svg" or "pdf". It is laid out once: `savefig` would draw each format twice."""
    buffers, engine = {name: io.BytesIO() for name in formats}, figure.get_layout_engine()
    with _drawing(figure, notice):
        if engine:
            engine.execute(figure)
        figure.set_layout_engine(None)
        for name, buffer in buffers.items():
            with _outlined(figure) if name == "pdf" else nullcontext():
                figure.savefig(buffer, format=name, dpi=300, metadata=_UNDATED[name])
        figure.set_layout_engine(engine)
    return [buffer.getvalue() for buffer in buffers.values()]
