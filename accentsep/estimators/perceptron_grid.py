"""Perceptron errors over a grid of spaces and component counts."""

import math
from collections.abc import Callable, Sequence
from itertools import product

import numpy as np
from numba import njit

from accentsep.estimators.perceptron import EPOCHS, best_class, epoch_orders, run_epoch, with_bias
from accentsep.runtime.console import progress
from accentsep.runtime.memory import require_memory
from accentsep.runtime.workers import map_threads

Curve = Callable[[], tuple[np.ndarray, np.ndarray]]
"""Computes the columns and labels of one row of a grid."""

GRID_WORK = 1e10
"""Multiplications that a grid may take by default: about two seconds."""


@njit(cache=True, nogil=True)
def _errors(X: np.ndarray, y: np.ndarray, orders: np.ndarray, widths: np.ndarray) -> np.ndarray:
    errors = np.zeros(len(widths), dtype=np.int64)
    for cell, width in enumerate(widths):
        weights = np.zeros((y.max() + 1, width))
        for epoch in range(len(orders)):
            if run_epoch(weights, X, y, orders[epoch]) == 0:
                break
        else:
            for row in range(len(y)):
                errors[cell] += best_class(weights, X, row) != y[row]
    return errors


def errors_by_count(
    Z: np.ndarray, y: np.ndarray, counts: np.ndarray, epochs: int, bias: bool, seed: int
) -> np.ndarray:
    """The training errors of MulticlassPerceptron(epochs, bias, seed) on Z[:, :k], for rising k.

    NaN where Z has fewer than k columns.
    """
    require_memory(16 * epochs * len(y), f"A grid of {epochs:,} epochs", "lower `epochs`")
    orders = np.array(list(epoch_orders(len(y), epochs, seed)))
    widths = counts[counts <= Z.shape[1]].astype(np.int64) + bias
    columns = with_bias(Z[:, : counts.max(initial=0)], bias)
    errors = _errors(columns, np.ascontiguousarray(y, dtype=np.int64), orders, widths)
    return np.append(errors, np.full(len(counts) - len(widths), np.nan))


def default_step(low: int, high: int, visits: int, n_classes: int) -> int:
    """The step between counts that keeps a grid within GRID_WORK, at `visits` rows a count."""
    work = visits * n_classes * (low + high) / 2 * (high - low + 1)
    return max(1, math.ceil(work / GRID_WORK))


def counts_between(low: int, high: int, step: int) -> np.ndarray:
    """From `low` in steps, always ending with `high`."""
    return np.append(np.arange(low, high, step), high)


def error_grid(
    curves: Sequence[Curve],
    counts: np.ndarray,
    epochs: int,
    bias: bool,
    seed: int,
    workers: int,
) -> np.ndarray:
    """(curves, counts) training errors, NaN where a curve has too few columns.

    Each curve is called once, and the columns of at most `workers` curves are held at a time.
    """

    def part(task: tuple[tuple[np.ndarray, np.ndarray], int]) -> np.ndarray:
        (Z, y), offset = task
        return errors_by_count(Z, y, counts[offset::workers], epochs, bias, seed)

    errors = np.empty((len(curves), len(counts)))
    for start in progress(range(len(curves)), "Curves of errors", leave=False):
        if start % workers:  # done with its batch
            continue
        problems = map_threads(lambda curve: curve(), curves[start : start + workers], workers)
        for task, found in enumerate(map_threads(part, product(problems, range(workers)), workers)):
            errors[start + task // workers, task % workers :: workers] = found
    return errors


def best_cell(errors: np.ndarray) -> tuple[int, int]:
    """(row, column) of the fewest errors. Ties go to the lowest count, then to the first row."""
    column, row = divmod(int(np.nanargmin(errors.T)), len(errors))
    return row, column


def first_error_free_count(
    Z: np.ndarray, y: np.ndarray, inseparable: int, n_gammas: int, seed: int
) -> int | None:
    """For a default perceptron, which must err on up to `inseparable` columns."""
    step = default_step(1, Z.shape[1], n_gammas * EPOCHS * len(Z), y.max() + 1)
    counts = counts_between(1, Z.shape[1], step)
    for some in np.array_split(counts[counts > inseparable], 8):
        if len(some) and len(found := some[errors_by_count(Z, y, some, EPOCHS, True, seed) == 0]):
            return int(found[0])
    return None
