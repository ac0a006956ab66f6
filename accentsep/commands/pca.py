"""The leading components of a table, and the variance they hold."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Unpack

from pydantic import PositiveFloat, PositiveInt

from accentsep.api import tracked
from accentsep.options import (
    ProjectionOption,
    ScaleOption,
    Seed,
    Source,
    TrackedOptions,
    resolve_space,
)
from accentsep.result import TrackedResult, detail

if TYPE_CHECKING:
    import numpy as np

    from accentsep.data import Dataset


@dataclass(kw_only=True, repr=False, eq=False)
class PcaResult(TrackedResult):
    explained_variance_ratio: list[float]
    gamma: float | None
    data: "Dataset" = detail()
    space: str = detail()
    scale: str = detail()
    components: "np.ndarray" = detail()
    """(rows, components)."""


@tracked
def run_pca(
    *,
    data: Source = "demo",
    space: Literal["pca", "kpca"] | None = None,
    scale: ScaleOption = "none",
    gamma: PositiveFloat | None = None,
    n_components: PositiveInt | None = None,
    projection: ProjectionOption = "standard",
    seed: Seed = 0,
    **options: Unpack[TrackedOptions],
) -> PcaResult:
    """Plot the leading components and the variance they hold.

    Args:
        space: Principal components (default), or RBF kernel components, which a gamma implies.
        gamma: Width of the RBF kernel (default: one over the median squared distance).
        n_components: Components to keep.
    """
    from accentsep.data import load
    from accentsep.spaces import enter_space

    chosen, table = resolve_space(space, "pca", gamma=gamma), load(data, **options)
    components, steps = enter_space(table.X, chosen, scale, gamma, n_components, projection)
    return PcaResult(
        explained_variance_ratio=steps["space"].explained_variance_ratio_.tolist(),
        gamma=getattr(steps["space"], "gamma_", None),
        data=table,
        space=chosen,
        scale=scale,
        components=components,
    )
