"""The two figures of a fitted model: its confusion matrix, and the rows in its space.

Every trial of a study logs both, so each figure is a fixed frame plus a few artists that `update`
changes. A trial redraws only those artists (blitting).
"""

import io
from functools import lru_cache
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.colors import to_rgba_array
from matplotlib.markers import TICKDOWN, TICKLEFT
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import IdentityTransform
from PIL import Image

from accentsep.report.canvas import (
    COLOURS,
    DRAWING,
    class_legend,
    class_style,
    draw,
    literal,
    literals,
    new_figure,
)
from accentsep.report.summary import Plot

MAX_POINTS = 4000
_BLUES = colormaps["Blues"].resampled(54)(np.arange(33))[:, :3]


def confusion_plot(counts: np.ndarray, classes: tuple[str, ...], title: str) -> Plot:
    matrix = _ConfusionMatrix(classes, title)
    matrix.update(counts)
    return Plot(matrix.figure, f"{title}. Each row is shaded by its share of the true class.")


def trial_plots(
    counts: np.ndarray | None,
    points: np.ndarray,
    y: np.ndarray,
    classes: tuple[str, ...],
    axis_labels: tuple[str, str],
    notice: str | None,
) -> dict[str, bytes]:
    """A trial's figures as PNG files, by name. Safe to call from several threads."""
    title, labels = "The rows in this trial's space", _axis_labels(points, axis_labels)
    with DRAWING:
        images = {"projection.png": _blit(_Projection, (classes, title, labels), notice, points, y)}
        if counts is not None:
            frame = (classes, "Held-out rows")
            images["confusion.png"] = _blit(_ConfusionMatrix, frame, notice, counts)
    return {name: _palette_png(image) for name, image in images.items()}


class _ConfusionMatrix:
    def __init__(self, classes: tuple[str, ...], title: str) -> None:
        n = len(classes)
        side = float(np.clip(2.2 + 0.26 * n, 4.2, 12))
        self.figure, axes = new_figure(size=(side + 0.6, side))
        self.cell_points = 72 * (side - 1.2) / n
        edges = np.arange(n + 1) - 0.5
        self.cells = axes.pcolormesh(edges, edges, np.zeros((n, n)), zorder=0)
        self.cells.set_array(None)
        self.counts = _Numbers(axes)
        self.artists: list[Artist] = [self.cells, self.counts, *axes.spines.values()]
        names, size = literals(classes, 16), min(9, 500 / n)
        longest = max(map(len, names))
        upright = longest * n > 45 and longest > 2
        axes.set_xticks(range(n), names, rotation=90 if upright else 0, fontsize=size)
        axes.set_yticks(range(n), names, fontsize=size)
        axes.set(xlim=edges[[0, -1]], ylim=edges[[-1, 0]], xlabel="predicted", ylabel="true")
        axes.set_title(literal(title, 70), fontsize=10, wrap=True)

    def update(self, counts: np.ndarray) -> None:
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        self.cells.set_facecolor(_BLUES[np.rint(shares * (len(_BLUES) - 1)).astype(int).ravel()])
        size = min(9.0, round(1.4 * self.cell_points / max(2, len(str(counts.max()))), 1))
        rows, columns = np.nonzero(counts * (size >= 5))  # smaller digits cannot be read
        paths = [_text_path(str(count), size, "centre") for count in counts[rows, columns]]
        self.counts.update_texts(paths, np.column_stack([columns, rows]))


