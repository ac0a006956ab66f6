"""The only splits and scores."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr, stdtrit
from sklearn.model_selection import (
    GroupKFold,
    GroupShuffleSplit,
    StratifiedGroupKFold,
    StratifiedKFold,
    StratifiedShuffleSplit,
)

from accentsep.console import count
from accentsep.data.dataset import Dataset
from accentsep.errors import InputError

Fold = tuple[np.ndarray, np.ndarray]
FitAndPredict = Callable[[Dataset, np.ndarray], np.ndarray]
"""Training rows and test features in; log posteriors over all of the table's classes out."""

# One confident mistake, or a class that training never saw, must not make the loss infinite.
LOG_FLOOR = float(np.log(1e-15))


class Scores(NamedTuple):
    error: float
    balanced_error: float
    log_loss: float


def split_groups(data: Dataset, split: str) -> np.ndarray | None:
    """What to pass as `groups` for the split "groups" or "rows"."""
    if split == "groups" and data.groups is None:
        raise InputError("--split groups needs groups; name their column with --group")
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
    twins, firsts = _distinct_rows(X)
    if classes is not None and groups is None:
        _require_rows(y, twins, classes, n_folds)
    if groups is None:
        splitter = StratifiedKFold(n_folds, shuffle=True, random_state=seed)
    else:
        n_folds = min(n_folds, _require_groups(groups))
        splitter = StratifiedGroupKFold(n_folds, shuffle=True, random_state=seed)
    tests = _test_rows(splitter, y, groups, twins, firsts)
    if groups is not None and not all(len(test) for test in tests):
        splitter = GroupKFold(n_folds, shuffle=True, random_state=seed)
        tests = _test_rows(splitter, y, groups, twins, firsts)
    return [_fold(test, twins) for test in tests]


def make_holdout(
    X: np.ndarray, y: np.ndarray, groups: np.ndarray | None, share: float, seed: int
) -> Fold:
    """One stratified split that tests `share` of the rows, or of the groups."""
    twins, firsts = _distinct_rows(X)
    kind = StratifiedShuffleSplit if groups is None else GroupShuffleSplit
    splitter = kind(1, test_size=share, random_state=seed)
    return _fold(_test_rows(splitter, y, groups, twins, firsts)[0], twins)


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
    splitter: Any, y: np.ndarray, groups: np.ndarray | None, twins: np.ndarray, firsts: np.ndarray
) -> list[np.ndarray]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        try:
            if groups is not None:
                return [test for _, test in splitter.split(y, y, groups)]
            splits = splitter.split(firsts, y[firsts])
            return [np.flatnonzero(np.isin(twins, firsts[test])) for _, test in splits]
        except ValueError as error:
            raise InputError(
                f"{count(len(y), 'row')} are too few to split this way; "
                f"use fewer --folds or more rows ({error})"
            ) from None


def _fold(test: np.ndarray, twins: np.ndarray) -> Fold:
    train = np.flatnonzero(~np.isin(twins, twins[test]))
    if not len(train):
        raise InputError("every row has a copy among the held-out rows; check the group column")
    return train, test


def _require_rows(y: np.ndarray, twins: np.ndarray, classes: Sequence[str], n_folds: int) -> None:
    for code in np.unique(y):
        rows = len(np.unique(twins[y == code]))
        if rows < n_folds:
            fewer = f"use --folds {rows}, or " if rows > 1 else ""
            raise InputError(
                f"class {classes[code]!r} has {count(rows, 'distinct row')}, too few for "
                f"{n_folds} folds; {fewer}add rows to that class or remove it"
            )


def _require_groups(groups: np.ndarray) -> int:
    if (found := len(np.unique(groups))) < 2:
        raise InputError("holding out groups needs two or more of them; use --split rows")
    return found


def held_out_log_proba(fitted: Any, X: np.ndarray, n_classes: int) -> np.ndarray:
    """(rows, n_classes) from a model fitted on class codes; a class it never saw gets -inf."""
    log_proba = np.full((len(X), n_classes), -np.inf)
    log_proba[:, fitted.classes_] = fitted.predict_log_proba(X)
    return log_proba


def predict_fold(method: FitAndPredict, data: Dataset, fold: Fold) -> np.ndarray:
    """The test rows' log posteriors. Training rows of one class alone can only predict it."""
    train, test = data.take(fold[0]), data.X[fold[1]]
    if train.y.min() < train.y.max():
        return method(train, test)
    certain = np.where(np.arange(len(data.classes)) == train.y[0], 0.0, -np.inf)
    return np.tile(certain, (len(test), 1))


def out_of_fold(method: FitAndPredict, data: Dataset, folds: Sequence[Fold]) -> np.ndarray:
    log_proba = np.empty((len(data.y), len(data.classes)))
    for fold in folds:
        log_proba[fold[1]] = predict_fold(method, data, fold)
    return log_proba


def never_trained(data: Dataset, folds: Sequence[Fold]) -> list[str]:
    """The classes that some fold tests without a training row; those rows count as errors."""
    codes = {code for train, test in folds for code in np.setdiff1d(data.y[test], data.y[train])}
    return [data.classes[code] for code in sorted(codes)]


def row_losses(y: np.ndarray, log_proba: np.ndarray) -> np.ndarray:
    return -np.maximum(log_proba[np.arange(len(y)), y], LOG_FLOOR)


def score(y: np.ndarray, log_proba: np.ndarray) -> Scores:
    wrong = log_proba.argmax(axis=1) != y
    sizes = np.bincount(y)
    by_class = np.bincount(y, wrong)[sizes > 0] / sizes[sizes > 0]
    return Scores(
        float(wrong.mean()), float(by_class.mean()), float(row_losses(y, log_proba).mean())
    )


def confusion(y: np.ndarray, predicted: np.ndarray, n_classes: int) -> np.ndarray:
    """Counts, with true classes down and predicted classes across."""
    return np.bincount(y * n_classes + predicted, minlength=n_classes**2).reshape(n_classes, -1)


def resample(
    y: np.ndarray, log_proba: np.ndarray, units: np.ndarray, seed: int, draws: int = 1000
) -> dict[str, np.ndarray]:
    """Each score under the bootstrap of whole units: groups, or rows with all their repeats.

    The same seed and units give the same draws, so two models' scores subtract draw by draw.
    """
    _, units = np.unique(units, return_inverse=True)
    n_units, n_classes = units.max() + 1, y.max() + 1
    right, losses = log_proba.argmax(axis=1) == y, np.bincount(units, row_losses(y, log_proba))
    random = np.random.default_rng(seed)
    scores = np.empty((3, draws))
    for draw in range(draws):
        times = np.bincount(random.integers(n_units, size=n_units), minlength=n_units)
        weights = times[units]
        sizes = np.bincount(y, weights, n_classes)
        hits = np.bincount(y, weights * right, n_classes)
        balanced = (hits[sizes > 0] / sizes[sizes > 0]).mean()
        scores[:, draw] = hits.sum() / sizes.sum(), balanced, times @ losses / sizes.sum()
    return dict(zip(("accuracy", "balanced_accuracy", "log_loss"), scores, strict=True))


def interval(draws: np.ndarray, n_units: int) -> tuple[float, float]:
    """A 95% percentile interval, widened as Student's t widens a mean's when units are few."""
    n = max(n_units, 2)
    tail = ndtr(np.sqrt(n / (n - 1)) * stdtrit(n - 1, 0.025))
    low, high = np.quantile(draws, [tail, 1 - tail])
    return float(low), float(high)
