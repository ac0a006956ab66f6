"""A model's parameters: each is fixed, a choice among values, or a numeric range."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

Params = dict[str, Any]


@dataclass(frozen=True)
class Parameter:
    """Studies store these as JSON, and resume from them."""

    name: str
    choices: list[Any] = field(default_factory=list)
    """The values to choose among. A single one fixes the parameter, and none means a range."""
    low: float = 0
    high: float = 0
    integer: bool = False
    """Whether the range is of whole numbers. Other ranges are logarithmic."""
    units: dict[str, float] = field(default_factory=dict)
    """By `unit_key`, what the range is a multiple of, if it depends on the scaling."""
    when: dict[str, list[Any]] = field(default_factory=dict)
    """The values that earlier parameters must have for this one to apply."""

    @property
    def is_fixed(self) -> bool:
        return len(self.choices) == 1

    def applies(self, params: Mapping[str, Any]) -> bool:
        return all(params.get(name) in values for name, values in self.when.items())

    def unit(self, params: Mapping[str, Any]) -> float:
        return self.units[unit_key(params.get("feature_set"), params["scale"])] if self.units else 1

    @property
    def bounds(self) -> tuple[float, float]:
        """The range over all scalings."""
        units = self.units.values() or [1]
        return self.low * min(units), self.high * max(units)

    def describe(self) -> Any:
        """The value, the choices or the bounds, as JSON."""
        if not self.choices:
            return "{:.12g} to {:.12g}".format(*self.bounds)
        return self.choices[0] if self.is_fixed else self.choices


def unit_key(feature_set: str | None, scale: str) -> str:
    return f"{feature_set}/{scale}" if feature_set else scale


def choice(name: str, values: Iterable[Any], **options: Any) -> Parameter:
    return Parameter(name, sorted(set(values)), **options)


def log_range(name: str, low: float, high: float, **options: Any) -> Parameter:
    return Parameter(name, [] if low < high else [low], low, high, **options)


def integer_range(name: str, low: int, high: int, **options: Any) -> Parameter:
    return log_range(name, low, high, integer=True, **options)
