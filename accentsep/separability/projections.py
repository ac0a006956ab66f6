"""Separability among the leading components of a space, allowing for their rounding error."""

from dataclasses import dataclass, replace

import numpy as np

from accentsep.separability.certificates import Verdict, weights_hold
from accentsep.separability.components import Fewest, fewest_components
from accentsep.separability.frames import rank_of
from accentsep.separability.verdicts import first_equal_rows
from accentsep.spaces import KernelSpace, LinearSpace
from accentsep.spaces.base import EPS

STEP_WORK = 1e9
"""Multiplications that one solver step may take by default; a verdict has about twenty steps."""


@dataclass(frozen=True)
class Components:
    Z: np.ndarray
    """(rows, count). Equal rows of the table are exactly equal here."""
    blur: np.ndarray
    """(count,) the angle by which rounding may have turned the first k components."""
    rank: int
    """How many components exact arithmetic would give."""

    def fewest(self, y: np.ndarray, limit: int, guess: int | None = None) -> Fewest:
        return fewest_components(self.Z[:, :limit], y, guess, self.blur)


def components_of(space: LinearSpace | KernelSpace, X: np.ndarray) -> Components:
    """Fit the space. Components that share an eigenvalue are an arbitrary mix of each other.

    So the first k are only as certain as the gap after them is wide (Davis and Kahan), and a space
    with `n_components` set computes one more.
    """
    wanted = space.n_components
    first = first_equal_rows(X)
    Z = space.set_params(n_components=wanted and wanted + 1).fit_transform(X)[first]
    if isinstance(space, KernelSpace):
        rank, sizes, noise = len(np.unique(first)) - 1, space.eigenvalues_, space.noise_
    else:
        rank, sizes = rank_of(X), np.sqrt(space.eigenvalues_)
        noise = EPS * max(sizes[0], np.abs(X).max())
    with np.errstate(divide="ignore"):
        blur = np.append(noise / (sizes[:-1] - sizes[1:]), np.inf)
    rank = max(rank, 1)
    blur[rank - 1 :] = 0.0
    keep = slice(min(wanted or rank, rank))
    return Components(Z[:, keep], blur[keep], rank)


def affordable_components(rows: int, n_classes: int) -> int:
    """The most components for which a verdict takes under about a second."""
    counts = np.arange(1.0, rows + 1)
    work = 2 * rows * (n_classes - 1) * counts**2 + ((n_classes - 1) * counts) ** 3 / 3
    return max(1, int(np.count_nonzero(work <= STEP_WORK)))


def widened(verdict: Verdict, Z: np.ndarray) -> Verdict:
    """A separation of Z's leading columns, as one of all its columns."""
    assert verdict.weights is not None
    extra = Z.shape[1] - verdict.features.shape[1]
    weights = np.insert(verdict.weights, [-1] * extra, 0.0, axis=1) if extra else verdict.weights
    holds = weights_hold(Z, verdict.labels, weights)
    return replace(verdict, features=Z, weights=weights) if holds else verdict
