"""The two plots of a fitted model: its confusion matrix, and the rows in its space.

Every trial of a study draws both. So matplotlib draws once what never changes (frame, labels,
legend, markers, digits), and each plot stamps its own numbers on a copy, in palette colours.
"""

import io
import threading
from functools import cache, lru_cache

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from PIL import Image

from accentsep.report.canvas import (
    COLOURS,
    DPI,
    class_legend,
    class_style,
    draw,
    literal,
    new_figure,
)
from accentsep.report.summary import Plot

MAX_POINTS = 4000
_SHADES = 16
# The palette: ramps from white to black and to each class colour, then the matrix's blues.
_INKS = np.array([(0, 0, 0), *map(to_rgb, COLOURS)])
_RAMPS = 1 - np.linspace(0, 1, _SHADES)[None, :, None] * (1 - _INKS[:, None, :])
_BLUES = colormaps["Blues"](np.linspace(0, 0.6, 64))[:, :3]
_PALETTE = (255 * np.vstack([_RAMPS.reshape(-1, 3), _BLUES])).round().astype(np.uint8)
_FIRST_BLUE = len(_PALETTE) - len(_BLUES)
_DRAWING = threading.Lock()  # a Dask worker runs trials in threads

Box = tuple[int, int, int, int]


def confusion_plot(counts: np.ndarray, classes: tuple[str, ...], title: str, notice: str) -> Plot:
    n = len(classes)
    background, (left, top, right, bottom) = _confusion_frame(tuple(classes), title, notice)
    pixels = background.copy()
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    shades = (_FIRST_BLUE + shares * (len(_BLUES) - 1)).round().astype(np.uint8)
    xs, ys = (
        np.linspace(left, right, n + 1).astype(int),
        np.linspace(top, bottom, n + 1).astype(int),
    )
    pixels[top:bottom, left:right] = shades.repeat(np.diff(ys), 0).repeat(np.diff(xs), 1)
    size = min(9.0, round(0.95 * (xs[1] - xs[0]) / max(2, len(str(counts.max()))), 1))
    if size >= 5:
        for row, column in zip(*np.nonzero(counts), strict=True):
            centre = (xs[column] + xs[column + 1]) // 2, (ys[row] + ys[row + 1]) // 2
            _write(pixels, str(counts[row, column]), size, *centre)
    return _plot(_png(pixels), f"{title}. Each row is shaded by its share of the true class.")


def projection_plot(
    points: np.ndarray,
    y: np.ndarray,
    classes: tuple[str, ...],
    title: str,
    notice: str,
    axis_labels: tuple[str, str] = ("component 1", "component 2"),
) -> Plot:
    """The first two columns of `points`; a single column is drawn against the class."""
    shown = np.random.default_rng(0).permutation(len(y))[:MAX_POINTS]
    if points.shape[1] == 1:
        points, axis_labels = np.column_stack([points, y]), (axis_labels[0], "class")
    frame = _projection_frame(tuple(classes), title, notice, tuple(axis_labels))
    background, (left, top, right, bottom) = frame
    pixels = background.copy()
    xs, x_ticks = _place(points[shown, 0], left, right)
    ys, y_ticks = _place(points[shown, 1], bottom, top)
    for label, x in x_ticks:
        pixels[bottom : bottom + 5, x] = _SHADES - 1
        _write(pixels, label, 8.5, x, bottom + 14)
    for label, height in y_ticks:
        pixels[height, left - 5 : left] = _SHADES - 1
        _write(pixels, label, 8.5, left - 8, height, align=1.0)
    stamps = _markers(len(classes), 4.5 if len(shown) <= 1200 else 3.2)[y[shown]]
    row, down, across = np.nonzero(stamps)
    middle = stamps.shape[1] // 2
    pixels[ys[row] + down - middle, xs[row] + across - middle] = stamps[row, down, across]
    sample = f" A random {len(shown):,} of the rows are shown." if len(shown) < len(y) else ""
    return _plot(_png(pixels), f"{title}.{sample}")


def _plot(png: bytes, caption: str) -> Plot:
    plot = Plot(Figure(), caption)
    plot.png = png
    return plot


def _place(values: np.ndarray, start: int, end: int) -> tuple[np.ndarray, list[tuple[str, int]]]:
    """The pixel of each value along one axis, and that axis's ticks."""
    low, high = values.min(), values.max()
    margin = 0.04 * (high - low) if high - low > 1e-9 * abs(high) else 1.0 + abs(high)
    span = [low - margin, high + margin]
    ticks = [tick for tick in MaxNLocator(5).tick_values(*span) if span[0] <= tick <= span[1]]
    labels = [f"{tick if abs(tick) > 1e-9 * margin else 0:.4g}" for tick in ticks]
    at = np.interp(np.concatenate([values, ticks]), span, [start, end]).round().astype(int)
    return at[: len(values)], list(zip(labels, at[len(values) :], strict=True))


