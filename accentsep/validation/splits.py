"""The only splits of a table into training and test rows."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.model_selection import (
    GroupKFold,
    GroupShuffleSplit,
    StratifiedGroupKFold,
    StratifiedKFold,
    StratifiedShuffleSplit,
)

from accentsep.data.dataset import Dataset
from accentsep.errors import InputError
from accentsep.runtime.console import count

Fold = tuple[np.ndarray, np.ndarray]
"""The training rows and the test rows."""


def split_groups(data: Dataset, split: str) -> np.ndarray | None:
    """What to pass as `groups` for the split "groups" or "rows"."""
    if split == "groups" and data.groups is None:
        raise InputError("`split='groups'` needs groups; name their column with `group`")
    return data.groups if split == "groups" else None


def make_folds(
    X: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray | None,
    n_folds: int,
    seed: int,
    classes: Sequence[str] | None = None,
) -> list[Fold]:
    """Stratified (train, test) rows; each row is tested once, and its copies never train for it.

    With `groups`, whole groups are held out, in as many folds as there are groups at most.
    With `classes` (the names of y's codes), a class with fewer rows than folds is refused.
    """
    originals, firsts = _distinct_rows(X)
    if classes is not None and groups is None:
        _require_rows(y, originals, classes, n_folds)
    if groups is None:
        splitter = StratifiedKFold(n_folds, shuffle=True, random_state=seed)
    else:
        n_folds = min(n_folds, _require_groups(groups))
        splitter = StratifiedGroupKFold(n_folds, shuffle=True, random_state=seed)
    tests = _test_rows(splitter, y, groups, originals, firsts)
    if groups is not None and not all(len(test) for test in tests):
        splitter = GroupKFold(n_folds, shuffle=True, random_state=seed)
        tests = _test_rows(splitter, y, groups, originals, firsts)
    return [_fold(test, originals) for test in tests]


def make_holdout(
    X: np.ndarray, y: np.ndarray, groups: np.ndarray | None, share: float, seed: int
) -> Fold:
    """One stratified split that tests `share` of the rows, or of the groups."""
    originals, firsts = _distinct_rows(X)
    kind = StratifiedShuffleSplit if groups is None else GroupShuffleSplit
    splitter = kind(1, test_size=share, random_state=seed)
    return _fold(_test_rows(splitter, y, groups, originals, firsts)[0], originals)


def outer_folds(
    data: Dataset, split: str, n_folds: int, holdout: float | None, seed: int
) -> list[Fold]:
    groups = split_groups(data, split)
    if holdout:
        return [make_holdout(data.X, data.y, groups, holdout, seed)]
    return make_folds(data.X, data.y, groups, n_folds, seed, data.classes)


def sample_rows(y: np.ndarray, size: int, seed: int, least: int = 10) -> np.ndarray:
    """About `size` rows in the classes' proportions, keeping `least` of a small class."""
    random = np.random.default_rng(seed)
    members = [np.flatnonzero(y == code) for code in np.unique(y)]
    kept = [random.permutation(rows)[: max(least, len(rows) * size // len(y))] for rows in members]
    return np.sort(np.concatenate(kept))


def _distinct_rows(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row the first row equal to it, and those first rows in order."""
    _, firsts, which = np.unique(X + 0.0, axis=0, return_index=True, return_inverse=True)
    return firsts[which.ravel()], np.sort(firsts)


def _test_rows(
    splitter: Any,
    y: np.ndarray,
    groups: np.ndarray | None,
    originals: np.ndarray,
    firsts: np.ndarray,
) -> list[np.ndarray]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        try:
            if groups is not None:
                return [test for _, test in splitter.split(y, y, groups)]
            splits = splitter.split(firsts, y[firsts])
            return [np.flatnonzero(np.isin(originals, firsts[test])) for _, test in splits]
        except ValueError as error:
            raise InputError(
                f"{count(len(y), 'row')} are too few to split this way; "
                f"use fewer `folds` or more rows ({error})"
            ) from None


def _fold(test: np.ndarray, originals: np.ndarray) -> Fold:
    train = np.flatnonzero(~np.isin(originals, originals[test]))
    if not len(train):
        raise InputError("every row has a copy among the held-out rows; check the group column")
    return train, test


def _require_rows(
    y: np.ndarray, originals: np.ndarray, classes: Sequence[str], n_folds: int
) -> None:
    for code in np.unique(y):
        rows = len(np.unique(originals[y == code]))
        if rows < n_folds:
            fewer = f"use `folds={rows}`, or " if rows > 1 else ""
            raise InputError(
                f"class {classes[code]!r} has {count(rows, 'distinct row')}, too few for "
                f"{n_folds} folds; {fewer}add rows to that class or remove it"
            )


def _require_groups(groups: np.ndarray) -> int:
    if (found := len(np.unique(groups))) < 2:
        raise InputError("holding out groups needs two or more of them; use `split='rows'`")
    return found


def never_trained(data: Dataset, folds: Sequence[Fold]) -> list[str]:
    """The classes that some fold tests without a training row; those rows count as errors."""
    codes = {code for train, test in folds for code in np.setdiff1d(data.y[test], data.y[train])}
    return [data.classes[code] for code in sorted(codes)]
