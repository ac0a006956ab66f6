"""The leading components of a table, with a bound on their rounding error."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from accentsep.choices import Projection, Scale, Space
from accentsep.data import Dataset
from accentsep.errors import InputError
from accentsep.runtime.memory import require_memory
from accentsep.separability.components import FewestComponents, fewest_components
from accentsep.separability.verdicts import first_equal_rows
from accentsep.separability.whitening import Whitened
from accentsep.spaces import EXACT_ROWS, KernelSpace, LinearSpace, kernel_bytes, scaled
from accentsep.spaces.base import EPS
from accentsep.spaces.gammas import median_gammas, variance_gammas


@dataclass(frozen=True)
class Components:
    Z: np.ndarray
    """(rows, count). Equal rows of the table are exactly equal here."""
    rotation: np.ndarray
    """(count,) the angle by which rounding may have turned the span of the first k components."""
    rank: int
    """How many components exact arithmetic would give."""

    def fewest(self, y: np.ndarray, limit: int, guess: int | None = None) -> FewestComponents:
        return fewest_components(self.Z[:, :limit], y, guess, self.rotation)


@dataclass(frozen=True)
class SpaceSpec:
    """All that is needed to compute a verdict's columns again from the table."""

    space: Space = "raw"
    scale: Scale = "none"
    gamma: float | None = None
    n_components: int | None = None
    projection: Projection = "standard"

    def components(self, X: np.ndarray) -> Components:
        """Fit "pca" or "kpca" to unscaled X.

        The span of the first k components is only as certain as the gap after the k-th eigenvalue
        is wide (Davis and Kahan), so one more than `n_components` is computed.
        """
        X = scaled(self.scale, X)[first_equal_rows(X)]
        first, count = first_equal_rows(X), self.n_components and self.n_components + 1
        if self.space == "kpca":
            kernel = KernelSpace(self.gamma, count, self.projection)
            Z, sizes, noise = kernel.fit_transform(X), kernel.eigenvalues_, kernel.noise_
            rank = max(1, len(np.unique(first)) - 1)
        else:
            linear = LinearSpace(count, self.projection)
            Z, sizes = linear.fit_transform(X), np.sqrt(linear.eigenvalues_)
            rank, noise = max(1, Whitened(X).rank), EPS * max(sizes[0], np.abs(X).max())
        with np.errstate(divide="ignore"):
            rotation = np.append(noise / (sizes[:-1] - sizes[1:]), np.inf)
        rotation[rank - 1 :] = 0.0
        keep = slice(min(self.n_components or rank, rank))
        return Components(np.asarray(Z)[first, keep], rotation[keep], rank)


@lru_cache(maxsize=5)
def components_of(data: Dataset, space: SpaceSpec) -> Components:
    """Kept for the default five gammas, which an analysis tests and then sweeps."""
    return space.components(data.X)


def choose_gammas(
    X: np.ndarray, space: str, scale: Scale, given: tuple[float, ...], rule: str | None
) -> list[float | None]:
    """The rising gammas to try; one None for a space without a kernel."""
    if given and rule:
        raise InputError("`gamma` takes the place of `gamma_rule`; give only one of them")
    if space != "kpca":
        return [None]
    from_rule = variance_gammas if rule == "variance" else median_gammas
    return [*(sorted(set(given)) or from_rule(scaled(scale, X)))]


def all_singular_vectors(X: np.ndarray) -> np.ndarray:
    """(rows, rows): the principal components at unit length, then an arbitrary completion."""
    if len(X) > EXACT_ROWS:
        raise InputError(
            f"`space='pca-full'` takes at most {EXACT_ROWS:,} rows and this table has {len(X):,}; "
            "use `space='pca'`"
        )
    require_memory(32 * len(X) ** 2, f"pca-full on {len(X):,} rows", "use `space='pca'`")
    return np.linalg.svd(X - X.mean(axis=0), full_matrices=X.shape[1] < len(X))[0]


def require_exact_kernel(rows: int) -> None:
    """A proof about approximate kernel components would answer another question."""
    if rows > EXACT_ROWS:
        raise InputError(
            f"exact kernel verdicts take at most {EXACT_ROWS:,} rows and this table has {rows:,} "
            f"(about {kernel_bytes(rows) / 1e9:.0f} GB); use a sample of its rows, or run "
            "accentsep separability with `space='raw'` or `space='pca'`"
        )
