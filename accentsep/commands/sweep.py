"""Perceptron errors against the number of components, for each gamma."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Unpack

from pydantic import PositiveInt

from accentsep.api import tracked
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
    from accentsep.separability.sweep import Sweep


@dataclass(kw_only=True, repr=False, eq=False)
class SweepResult(TrackedResult):
    gammas: list[float]
    components: list[int]
    errors: list[list[int | None]]
    """For each gamma and count; None beyond the gamma's rank."""
    first_error_free: dict[str, Any] | None
    shuffled_errors: list[int | None] | None = optional()
    sweep: "Sweep" = detail()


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
    from accentsep.data import load
    from accentsep.separability.projections import choose_gammas
    from accentsep.separability.sweep import sweep_components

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
    counts = (min_components, n_components, step)
    sweep = sweep_components(
        table, space, scale, gammas, projection, counts, epochs, not no_bias, seed, workers
    )
    cells = [[int(cell) if cell >= 0 else None for cell in curve] for curve in sweep.errors]
    row, column = sweep.best_cell
    best = {"gamma": gammas[row], "n_components": int(sweep.counts[column])}
    return SweepResult(
        gammas=[each for each in gammas if each is not None],
        components=sweep.counts.tolist(),
        errors=cells[: len(gammas)],
        first_error_free=best if cells[row][column] == 0 else None,
        shuffled_errors=cells[1] if space == "pca-full" else None,
        sweep=sweep,
    )