class _Projection:
    def __init__(self, classes: tuple[str, ...], title: str, axis_labels: tuple[str, str]) -> None:
        self.figure, axes = new_figure(size=(5.6 + 0.9 * ((len(classes) - 1) // 15), 4.2))
        styles = map(class_style, range(len(classes)))
        self.points = [axes.plot([], ls="", mew=0, **style)[0] for style in styles]
        self.tick_labels = _Numbers(axes)
        tick = {"ls": "", "c": "black", "ms": 3.5, "mew": 0.8, "clip_on": False, "in_layout": False}
        self.ticks = [axes.plot([], marker=side, **tick)[0] for side in (TICKDOWN, TICKLEFT)]
        self.artists: list[Artist] = [*self.points, self.tick_labels, *self.ticks]
        axes.set(xticks=[], yticks=[], xlim=(0, 1), ylim=(0, 1))
        axes.set_xlabel(literal(axis_labels[0], 50), labelpad=18)
        axes.set_ylabel(literal(axis_labels[1], 50), labelpad=42)
        axes.set_title(literal(title, 70), fontsize=10, wrap=True)
        class_legend(axes, classes)

    def update(self, points: np.ndarray, y: np.ndarray) -> None:
        shown = np.random.default_rng(0).permutation(len(y))[:MAX_POINTS]
        across, x_ticks, x_labels = _unit_axis(points[shown, 0])
        up, y_ticks, y_labels = _unit_axis(points[shown, 1] if points.shape[1] > 1 else y[shown])
        for code, line in enumerate(self.points):
            own = y[shown] == code
            line.set_data(across[own], up[own])
            line.set_markersize(4.5 if len(shown) <= 1200 else 3.2)
            line.set_zorder(2 - own.sum() / len(own))  # a large class must not hide a small one
        self.ticks[0].set_data(x_ticks, 0 * x_ticks)
        self.ticks[1].set_data(0 * y_ticks, y_ticks)
        paths = [_text_path(label, 8.5, "below") for label in x_labels]
        paths += [_text_path(label, 8.5, "left") for label in y_labels]
        self.tick_labels.update_texts(paths, np.vstack([tick.get_xydata() for tick in self.ticks]))


class _Numbers(PathCollection):
    """Many short texts as one artist: 30 of them draw in 0.4 ms, against 18 ms as `Text`."""

    def __init__(self, axes: Axes) -> None:
        super().__init__([], [1], offset_transform=axes.transData, facecolor="black", linewidth=0)
        self.set(transform=IdentityTransform(), clip_on=False, in_layout=False, snap=False)
        axes.add_collection(self, autolim=False)

    def update_texts(self, paths: list[Path], positions: np.ndarray) -> None:
        self.set_paths(paths)
        self.set_offsets(positions)


@lru_cache(4096)
def _text_path(text: str, size: float, side: str) -> Path:
    """The text's outline in points, centred on the origin, or below or left of it."""
    glyphs, advances = zip(*(_glyph(character, size) for character in text), strict=True)
    vertices = [
        each.vertices + np.array([x, 0])
        for each, x in zip(glyphs, np.cumsum([0, *advances[:-1]]), strict=True)
    ]
    width, height = sum(advances), 0.73 * size
    x = width + 6 if side == "left" else width / 2
    y = height + 7 if side == "below" else height / 2
    return Path(np.vstack(vertices) - (x, y), np.concatenate([each.codes for each in glyphs]))


@lru_cache(256)
def _glyph(character: str, size: float) -> tuple[Any, float]:
    """A character's outline and advance. Laying out a whole number would take 2 ms."""
    return TextPath((0, 0), character, size), size * (0.34 if character in ".-" else 0.636)


def _axis_labels(points: np.ndarray, labels: tuple[str, str]) -> tuple[str, str]:
    return labels[0], labels[1] if points.shape[1] > 1 else "class"


def _unit_axis(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The values and some round ticks, mapped into 0 to 1, and the ticks' labels."""
    low, high = values.min(), values.max()
    margin = 0.04 * (high - low) if high - low > 1e-9 * abs(high) else 1.0 + abs(high)
    low, high = low - margin, high + margin
    ticks = np.array([t for t in MaxNLocator(5).tick_values(low, high) if low <= t <= high])
    labels = [f"{tick if abs(tick) > 1e-9 * margin else 0:.4g}" for tick in ticks]
    return (values - low) / (high - low), (ticks - low) / (high - low), labels


@lru_cache(8)
def _with_background(kind: type, frame: tuple[Any, ...], notice: str | None) -> tuple[Any, Any]:
    """A figure, and its pixels without the artists that change."""
    plot = kind(*frame)
    for artist in plot.artists:
        artist.set_animated(True)
    draw(plot.figure, notice or "")
    return plot, plot.figure.canvas.copy_from_bbox(plot.figure.bbox)


def _blit(kind: type, frame: tuple[Any, ...], notice: str | None, *data: np.ndarray) -> Image.Image:
    plot, background = _with_background(kind, frame, notice)
    plot.update(*data)
    plot.figure.canvas.restore_region(background)
    for artist in sorted(plot.artists, key=Artist.get_zorder):
        plot.figure.draw_artist(artist)
    return Image.fromarray(np.asarray(plot.figure.canvas.buffer_rgba())).convert("RGB")


def _palette() -> Image.Image:
    """The matrix's blues, and ramps from white to black and to each class's colour."""
    inks = to_rgba_array(["black", *COLOURS])[:, :3]
    ramps = np.linspace(np.ones_like(inks), inks, 12).reshape(-1, 3)
    image = Image.new("P", (1, 1))
    image.putpalette(np.rint(255 * np.vstack([ramps, _BLUES])).astype(np.uint8).tobytes())
    return image


_PALETTE = _palette()


def _palette_png(image: Image.Image) -> bytes:
    """With a fixed palette a PNG takes 2 ms to encode, against 7 ms in full colour."""
    buffer = io.BytesIO()
    image.quantize(palette=_PALETTE, dither=Image.Dither.NONE).save(buffer, "png", compress_level=1)
    return buffer.getvalue()
