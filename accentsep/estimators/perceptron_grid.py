"""Perceptron errors over a grid of spaces and component counts."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numba import njit

from accentsep.errors import InputError
from accentsep.estimators.perceptron import best_class, epoch_orders, run_epoch, with_bias
from accentsep.runtime.console import progress
from accentsep.runtime.memory import require_memory
from accentsep.runtime.workers import map_threads

GRID_WORK = 3e10
"""Multiplications that a grid may take by default: a few seconds."""
GRAM_ROWS = 2000
"""The most rows for which their products with each other are kept: 32 MB."""


@njit(cache=True, nogil=True)
def _by_weights(X: np.ndarray, y: np.ndarray, orders: np.ndarray, widths: np.ndarray) -> np.ndarray:
    errors = np.zeros(len(widths), dtype=np.int64)
    for cell, width in enumerate(widths):
        weights = np.zeros((y.max() + 1, width))
        for epoch in range(len(orders)):
            if run_epoch(weights, X, y, orders[epoch]) == 0:
                break
        for row in range(len(y)):
            errors[cell] += best_class(weights, X, row) != y[row]
    return errors


@njit(cache=True, nogil=True, inline="always")
def _highest(scores: np.ndarray, row: int) -> int:
    best, highest = 0, scores[0, row]
    for c in range(1, len(scores)):
        if scores[c, row] > highest:
            best, highest = c, scores[c, row]
    return best


@njit(cache=True, nogil=True)
def _by_scores(X: np.ndarray, y: np.ndarray, orders: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """The same perceptron, keeping every row's scores in place of the weights.

    Only a mistake costs anything: it adds the row's products with all rows to one class's scores
    and takes them from another's. Those products carry over from one width to the next.
    """
    rows, columns = len(y), np.ascontiguousarray(X.T)
    products, summed = np.zeros((rows, rows)), np.zeros(rows, dtype=np.int64)
    errors = np.zeros(len(widths), dtype=np.int64)
    for cell, width in enumerate(widths):
        scores = np.zeros((y.max() + 1, rows))
        for epoch in range(len(orders)):
            for row in orders[epoch]:
                true, predicted = y[row], _highest(scores, row)
                if predicted == true:
                    continue
                for j in range(summed[row], width):
                    entry = X[row, j]
                    for other in range(rows):
                        products[row, other] += entry * columns[j, other]
                summed[row] = width
                for other in range(rows):
                    scores[true, other] += products[row, other]
                for other in range(rows):
                    scores[predicted, other] -= products[row, other]
        for row in range(rows):
            errors[cell] += _highest(scores, row) != y[row]
    return errors


def errors_by_count(
    Z: np.ndarray,
    y: np.ndarray,
    counts: np.ndarray,
    epochs: int,
    bias: bool,
    seed: int,
    part: slice = slice(None),
) -> np.ndarray:
    """The training errors of MulticlassPerceptron(epochs, bias, seed) on Z[:, :k], for rising k.

    `part` picks some of the counts. The method is chosen on all of them, so that the way they are
    shared among workers cannot change a result.
    """
    if counts[-1] > Z.shape[1]:
        raise InputError(f"there are {Z.shape[1]} columns, so a count of {counts[-1]} is too high")
    require_memory(16 * epochs * len(y), f"A grid of {epochs:,} epochs", "lower --epochs")
    orders = np.array(list(epoch_orders(len(y), epochs, seed)))
    weights_work = epochs * (y.max() + 1) * counts.sum()
    scores_work = len(y) * (counts[-1] + epochs * len(counts) / 2)
    method = _by_scores if len(y) <= GRAM_ROWS and scores_work < weights_work else _by_weights
    columns, labels = with_bias(Z[:, : counts[-1]], bias), np.ascontiguousarray(y, dtype=np.int64)
    return method(columns, labels, orders, counts[part].astype(np.int64) + bias)


def default_step(low: int, high: int, visits: int, n_classes: int) -> int:
    """The distance between counts that keeps `visits` row visits a count within GRID_WORK."""
    work = visits * n_classes * (low + high) / 2 * (high - low + 1)
    return max(1, math.ceil(work / GRID_WORK))


def counts_between(low: int, high: int, step: int) -> np.ndarray:
    """From `low` in steps, always ending with `high`."""
    return np.append(np.arange(low, high, step), high)


def error_grid(
    curves: Sequence[Callable[[], tuple[np.ndarray, np.ndarray]]],
    counts: np.ndarray,
    epochs: int,
    bias: bool,
    seed: int,
    workers: int,
) -> np.ndarray:
    """(curves, counts) training errors, NaN where a curve has too few columns.

    A curve is a function that gives columns and labels. It is called once for all of its counts,
    and no more than `workers` of them are held at a time.
    """

    def fill(task: tuple[int, tuple[np.ndarray, np.ndarray], slice]) -> None:
        row, (Z, y), part = task
        if len(own := counts[counts <= Z.shape[1]]):
            errors[row, : len(own)][part] = errors_by_count(Z, y, own, epochs, bias, seed, part)

    errors = np.full((len(curves), len(counts)), np.nan)
    for start in progress(range(0, len(curves), workers), "Perceptrons", leave=False):
        problems = map_threads(lambda curve: curve(), curves[start : start + workers], workers)
        parts = workers // len(problems)
        tasks = [
            (row, problem, slice(part, None, parts))
            for row, problem in enumerate(problems, start)
            for part in range(parts)
        ]
        map_threads(fill, tasks, workers)
    return errors


def first_error_free(errors: np.ndarray) -> tuple[int, int] | None:
    """(row, column) of the error-free cell with the fewest components; the first row on a tie."""
    cells = np.argwhere(errors.T == 0)
    return (int(cells[0, 1]), int(cells[0, 0])) if len(cells) else None
