"""Options in, a labelled table out."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from accentsep.data.dataset import Dataset
from accentsep.errors import InputError
from accentsep.settings.data import DataOptions, SourceOptions

ACCENT = "accent-mfcc-data-1.csv"


class Rows(NamedTuple):
    X: np.ndarray
    labels: np.ndarray | None
    lines: np.ndarray
    names: list[str] | None
    notice: str


def _read(data: Any) -> tuple[Path, pd.DataFrame, int]:
    path = Path(data)
    if data == "demo":
        path = Path(__file__).with_name("demo.csv")
    if data == "uci-accent":
        path = Path(os.environ.get("ACCENTSEP_DATA_DIR", ".")) / ACCENT
    if not path.is_file():
        raise InputError(f"{path} does not exist; check the path.")
    first = pd.read_csv(path, sep=None, engine="python", header=None, nrows=1)
    header = first.select_dtypes("number").empty
    frame = pd.read_csv(path, sep=None, engine="python", header=0 if header else None)
    if not header:
        frame.columns = [f"column {number + 1}" for number in frame.columns]
    return path, frame, 1 + header


def load(options: DataOptions) -> Dataset:
    path, frame, start = _read(options.data)

    def column(word: str) -> str:
        return word if word in frame else frame.columns[int(word) - 1]

    texts = [name for name in frame.select_dtypes(exclude="number") if not frame[name].is_unique]
    label = column(options.label) if options.label else [*texts, frame.columns[-1]][0]
    group = column(options.group) if options.group else None
    group = group or ("speaker" if "speaker" in frame else None)
    numbers = frame.drop(columns=[label, *map(column, options.drop), *([group] if group else [])])
    numbers = numbers.select_dtypes("number")
    labels = frame[label].to_numpy()
    if options.positive:
        labels = np.where(labels.astype(str) == options.positive, options.positive, "rest")
    classes, y = np.unique(labels, return_inverse=True)
    rows = np.arange(len(frame))
    groups = pd.factorize(frame[group])[0] if group else None
    inferred = path.name == ACCENT and not group
    return Dataset(
        name="uci-accent" if options.data == "uci-accent" else path.name,
        X=np.ascontiguousarray(numbers, dtype=float),
        y=y,
        classes=tuple(map(str, classes)),
        features=tuple(numbers),
        label=label,
        lines=rows + start,
        groups=(rows + 1) // 15 if inferred else groups,
        group_noun="inferred speakers" if inferred else "groups",
        positive=options.positive,
    )


def load_rows(
    options: SourceOptions,
    features: Sequence[str],
    label: str,
    positive: str | None = None,
    audio: dict[str, Any] | None = None,
) -> Rows:
    _, frame, start = _read(options.data)
    labels = frame[label].to_numpy().astype(str) if label in frame else None
    X = np.ascontiguousarray(frame[list(features)], dtype=float)
    return Rows(X, labels, np.arange(len(X)) + start, None, "")
