"""A study's parameters as Optuna's distributions and as grids."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from accentsep.models.parameters import Parameter, Params

MOST_CELLS = 100_000


class SearchSpace:
    """Samplers draw *points*, in which a parameter with units is a multiple of its unit.

    Everything stored or shown holds *params*, with the real values.
    """

    def __init__(self, parameters: Sequence[Parameter]) -> None:
        uses = Counter(each.name for each in parameters)
        self.parameters = {_key(each, uses[each.name] > 1): each for each in parameters}
        """By their names in Optuna."""
        self.searched = {key: each for key, each in self.parameters.items() if not each.is_fixed}

    def describe(self) -> dict[str, Any]:
        """Each parameter's value, choices or bounds, as JSON. The fixed ones come first."""
        fixed = {key: each for key, each in self.parameters.items() if each.is_fixed}
        return {key: each.describe() for key, each in (fixed | self.searched).items()}

    def largest(self) -> Params:
        """The upper end of each range, and the last of each choice."""
        return {p.name: p.choices[-1] if p.choices else p.high for p in self.parameters.values()}

    def suggest(self, trial: optuna.Trial) -> Params:
        def draw(key: str, each: Parameter) -> list[Any]:
            if each.choices:
                return [trial.suggest_categorical(key, each.choices)]
            if each.integer:
                return [trial.suggest_int(key, int(each.low), int(each.high))]
            return [trial.suggest_float(key, each.low, each.high, log=True)]

        return next(self._combinations(draw))

    def restore(self, stored: Params) -> Params:
        """The params of a trial, from the searched ones as Optuna stores them."""
        return next(self._combinations(lambda key, each: [stored[key]], in_units=False))

    def for_optuna(self, params: Params, as_point: bool) -> tuple[Params, dict[str, Any]]:
        """The searched values of `params` and their distributions, as a point or as they are."""
        values, distributions = {}, {}
        for key, each in self.searched.items():
            if each.applies(params):
                bounds = (each.low, each.high) if as_point else each.bounds
                values[key], distributions[key] = params[each.name], _distribution(each, *bounds)
                if as_point and each.units:
                    values[key] = float(np.clip(values[key] / each.unit(params), *bounds))
        return values, distributions

    def centres(self) -> list[Params]:
        """The middle of the numeric ranges, with each combination of the choices."""

        def centre(key: str, each: Parameter) -> list[Any]:
            return each.choices or [_middle(each)]

        return list(self._combinations(centre))

    def nearest(self, wanted: Params, as_point: bool, turn: int = 0) -> Params | None:
        """The params closest to `wanted`, or None if that makes a choice which is not offered.

        A parameter that `wanted` lacks gets the middle of its range, or each choice in `turn`.
        """
        params: Params = {}
        for each in self.parameters.values():
            if not each.applies(params):
                continue
            value: Any = wanted.get(each.name)
            if each.is_fixed or (each.choices and value is None):
                value = each.choices[turn % len(each.choices)]
            elif isinstance(value, str):
                if value not in each.choices:
                    return None
            elif each.choices:
                value = each.choices[
                    np.abs(np.subtract(each.choices, min(value, max(each.choices)))).argmin()
                ]
            elif value is None or (as_point and each.name == "gamma" and not each.units):
                value = _middle(each) * each.unit(params)
            else:
                unit = each.unit(params)
                value = min(
                    max(value * unit if as_point else value, each.low * unit), each.high * unit
                )
            params[each.name] = int(value) if each.integer else value
        return params

    def cells(self, points: int | None) -> list[Params] | None:
        """A grid of `points` values a range; without `points`, all of a small discrete space."""
        if points is None and not all(p.choices or p.integer for p in self.searched.values()):
            return None
        cells = self._combinations(lambda key, each: each.choices or _axis(each, points))
        found = list(islice(cells, None if points else MOST_CELLS + 1))
        return found if points or len(found) <= MOST_CELLS else None

    def _combinations(
        self, values_of: Callable[[str, Parameter], list[Any]], in_units: bool = True
    ) -> Iterator[Params]:
        """Each combination of values, without the parameters that do not apply to it."""

        def extend(params: Params, remaining: list[tuple[str, Parameter]]) -> Iterator[Params]:
            if not remaining:
                yield params
                return
            (key, each), *rest = remaining
            if not each.applies(params):
                yield from extend(params, rest)
                return
            for value in each.choices if each.is_fixed else values_of(key, each):
                real = value * each.unit(params) if each.units and in_units else value
                yield from extend({**params, each.name: real}, rest)

        return extend({}, list(self.parameters.items()))


def _key(parameter: Parameter, is_shared: bool) -> str:
    """Optuna needs one distribution a name, so a shared name gets its condition: svm/scale."""
    conditions = ["+".join(map(str, values)) for values in parameter.when.values()]
    return "/".join([*conditions, parameter.name]) if is_shared else parameter.name


def _distribution(parameter: Parameter, low: float, high: float) -> BaseDistribution:
    if parameter.choices:
        return CategoricalDistribution(parameter.choices)
    if parameter.integer:
        return IntDistribution(int(low), int(high))
    return FloatDistribution(low, high, log=True)


def _middle(parameter: Parameter) -> float:
    axis = _axis(parameter, 3)
    return axis[len(axis) // 2]


def _axis(parameter: Parameter, points: int | None) -> list[Any]:
    low, high = parameter.low, parameter.high
    if not parameter.integer:
        return np.geomspace(low, high, points or 0).tolist()
    values = np.linspace(low, high, points or int(high - low) + 1)
    return np.unique(values.round().astype(int)).tolist()
