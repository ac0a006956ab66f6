"""Numeric columns that give the class away, or that hold something other than measurements."""

import numpy as np

from accentsep.audit.likeness import recode

_LEAST_ROWS = 20
"""With fewer, measurements show these patterns by chance."""
RECODES = "recodes the label"
CLOCK = "a clock or counter that follows the classes"
ZEROS = "zeros that seem to mark missing values"


def find_giveaways(
    X: np.ndarray, y: np.ndarray, groups: np.ndarray | None, columns: list[int]
) -> dict[int, str]:
    """The reason to set aside each of these columns that has one."""
    if len(y) < _LEAST_ROWS:
        return {}
    order = np.arange(len(y)) if groups is None else np.argsort(groups, kind="stable")
    in_group = np.ones(len(y) - 1, bool) if groups is None else np.diff(groups[order]) == 0
    found = {}
    for at in columns:
        values = np.ascontiguousarray(X[:, at])
        rising = np.sort(values)
        gaps = np.diff(rising)
        gaps = gaps[gaps > 0]
        if not len(gaps):
            continue
        if _recodes_label(values, y, len(gaps) + 1):
            found[at] = RECODES
        elif _has_stray_zeros(rising, gaps):
            found[at] = ZEROS
        elif (
            _is_evenly_spaced(gaps, len(y))
            or _runs_like_clock(values, y, np.ones(len(y) - 1, bool))
            or (groups is not None and _runs_like_clock(values[order], y[order], in_group))
        ) and _follows_classes(values, y):
            found[at] = CLOCK
    return found


def misfits(codes: np.ndarray, values: np.ndarray) -> int:
    """How many rows do not have the commonest of `values` among the rows with their code."""
    pairs, counts = np.unique(codes * (values.max() + 1) + values, return_counts=True)
    commonest = np.zeros(codes.max() + 1, int)
    np.maximum.at(commonest, pairs // (values.max() + 1), counts)
    return int(len(codes) - commonest.sum())


def _recodes_label(values: np.ndarray, y: np.ndarray, distinct: int) -> bool:
    """Whether each class has one value, but for a rare slip."""
    if distinct > y.max() + 1 + len(y) // 100 or distinct > 2 * (y.max() + 1):
        return False
    codes = recode(values)
    varying = len(y) - np.bincount(codes).max()
    return varying >= 5 and misfits(y, codes) <= 0.02 * varying


def _has_stray_zeros(rising: np.ndarray, gaps: np.ndarray) -> bool:
    """Whether zeros lie far below a crowd of positive values, as for a formant not found."""
    if rising[0] != 0 or len(gaps) < 10:
        return False
    positive = rising[rising > 0]
    quartile = len(positive) // 4
    crowding = 1 - positive[0] / positive[quartile]
    is_far = positive[0] > 5 * gaps.min() and crowding < 1 / 3
    return bool(is_far and crowding**quartile < 1e-6)


def _is_evenly_spaced(gaps: np.ndarray, rows: int) -> bool:
    if len(gaps) < 0.9 * rows:
        return False
    some = gaps[:: 1 + len(gaps) // 500]
    return bool(np.mean(np.abs(some / np.median(some) - 1) < 0.01) >= 0.8)


def _runs_like_clock(values: np.ndarray, y: np.ndarray, counted: np.ndarray) -> bool:
    """Whether the column moves one way down the file, also from one class to the next."""
    steps = np.diff(values)
    same, moves = y[1:] == y[:-1], counted & (steps != 0)
    inside = same & moves
    if (count := np.count_nonzero(inside)) < 15:
        return False
    rises = np.count_nonzero(inside & (steps > 0))
    if max(rises, count - rises) < max(0.85 * count, count / 2 + 2 * np.sqrt(count)):
        return False
    forward = (steps > 0) == (2 * rises > count)
    if 2 * np.count_nonzero(forward & moves & ~same) < np.count_nonzero(moves & ~same):
        return False
    if (
        np.count_nonzero(~forward & (steps != 0)) > y.max()
        or (~forward & same & (steps != 0)).any()
    ):
        return True  # It starts again now and then, as a sorted measurement does not.
    runs = np.diff(np.flatnonzero(np.diff(y, prepend=-1, append=-1)))
    # In a table sorted by a measurement, the classes mingle where they meet.
    return bool(np.mean(runs == 1) <= 0.25) and not is_bell_shaped(values, y)


def is_bell_shaped(values: np.ndarray, y: np.ndarray) -> bool:
    """Whether each class's values thin out toward their ends, unlike a clock's or a code's.

    This is a likelihood ratio for the gaps between sorted values: normal against uniform.
    """
    evidence = 0.0
    for code in np.unique(y):
        gaps = np.diff(np.sort(values[y == code]))
        if gaps.any():
            place = np.arange(1, len(gaps) + 1) / (len(gaps) + 1)
            density = (place * (1 - place)) ** 0.8  # close to the normal one, at these quantiles
            gaps = gaps.clip(max=10 * np.median(gaps[gaps > 0]))
            evidence += np.log(density * gaps.sum() / (gaps @ density)).sum()
    return bool(evidence > 1)


def _follows_classes(values: np.ndarray, y: np.ndarray) -> bool:
    """Whether rows that are next to each other in value share a class well beyond chance."""
    shuffled = np.random.default_rng(0).permutation(len(y))
    ordered = y[shuffled][np.argsort(values[shuffled], kind="stable")]
    chance = np.sum((np.bincount(y) / len(y)) ** 2)
    gain = (np.mean(ordered[1:] == ordered[:-1]) - chance) / (1 - chance)
    return bool(gain >= max(0.2, 3 * np.sqrt(chance / (1 - chance) / len(y))))
