"""The only splits of a table into training and test rows."""

import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from sklearn.model_selection import (
    GroupKFold,
    GroupShuffleSplit,
    StratifiedGroupKFold,
    StratifiedKFold,
    StratifiedShuffleSplit,
)

from accentsep.audit.rows import join
from accentsep.data.dataset import Dataset
from accentsep.errors import InputError
from accentsep.runtime.console import count

Fold = tuple[np.ndarray, np.ndarray]
"""The training rows and the test rows."""


def split_groups(data: Dataset, split: str | None = None) -> np.ndarray | None:
    """What a split holds out whole, or None for "rows". The default is `data.splits[-1]`."""
    split = split or data.splits[-1]
    if split == "groups" and data.units is None:
        raise InputError("`split='groups'` needs groups; name their column with `group`")
    return data.units if split == "groups" else None


def make_folds(
    data: Dataset, n_folds: int, seed: int, split: str | None = None, *, strict: bool = False
) -> list[Fold]:
    """Stratified (train, test) rows. Each row is tested once, and never by a model that was
    trained on a copy of it or on a row tied to it.

    Groups are held out whole, in as many folds as there are groups at most.
    With `strict`, a split of rows refuses a class with fewer rows than folds.
    """
    groups = split_groups(data, split)
    if strict and groups is None:
        _require_rows(data.y, _distinct_rows(data.X, data.ties)[0], data.classes, n_folds)
    return array_folds(data.X, data.y, groups, n_folds, seed, data.ties)


def array_folds(
    X: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray | None,
    n_folds: int,
    seed: int,
    ties: np.ndarray | None = None,
) -> list[Fold]:
    """`make_folds` for estimators, which are given arrays and no `Dataset`."""
    originals, firsts = _distinct_rows(X, ties)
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


def make_holdout(data: Dataset, share: float, seed: int, split: str | None = None) -> Fold:
    """One stratified split that tests `share` of the rows, or of the groups."""
    groups = split_groups(data, split)
    originals, firsts = _distinct_rows(data.X, data.ties)
    kind = StratifiedShuffleSplit if groups is None else GroupShuffleSplit
    splitter = kind(1, test_size=share, random_state=seed)
    return _fold(_test_rows(splitter, data.y, groups, originals, firsts)[0], originals)


def folds_testing(data: Dataset, tests: Iterable[np.ndarray]) -> list[Fold]:
    """A fold for each set of test rows. It trains on the rest, without their copies and ties."""
    originals = _distinct_rows(data.X, data.ties)[0]
    return [_fold(test, originals) for test in tests]


def outer_folds(
    data: Dataset, split: str, n_folds: int, holdout: float | None, seed: int
) -> list[Fold]:
    if holdout:
        return [make_holdout(data, holdout, seed, split)]
    return make_folds(data, n_folds, seed, split, strict=True)


def _distinct_rows(X: np.ndarray, ties: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """For each row the first row that is equal or tied to it, and those first rows in order."""
    codes = np.unique(X + 0.0, axis=0, return_inverse=True)[1].ravel()
    codes = codes if ties is None else join(codes, ties)
    _, firsts, which = np.unique(codes, return_index=True, return_inverse=True)
    return firsts[which], np.sort(firsts)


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
