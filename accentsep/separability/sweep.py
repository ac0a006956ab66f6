"""The perceptron's estimate of separability: its errors on ever more leading columns."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from accentsep.choices import Projection, Scale
from accentsep.data import Dataset
from accentsep.errors import InputError
from accentsep.estimators.perceptron_grid import Curve, counts_between, default_step, error_grid
from accentsep.runtime.memory import require_memory
from accentsep.runtime.workers import worker_count
from accentsep.spaces import (
    EXACT_ROWS,
    default_components,
    enter_space,
    kernel_bytes,
    landmarks_for,
    scaled,
)


@dataclass
class Sweep:
    X: np.ndarray
    """The scaled features."""
    space: str
    gammas: list[float | None]
    epochs: int
    counts: np.ndarray
    errors: np.ndarray
    """(gammas, counts), NaN beyond a gamma's rank. pca-full adds a row for shuffled labels."""
    default_step: int | None
    """The step between counts, unless the caller chose it."""
    default_limit: int | None
    """The highest count, if it is below the space's and the caller did not choose it."""

    @property
    def best_cell(self) -> tuple[int, int]:
        """(gamma, count) positions of the fewest errors; ties go to the lowest count."""
        column, row = divmod(int(np.nanargmin(self.errors[: len(self.gammas)].T)), len(self.gammas))
        return row, column


def sweep_components(
    data: Dataset,
    space: str,
    scale: Scale,
    gammas: list[float | None],
    projection: Projection,
    count_range: tuple[int, int | None, int | None],
    epochs: int,
    bias: bool,
    seed: int,
    workers: int | None,
) -> Sweep:
    """`count_range` is the lowest count, the highest and the step; None takes a default."""
    X, rows, (low, limit, step) = scaled(scale, data.X), len(data.y), count_range
    landmarks = landmarks_for(rows)
    widths: dict[str, int] = {"pca-full": rows, "kpca": landmarks or rows - 1}
    available = widths.get(space, len(X[0]))
    usual = available if space == "raw" else default_components(rows)
    high = min(limit or max(low, usual), available)
    too_few = InputError(f"this space has fewer than {low:,} columns; lower `min_components`")
    if high < low:
        raise too_few

    def curve(gamma: float | None) -> tuple[np.ndarray, np.ndarray]:
        return enter_space(X, space, "none", gamma, high, projection)[0], data.y

    curves: list[Curve] = [partial(curve, gamma) for gamma in gammas]
    if space == "pca-full":
        basis, shuffled = _all_singular_vectors(X), np.random.default_rng(seed).permutation(data.y)
        curves = [lambda: (basis, data.y), lambda: (basis, shuffled)]
    usual_step = default_step(low, high, len(curves) * epochs * rows, len(data.classes))
    counts = counts_between(low, high, step or usual_step)
    each = kernel_bytes(rows, landmarks) if space == "kpca" else 2 * X.nbytes
    errors = error_grid(curves, counts, epochs, bias, seed, worker_count(workers, each))
    if not (filled := np.isfinite(errors).any(axis=0)).any():
        raise too_few
    defaults = None if step else usual_step, None if limit or high == available else high
    return Sweep(X, space, gammas, epochs, counts[filled], errors[:, filled], *defaults)


def _all_singular_vectors(X: np.ndarray) -> np.ndarray:
    """(rows, rows): the principal components at unit length, then an arbitrary completion."""
    if len(X) > EXACT_ROWS:
        raise InputError(
            f"`space='pca-full'` takes at most {EXACT_ROWS:,} rows and this table has {len(X):,}; "
            "use `space='pca'`"
        )
    require_memory(32 * len(X) ** 2, f"pca-full on {len(X):,} rows", "use `space='pca'`")
    return np.linalg.svd(X - X.mean(axis=0), full_matrices=X.shape[1] < len(X))[0]
