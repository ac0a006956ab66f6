"""Synthesised tables for the audit: honest ones of many kinds, and ones with a planted leak."""

from typing import NamedTuple

import numpy as np
import pandas as pd

FEATURES = ("normal", "correlated", "skewed", "rounded", "ratings", "counts", "flags", "clusters")
ORDERS = ("shuffled", "by class", "by a feature", "by class and a feature")
LEAKS = ("recoding", "clock", "group", "crossed group", "stem", "copies", "neighbours")


def honest_table(seed: int, rows: int = 0, width: int = 0, kind: str = "") -> pd.DataFrame:
    """Independent rows. In a third of the tables, one feature separates the classes."""
    random = np.random.default_rng(seed)
    rows = rows or random.choice([30, 60, 150, 500, 2000])
    width = width or random.choice([1, 2, 3, 6, 12, 40, 300])
    kind, order, classes = kind or random.choice(FEATURES), random.choice(ORDERS), 2 + seed % 4
    y = random.permutation(np.arange(rows) % classes)
    X = random.normal(size=(rows, width))
    if kind in ("correlated", "ratings"):
        X = 0.5 * X + random.normal(size=(rows, 2)) @ random.normal(size=(2, width))
    if kind == "clusters":
        X += 3 * random.normal(size=(6, width))[random.integers(6, size=rows)]
    X += random.choice([0, 0.5, 1]) * random.normal(size=(classes, width))[y]
    X = {
        "skewed": lambda: np.exp(X),
        "rounded": lambda: np.rint(500 + X * random.choice([2, 10, 50])),
        "ratings": lambda: np.rint(X + 4).clip(1, 7),
        "counts": lambda: random.poisson(np.exp(X.clip(max=4))).astype(float),
        "flags": lambda: (X > 0.5) + 0.0 * X,
    }.get(kind, lambda: X)()
    if seed % 3 == 0:
        X[:, 0] = np.round(20 * y + random.normal(0, 2, rows), random.choice([0, 1, 6]))
    frame = pd.DataFrame(X).add_prefix("f").assign(label=[f"c{code}" for code in y])
    keys = ["label"] * ("class" in order) + ["f0"] * ("feature" in order)
    frame = frame.sort_values(keys, kind="stable").reset_index(drop=True)
    return frame.assign(
        file=[f"{name}_{row:04}.wav" for row, name in enumerate(frame["label"])],
        room=random.choice(list("abcdefgh"), rows),
    )


class Planted(NamedTuple):
    frame: pd.DataFrame
    column: str
    """The leaking column, if there is one."""
    units: np.ndarray
    """(rows,) the speaker or the original of each row."""


def leaky_table(seed: int, leak: str, column: str = "extra") -> Planted:
    """Noise, with one leak in a random place, order and type."""
    random = np.random.default_rng(seed)
    classes, width = random.integers(2, 5), random.choice([4, 12, 40, 300])
    count, repeats = classes * random.integers(6, 15), random.integers(4, 12)
    units = np.repeat(np.arange(count), repeats)
    y = np.arange(len(units)) % classes if leak == "crossed group" else units * classes // count
    X = random.normal(size=(len(units), width))
    if leak == "copies":
        X = X[units] + random.choice([1e-4, 0.02]) * X
    elif leak not in ("recoding", "clock"):
        X += random.uniform(1, 3) * random.normal(size=(count, width))[units]
    frame = pd.DataFrame(X * 10.0 ** random.integers(-3, 4, width)).add_prefix("f")
    frame["label"] = [f"c{code}" for code in y]

    numbers = random.choice([np.arange(count), random.choice(9000, count, replace=False)])[units]
    takes, may_shuffle = np.arange(len(units)) % repeats, leak != "neighbours"
    values: object = None
    if leak == "recoding":
        values = random.choice(50, classes, replace=False)[y] * random.choice([1, 0.25])
    elif leak == "clock":
        may_shuffle = bool(random.integers(2))
        uneven = random.gamma(random.choice([1, 5]), size=len(y))
        steps = np.full(len(y), 7.5) if may_shuffle else uneven
        values = random.choice([0, 1.7e9]) + random.choice([1, -1]) * steps.cumsum()
    elif leak == "stem":
        form = random.choice(["{u}_{t}.wav", "a/t{t}-s{u}.flac", "p{u}x{t}", "{c}.{u:05}.{t}.au"])
        values = [
            form.format(u=u, t=t, c=c)
            for u, t, c in zip(numbers, takes, frame["label"], strict=True)
        ]
    elif "group" in leak:
        values = [numbers, numbers + 0.5, [f"n{number}" for number in numbers]][random.integers(3)]
    if values is not None:
        frame.insert(random.integers(width + 2), column, values)
    order = np.arange(len(y))
    order = random.permutation(order) if may_shuffle and random.integers(2) else order
    return Planted(frame.iloc[order].reset_index(drop=True), column, units[order])


def is_found(planted: Planted, leak: str, data) -> bool:
    """Whether the table as read is free of the leak, and has all its other features."""
    if set(data.features) != set(planted.frame) - {"label", planted.column}:
        return False
    if leak in ("recoding", "clock"):
        return planted.column in data.set_aside and data.splits == ("rows",)
    if leak == "neighbours":
        return data.stretches is not None
    found = data.ties if leak == "copies" else data.groups
    return found is not None and (pd.factorize(found)[0] == pd.factorize(planted.units)[0]).all()
