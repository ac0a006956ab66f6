"""Perceptron errors against the number of components, for each gamma."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, Unpack

from pydantic import PositiveInt

from accentsep.api import tracked
from accentsep.choices import Scale
from accentsep.errors import InputError
from accentsep.options import (
    Epochs,
    GammaRule,
    Gammas,
    NoBias,
    ProjectionOption,
    ScaleOption,
    Seed,
    Source,
    TrackedOptions,
    Workers,
    listed,
    resolve_space,
)
from accentsep.result import TrackedResult, detail, optional

if TYPE_CHECKING:
    from accentsep.data import Dataset


@dataclass(kw_only=True, repr=False, eq=False)
class SweepResult(TrackedResult):
    gammas: list[float]
    components: list[int]
    errors: list[list[int | None]]
    """For each gamma and count; None beyond the gamma's rank."""
    first_error_free: dict[str, Any] | None
    shuffled_errors: list[int | None] | None = optional()
    data: "Dataset" = detail()
    space: str = detail()
    scale: Scale = detail()
    epochs: int = detail()
    best_cell: tuple[int, int] = detail()
    """Where `errors` is lowest."""
    skips_counts: bool = detail()
    stops_early: bool = detail()
    """Whether the default limit, and not the space or the caller, ended the counts."""


@tracked
def run_sweep(
    *,
    data: Source = "demo",
    space: Literal["raw", "pca", "pca-full", "kpca"] = "kpca",
    scale: ScaleOption = "none",
    gamma: Gammas = (),
    gamma_rule: GammaRule = None,
    min_components: PositiveInt = 1,
    n_components: PositiveInt | None = None,
    step: PositiveInt | None = None,
    projection: ProjectionOption = "standard",
    epochs: Epochs = 10,
    no_bias: NoBias = False,
    seed: Seed = 0,
    workers: Workers = None,
    **options: Unpack[TrackedOptions],
) -> SweepResult:
    """Count perceptron errors against components, for each gamma.

    Args:
        space: Whose leading columns to take. pca-full pads the principal components with
            arbitrary directions, up to one a row.
        min_components: The smallest count.
        n_components: The largest count (default: all, or 500 on a table of over 1,200 rows).
        step: Distance between counts (default: 1, or what keeps a large table to seconds).
    """
    import numpy as np

    from accentsep import spaces
    from accentsep.data import load
    from accentsep.estimators import perceptron_grid as grid
    from accentsep.runtime.workers import worker_count
    from accentsep.separability.projections import (
        SpaceSpec,
        all_singular_vectors,
        choose_gammas,
        components_of,
    )

    resolve_space(
        space,
        "kpca",
        gamma=gamma,
        gamma_rule=gamma_rule,
        projection=projection,
        n_components=n_components,
    )
    if n_components and min_components > n_components:
        raise InputError("`min_components` is above `n_components`; lower it")
    if space == "pca-full" and projection == "eigenvalue":
        raise InputError("`space='pca-full'` has columns of unit length; drop `projection`")
    table = load(data, **options)
    gammas = choose_gammas(table.X, space, scale, listed(gamma), gamma_rule)
    X, rows, low = spaces.scaled(scale, table.X), len(table.y), min_components
    landmarks = spaces.landmarks_for(rows)
    widths: dict[str, int] = {"pca-full": rows, "kpca": landmarks or rows - 1}
    available = widths.get(space, len(X[0]))
    usual = available if space == "raw" else spaces.default_components(rows)
    high = max(low, min(n_components or usual, available))

    def curve(gamma: float | None) -> tuple[np.ndarray, np.ndarray]:
        if space == "kpca" and not landmarks:
            count = high if high < available else None
            spec = SpaceSpec("kpca", scale, gamma, count, projection)
            return components_of(table, spec).Z, table.y
        return spaces.enter_space(X, space, "none", gamma, high, projection)[0], table.y

    curves: list[grid.Curve] = [partial(curve, each) for each in gammas]
    if space == "pca-full":
        basis, shuffled = all_singular_vectors(X), np.random.default_rng(seed).permutation(table.y)
        curves = [lambda: (basis, table.y), lambda: (basis, shuffled)]
    usual_step = grid.default_step(low, high, len(curves) * epochs * rows, len(table.classes))
    counts = grid.counts_between(low, high, step or usual_step)
    each = spaces.kernel_bytes(rows, landmarks) if space == "kpca" else 2 * X.nbytes
    errors = grid.error_grid(curves, counts, epochs, not no_bias, seed, worker_count(workers, each))
    if not (filled := np.isfinite(errors).any(axis=0)).any():
        raise InputError(f"this space has fewer than {low:,} columns; lower `min_components`")
    cells = [[None if np.isnan(cell) else int(cell) for cell in line] for line in errors[:, filled]]
    row, column = grid.best_cell(errors[: len(gammas)])
    best = {"gamma": gammas[row], "n_components": int(counts[column])}
    return SweepResult(
        gammas=[each for each in gammas if each is not None],
        components=counts[filled].tolist(),
        errors=cells[: len(gammas)],
        first_error_free=best if cells[row][column] == 0 else None,
        shuffled_errors=cells[1] if space == "pca-full" else None,
        data=table,
        space=space,
        scale=scale,
        epochs=epochs,
        best_cell=(row, column),
        skips_counts=not step and usual_step > 1,
        stops_early=not n_components and high < available,
    )
