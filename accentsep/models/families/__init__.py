"""Model families. Each module here declares a `Family`, and nothing else needs to list it.

A family can then be searched, compared in `evaluate`, saved, loaded and served.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar

import numpy as np

from accentsep.models.parameters import Parameter, Params
from accentsep.runtime.plugins import declared

DEFAULT_FAMILY = "gaussian"
SCALES = {"none": "unscaled", "standard": "standardised", "whiten": "whitened"}


@dataclass(frozen=True)
class Request:
    """What a family sets its ranges from."""

    options: Mapping[str, Any]
    """The options that the user gave."""
    X: np.ndarray
    training_rows: int
    """The rows of the smallest training fold."""
    is_grid: bool = False
    prefers_small: bool = False
    """Whether the objective rewards small models, so that ranges should include them."""


class Family:
    name: str
    """The value of the option `models`."""
    title: str
    """What `evaluate` calls the tuned model."""
    options: ClassVar[tuple[str, ...]] = ()
    """The options that `parameters` reads."""
    stored: ClassVar[dict[str, Any]] = {}
    """Its estimator classes, by their names in a weights file. Each has `to_arrays`, `from_arrays`
    and, if it is the classifier, `classes_` and `predict_log_proba`."""
    needs_calibration = False
    """Whether its scores are not probabilities until a temperature is fitted to held-out rows."""

    def parameters(self, request: Request) -> list[Parameter]:
        """What a study fixes and searches. A conditional parameter follows those it depends on."""
        return []

    def build(self, params: Params, rows: int) -> list[Any]:
        """Unfitted transformers, then the classifier, for a table of this many rows.

        An older study's trials lack any parameter that was added since, so give that a default.
        """
        raise NotImplementedError

    def describe(self, params: Params) -> str:
        """The model, to follow "The best trial is"."""
        return self.abbreviate(params)

    def abbreviate(self, params: Params) -> str:
        """The model in a few words, for the name of a run."""
        values = {k: f"{v:.3g}" if isinstance(v, float) else v for k, v in params.items()}
        return ", ".join([self.name, *(f"{k} {v}" for k, v in values.items() if k != "model")])

    def complexity(self, params: Params) -> tuple[float, ...]:
        """Of trials with equal scores, the one with the lowest complexity wins."""
        return ()

    def memory(self, largest: Params, rows: int, features: int, classes: int) -> float:
        """About the most bytes that a fit takes, with each range at its upper end."""
        return 48 * rows * (features + classes)


@cache
def families() -> dict[str, Family]:
    return declared(__name__, Family)


def family_of(params: Params) -> Family:
    return families()[params.get("model", DEFAULT_FAMILY)]
