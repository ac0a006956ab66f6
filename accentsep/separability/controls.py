"""The permutation test: do shuffled labels separate as easily as the true ones?"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from accentsep.data import Dataset
from accentsep.runtime.workers import map_threads
from accentsep.separability.components import FewestComponents, stable_verdict
from accentsep.separability.projections import Components
from accentsep.separability.verdicts import first_equal_rows
from accentsep.separability.whitening import Whitened

SIGNIFICANCE = 0.05
LEAST_SHUFFLES = 19
"""The fewest that can give a p-value of 0.05, and the default above SMALL_TABLE rows."""
SHUFFLES = 99
SMALL_TABLE = 1000
COUNTED_ROW_SHUFFLES = 5
"""Labels shuffled over rows need many components, so counting those is slow."""


@dataclass
class Control:
    unit: str
    """What kept one label in a shuffle: "rows", or the groups' noun."""
    separable: list[bool | None]
    """Each shuffle's verdict, on as many columns as the true labels need."""
    counts: list[FewestComponents] = field(default_factory=list)
    """For the first few shuffles, each at its own best gamma."""

    @property
    def as_good(self) -> int:
        """An undecided shuffle counts against the true labels."""
        return len(self.separable) - self.separable.count(False)

    @property
    def p_value(self) -> float:
        return (1 + self.as_good) / (1 + len(self.separable))

    @property
    def significant(self) -> bool:
        return self.p_value <= SIGNIFICANCE

    def to_json(self) -> dict[str, Any]:
        counts = {
            "min_components": [fewest.proved_count for fewest in self.counts],
            "more_than": [fewest.more_than for fewest in self.counts],
        }
        test = {"p_value": self.p_value, "true_labels_do_better": self.significant}
        return test | {"separable": self.separable} | (counts if self.counts else {})


def shuffles(y: np.ndarray, units: np.ndarray, count: int, seed: int) -> list[np.ndarray]:
    """Labels permuted over whole units, such as speakers; none if a unit has several labels."""
    _, first, inverse = np.unique(units, return_index=True, return_inverse=True)
    if (y[first][inverse] != y).any():
        return []
    generator = np.random.default_rng(seed)
    return [generator.permutation(y[first])[inverse] for _ in range(count)]


def shuffled_labels(data: Dataset, count: int | None, seed: int) -> dict[str, list[np.ndarray]]:
    """By unit. Equal rows keep one label, or no shuffle could be separable."""
    if count is None:
        count = SHUFFLES if len(data.y) <= SMALL_TABLE else LEAST_SHUFFLES
    units = {"rows": first_equal_rows(data.X), data.group_noun: data.groups}
    return {
        name: labellings
        for name, unit in units.items()
        if unit is not None and (labellings := shuffles(data.y, unit, count, seed))
    }


def permutation_test(
    unit: str,
    labellings: list[np.ndarray],
    separates: Callable[[np.ndarray], bool | None],
    workers: int,
) -> Control:
    """Test the shuffles in batches, and stop once the p-value cannot become significant."""
    control = Control(unit, [])
    for start in range(0, len(labellings), LEAST_SHUFFLES + 1):
        batch = labellings[start : start + LEAST_SHUFFLES + 1]
        control.separable += map_threads(separates, batch, workers, "Label shuffles tested")
        if (1 + control.as_good) / (1 + len(labellings)) > SIGNIFICANCE:
            break
    return control


def separates_in_any(spaces: list[Components], count: int) -> Callable[[np.ndarray], bool | None]:
    """Whether labels separate in the first `count` components of any of the spaces."""
    columns = [(s.Z[:, :count], s.rotation[:count][-1], Whitened(s.Z[:, :count])) for s in spaces]

    def separates(y: np.ndarray) -> bool | None:
        undecided = False
        for Z, rotation, whitened in columns:
            if separable := stable_verdict(Z, y, rotation, whitened).separable:
                return True
            undecided |= separable is None
        return None if undecided else False

    return separates


def count_components(
    labellings: list[np.ndarray], spaces: list[Components], limit: int, guess: int, workers: int
) -> list[FewestComponents]:
    """Each shuffle gets its best gamma, as the true labels did. The first shows where to look."""

    def at_best_gamma(y: np.ndarray, guess: int) -> FewestComponents:
        best = spaces[0].fewest(y, limit, guess)
        for space in spaces[1:]:
            if fewer := (best.count or limit + 1) - 1:
                other = space.fewest(y, fewer, fewer)
                lower_bound = min(best.more_than, other.more_than)
                best = replace(other if other.count else best, more_than=lower_bound)
        return best

    first = at_best_gamma(labellings[0], guess)
    others = partial(at_best_gamma, guess=first.count or limit)
    return [first, *map_threads(others, labellings[1:], workers, "Label shuffles counted")]
