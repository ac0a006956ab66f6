"""Perceptron errors over a grid of spaces and component counts."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from accentsep.classifiers.perceptron import errors_by_count
from accentsep.parallel import map_threads, require_memory

GRID_WORK = 3e10
"""Multiplications that a grid may take by default: a few seconds."""
PARTS = 8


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

    def fill(task: tuple[int, tuple[np.ndarray, np.ndarray], np.ndarray]) -> None:
        row, (Z, y), cells = task
        require_memory(16 * epochs * len(y), f"A grid of {epochs:,} epochs", "lower --epochs")
        errors[row, cells] = errors_by_count(Z, y, counts[cells], epochs, bias, seed)

    errors = np.full((len(curves), len(counts)), np.nan)
    for start in range(0, len(curves), workers):
        problems = map_threads(lambda curve: curve(), curves[start : start + workers], workers)
        tasks = [
            (row, problem, cells)
            for row, problem in enumerate(problems, start)
            for part in range(PARTS)
            if len(cells := np.flatnonzero(counts <= problem[0].shape[1])[part::PARTS])
        ]
        map_threads(fill, tasks, workers, "Perceptrons")
    return errors


def first_error_free(errors: np.ndarray) -> tuple[int, int] | None:
    """(row, column) of the error-free cell with the fewest components; the first row on a tie."""
    cells = np.argwhere(errors.T == 0)
    return (int(cells[0, 1]), int(cells[0, 0])) if len(cells) else None
