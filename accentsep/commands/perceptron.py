"""Repeated perceptron runs in one space."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack

from pydantic import PositiveFloat, PositiveInt

from accentsep.api import tracked
from accentsep.choices import Space
from accentsep.options import (
    Epochs,
    NoBias,
    ProjectionOption,
    ScaleOption,
    Seed,
    Source,
    TrackedOptions,
    Workers,
    resolve_space,
)
from accentsep.result import TrackedResult, detail

if TYPE_CHECKING:
    import numpy as np

    from accentsep.data import Dataset
    from accentsep.estimators.perceptron import MulticlassPerceptron

THREADED_WORK = 500_000
"""Multiplications an epoch below which threads mostly wait for the interpreter."""


@dataclass(kw_only=True, repr=False, eq=False)
class PerceptronResult(TrackedResult):
    accuracy_mean: float
    accuracy_min: float
    accuracy_max: float
    accuracies: list[float]
    gamma: float | None
    data: "Dataset" = detail()
    space: str = detail()
    steps: dict[str, Any] = detail()
    """The fitted scaling and space, which give `columns`."""
    columns: "np.ndarray" = detail()
    seeds: list[int] = detail()
    best: "MulticlassPerceptron" = detail()


@tracked
def run_perceptron(
    *,
    data: Source = "demo",
    space: Space | None = None,
    scale: ScaleOption = "none",
    gamma: PositiveFloat | None = None,
    n_components: PositiveInt | None = None,
    projection: ProjectionOption = "standard",
    epochs: Epochs = 10,
    no_bias: NoBias = False,
    repeats: PositiveInt = 100,
    seed: Seed = 0,
    workers: Workers = None,
    **options: Unpack[TrackedOptions],
) -> PerceptronResult:
    """Train the multi-class perceptron repeatedly.

    Args:
        space: The features as read (default), their principal components, or their RBF kernel
            components, which a gamma implies.
        gamma: Width of the RBF kernel (default: one over the median squared distance).
        n_components: Components to keep.
        repeats: Runs, each with its own order of rows.
    """
    import numpy as np

    from accentsep.data import load
    from accentsep.estimators.perceptron import MulticlassPerceptron
    from accentsep.estimators.perceptron_grid import errors_by_count
    from accentsep.runtime.workers import map_threads, worker_count
    from accentsep.spaces import enter_space

    chosen = resolve_space(
        space, "raw", gamma=gamma, projection=projection, n_components=n_components
    )
    table = load(data, **options)
    Z, steps = enter_space(table.X, chosen, scale, gamma, n_components, projection)

    def accuracy(seed: int) -> float:
        (errors,) = errors_by_count(Z, table.y, np.array([Z.shape[1]]), epochs, not no_bias, seed)
        return float(len(Z) - errors) / len(Z)

    seeds = np.random.default_rng(seed).integers(2**31, size=repeats).tolist()
    threaded = Z.size * len(table.classes) > THREADED_WORK
    workers = worker_count(workers, 2 * Z.nbytes) if threaded else 1
    accuracies = map_threads(accuracy, seeds, workers, "Perceptron runs")
    return PerceptronResult(
        accuracy_mean=float(np.mean(accuracies)),
        accuracy_min=min(accuracies),
        accuracy_max=max(accuracies),
        accuracies=accuracies,
        gamma=getattr(steps.get("space"), "gamma_", None),
        data=table,
        space=chosen,
        steps=steps,
        columns=Z,
        seeds=seeds,
        best=MulticlassPerceptron(epochs, not no_bias, seeds[np.argmax(accuracies)]).fit(
            Z, table.y
        ),
    )
