"""Model families. Each module here declares a `Family`, and nothing else needs to list it.

A family can then be searched, compared in `evaluate`, saved, loaded and served.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from accentsep.models.parameters import Parameter, Params
from accentsep.runtime.plugins import declared
from accentsep.spaces import WIDE

if TYPE_CHECKING:
    from accentsep.data import Dataset

DEFAULT_FAMILY = "gaussian"
SCALES = {
    "none": "unscaled",
    "standard": "standardised",
    "log": "logged and standardised",
    "whiten": "whitened",
    "within": "within-class whitened",
    "local": "logged and locally whitened",
    "rank": "ranked and weighted",
}
MIXING_SCALES = ("whiten", "within", "local")
"""Those whose columns are no longer the features."""


@dataclass(frozen=True)
class Request:
    """What a family sets its ranges from."""

    options: Mapping[str, Any]
    """The options that the user gave."""
    tables: "Mapping[str | None, Dataset]"
    """The table of each feature set, or the whole table under None."""
    training_rows: int
    """The rows of the smallest training fold."""
    is_grid: bool = False
    holds_groups_out: bool = False
    prefers_small: bool = False
    """Whether the objective rewards small models, so that ranges should include them."""

    @property
    def data(self) -> "Dataset":
        """The narrowest of the tables."""
        return min(self.tables.values(), key=lambda table: len(table.features))

    @property
    def scales(self) -> list[str]:
        """The given scalings, or the usual ones for a baseline."""
        usual = ["none", "standard", "whiten"][: 2 if len(self.data.features) > WIDE else 3]
        return self.options.get("scale", usual)


class Size(NamedTuple):
    """The table that a trial's parameters were chosen on."""

    rows: int
    features: int
    final_rows: int | None = None
    """For a winner's last fit, which may take longer than a trial's: the rows that it gets."""


class StoredAttributes:
    """For an estimator whose whole fitted state is the attributes `NAME_` named in `stored`."""

    stored: ClassVar[tuple[str, ...]]

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {name: getattr(self, f"{name}_") for name in self.stored}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        self = cls()
        vars(self).update({f"{name}_": arrays[name] for name in cls.stored})
        return self


class Family:
    name: str
    """The value of the option `models`."""
    title: str
    """What `evaluate` calls the tuned model."""
    options: ClassVar[tuple[str, ...]] = ()
    """The options that `parameters` reads."""
    stored: ClassVar[dict[str, Any]] = {}
    """Its estimator classes, by their names in a weights file. Each has `to_arrays`, `from_arrays`
    and, if it is the classifier, `classes_` and `predict_log_proba`, calibrated or not."""
    implied: ClassVar[Params] = {}
    """The value of each choice for a trial that does not name it, such as an older study's."""
    has_priors = False
    """Whether calibration should keep the class frequencies, and temper only the evidence."""

    def parameters(self, request: Request) -> list[Parameter]:
        """What a study fixes and searches. A conditional parameter follows those it depends on."""
        return []

    def first_trials(self, request: Request, features: int) -> list[Params]:
        """Points to try before sampling, the most useful first; see `SearchSpace.nearest`."""
        return []

    def build(self, params: Params, size: Size) -> list[Any]:
        """Unfitted transformers, then the classifier."""
        raise NotImplementedError

    def describe(self, params: Params) -> str:
        """The model, to follow "The best trial is"."""
        return self.abbreviate(params)

    def abbreviate(self, params: Params) -> str:
        """The model in a few words, for the name of a run."""
        values = {k: f"{v:.3g}" if isinstance(v, float) else v for k, v in params.items()}
        own = [f"{k} {v}" for k, v in values.items() if k not in ("model", "feature_set")]
        return ", ".join([self.name, *own])

    def complexity(self, params: Params) -> tuple[float, ...]:
        """Of trials with equal scores, the one with the lowest complexity wins."""
        return ()

    def is_linear(self, params: Params) -> bool:
        """Whether the boundaries are flat. With few speakers, a blend prefers such models."""
        return False

    def memory(self, largest: Params, rows: int, features: int, classes: int) -> float:
        """About the most bytes that a fit takes, with each range at its upper end."""
        return 48 * rows * (features + classes)


@cache
def families() -> dict[str, Family]:
    return declared(__name__, Family)


def family_of(params: Params) -> Family:
    return families()[params.get("model", DEFAULT_FAMILY)]