@lru_cache(8)
def _confusion_frame(classes: tuple[str, ...], title: str, notice: str) -> tuple[np.ndarray, Box]:
    n = len(classes)
    side = float(np.clip(2.2 + 0.26 * n, 4.2, 12))
    names = [literal(name, 16) for name in classes]
    figure, axes = new_figure(size=(side + 0.6, side))
    size = min(9, 500 / n)
    axes.set(xlim=(-0.5, n - 0.5), ylim=(n - 0.5, -0.5), xlabel="predicted", ylabel="true")
    long = max(map(len, names)) * n > 45 and max(map(len, names)) > 2
    axes.set_xticks(range(n), names, rotation=90 if long else 0, fontsize=size)
    axes.set_yticks(range(n), names, fontsize=size)
    return _frame(figure, axes, title, notice)


@lru_cache(8)
def _projection_frame(
    classes: tuple[str, ...], title: str, notice: str, axis_labels: tuple[str, ...]
) -> tuple[np.ndarray, Box]:
    figure, axes = new_figure(size=(5.6 + 0.9 * ((len(classes) - 1) // 15), 4.2))
    axes.set(xticks=[], yticks=[])
    axes.set_xlabel(literal(axis_labels[0], 50), labelpad=18)
    axes.set_ylabel(literal(axis_labels[1], 50), labelpad=42)
    class_legend(axes, classes)
    return _frame(figure, axes, title, notice)


def _frame(figure: Figure, axes: Axes, title: str, notice: str) -> tuple[np.ndarray, Box]:
    """The figure in palette colours, and the pixel box of its axes."""
    axes.set_title(literal(title, 70), fontsize=10, wrap=True)
    with _DRAWING:
        rgb = np.ascontiguousarray(draw(figure, notice))
    colours, which = np.unique(rgb.view(np.uint32), return_inverse=True)
    distances = colours.view(np.uint8).reshape(-1, 1, 4)[..., :3] - _PALETTE[:_FIRST_BLUE].astype(
        int
    )
    pixels = (
        (distances**2).sum(axis=2).argmin(axis=1).astype(np.uint8)[which].reshape(rgb.shape[:2])
    )
    left, low, right, high = (round(edge) for edge in axes.get_window_extent().extents)
    return pixels, (left + 1, len(pixels) - high, right, len(pixels) - low)


def _coverage(figure: Figure) -> np.ndarray:
    """How much black ink each pixel of a small figure has, in shades."""
    canvas = FigureCanvasAgg(figure)
    with _DRAWING:
        canvas.draw()
    return ((255 - np.asarray(canvas.buffer_rgba())[..., 0]) // (256 // _SHADES)).astype(np.uint8)


@cache
def _glyph(character: str, size: float) -> np.ndarray:
    figure = Figure((size / 72, 1.2 * size / 72), DPI, facecolor="white")
    figure.text(0, 0.24, character, fontsize=size, color="black")
    ink = _coverage(figure)
    return ink[:, : np.flatnonzero(ink.any(axis=0)).max() + 1]


@lru_cache(4096)
def _word(text: str, size: float) -> np.ndarray:
    return np.hstack([_glyph(character, size) for character in text])


def _write(pixels: np.ndarray, text: str, size: float, x: int, y: int, align: float = 0.5) -> None:
    ink = _word(text, size)
    top = y - len(ink) // 2
    left = min(max(0, x - int(align * ink.shape[1])), pixels.shape[1] - ink.shape[1])
    np.copyto(pixels[top : top + len(ink), left : left + ink.shape[1]], ink, where=ink > 3)


@cache
def _markers(n_classes: int, size: float) -> np.ndarray:
    """(classes, 11, 11): each class's marker in its own ramp, and 0 where it is clear."""
    stamps = []
    for index in range(n_classes):
        figure = Figure((11.01 / DPI, 11.01 / DPI), DPI, facecolor="white")
        axes = figure.add_axes((0, 0, 1, 1), xlim=(-1, 1), ylim=(-1, 1))
        axes.set_axis_off()
        axes.plot(0, 0, color="black", marker=class_style(index)["marker"], ms=size, mew=0)
        ink = _coverage(figure)
        stamps.append(np.where(ink > 3, ink + _SHADES * (1 + index % len(COLOURS)), 0))
    return np.array(stamps, dtype=np.uint8)


def _png(pixels: np.ndarray) -> bytes:
    image = Image.fromarray(pixels)
    image.putpalette(_PALETTE.tobytes())
    buffer = io.BytesIO()
    image.save(buffer, "png", compress_level=1)
    return buffer.getvalue()
