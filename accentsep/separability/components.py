"""The fewest leading columns in which the classes separate."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from accentsep.separability.certificates import Verdict, margins
from accentsep.separability.verdicts import as_problem, decide
from accentsep.separability.whitening import Whitened

FIRST_TRY = 16
MAX_ROTATION = 1e-4
"""Columns that rounding may have turned by a wider angle get no verdict."""
STEP_WORK = 1e9
"""Multiplications that one solver step may take by default; a verdict has about twenty steps."""


@dataclass(frozen=True)
class FewestComponents:
    count: int | None
    """The fewest columns shown to separate; None if even all of them were not."""
    more_than: int
    """The most columns shown not to separate."""
    columns: int
    """The columns there were."""
    verdict: Verdict
    """At `count` columns, or at all of them when `count` is None."""
    below: Verdict | None = None
    """At `count` - 1 columns."""

    @property
    def proved(self) -> bool:
        """Whether certificates pin the answer: `count` and no fewer, or no count at all."""
        return self.more_than == (self.columns if self.count is None else self.count - 1)

    @property
    def proved_count(self) -> int | None:
        return self.count if self.proved else None


def fewest_components(
    Z: Any, y: Any, guess: int | None = None, rotation: np.ndarray | None = None
) -> FewestComponents:
    """Bisect over the leading columns of Z: one more column can never undo a separation.

    The cost of a verdict grows with the cube of the columns, so the search widens from a small
    count, or from `guess`, until it has a count on each side. `rotation[k - 1]` is the angle by
    which rounding may have turned the first k columns.
    """
    Z, y = as_problem(Z, y)
    columns = Z.shape[1]
    rotation = np.zeros(columns) if rotation is None else rotation
    verdicts: dict[int, Verdict] = {}
    low, high = 0, columns + 1
    count = min(guess or FIRST_TRY, columns)
    stride = max(2, count // 16) if guess else FIRST_TRY
    while high - low > 1:
        verdicts[count] = stable_verdict(Z[:, :count], y, rotation[count - 1])
        if verdicts[count].separable:
            high = count
            count = max(high - stride, (low + high) // 2)
        else:
            low = count
            count = min(low + stride, columns if high > columns else (low + high) // 2)
        stride *= 2
    more_than = max((k for k, v in verdicts.items() if v.separable is False), default=0)
    unknown = min((k for k in verdicts if k > more_than), default=more_than)
    while unknown - more_than > 1 + more_than // 8:  # undecided counts: raise the lower bound
        count = (more_than + unknown) // 2
        verdict = stable_verdict(Z[:, :count], y, rotation[count - 1])
        more_than, unknown = (count, unknown) if verdict.separable is False else (more_than, count)
    if high > columns:
        return FewestComponents(None, more_than, columns, verdicts[columns])
    below = verdicts[low] if low else decide(np.zeros((len(y), 0)), y)
    return FewestComponents(high, more_than, columns, verdicts[high], below)


def affordable_components(rows: int, n_classes: int) -> int:
    """The most components for which a verdict takes under about a second."""
    counts = np.arange(1.0, rows + 1)
    work = 2 * rows * (n_classes - 1) * counts**2 + ((n_classes - 1) * counts) ** 3 / 3
    return max(1, int(np.count_nonzero(work <= STEP_WORK)))


def stable_verdict(
    Z: np.ndarray, y: np.ndarray, rotation: float, whitened: Whitened | None = None
) -> Verdict:
    """Undecided if turning the columns by this angle could change the verdict."""
    undecided = Verdict(None, Z, y)
    if rotation > MAX_ROTATION:
        return undecided
    verdict = decide(Z, y, whitened)
    if verdict.weights is None:
        return verdict
    scores = Z @ verdict.weights[:, :-1].T
    drift = rotation * np.linalg.norm(scores - scores.mean(axis=0), axis=0).max()
    return verdict if margins(Z, y, verdict.weights).min() > 2 * drift else undecided
