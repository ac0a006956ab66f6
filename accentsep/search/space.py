"""Which parameters a study fixes, and the ranges in which it searches the others."""

import itertools
import math
from dataclasses import dataclass
from typing import Any, Self, get_args

import numpy as np
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from accentsep.errors import InputError
from accentsep.search.scoring import Task
from accentsep.search.trials import Params
from accentsep.settings.gaussian import ClassifierOptions, Covariance
from accentsep.settings.spaces import Scale
from accentsep.settings.study import SearchOptions
from accentsep.spaces import landmarks_for, median_gamma, scaled

GAMMA_FACTORS = (0.6, 3.0)
"""The default range of gamma, in units of one over the median squared distance."""
SEPARATING_FACTORS = (0.02, 20.0)
MOST_COMPONENTS = 170
MOST_COMPONENTS_SLOW = 30
"""For the methods whose cost grows fastest with the dimension."""
SHRINKAGES = (0.05, 1.0)
PENALTIES = (1.0, 100.0)


@dataclass(frozen=True)
class SearchSpace:
    """Samplers draw *points*, in which gamma is a multiple of its scaling's own unit.

    A gamma that suits whitened features is useless on features in hertz, so one absolute range
    would waste most trials. Everything stored or shown holds *params*, with the real gamma.
    """

    fixed: Params
    searched: dict[str, BaseDistribution]
    gamma_units: dict[str, float]

    @classmethod
    def of(cls, options: SearchOptions, task: Task) -> Self:
        is_grid, has_gamma = options.sampler == "grid", options.gamma or options.gamma_range
        one_scale = is_grid or has_gamma or options.space == "raw" or task.objective == "components"
        scales = options.scale or (("none",) if one_scale else get_args(Scale))
        ranges: dict[str, Any] = {"space": options.space, "scale": _choice(scales)}
        units = dict.fromkeys(scales, 1.0)
        if options.space == "kpca":
            factors = SEPARATING_FACTORS if task.objective == "components" else GAMMA_FACTORS
            ranges["gamma"] = options.gamma or _log_range(*options.gamma_range or factors)
            if not has_gamma:
                units = {scale: _gamma_unit(scale, task.data.X) for scale in scales}
        if task.objective != "components":
            ranges |= _model_ranges(options, task, is_grid)
        searched = {k: v for k, v in ranges.items() if isinstance(v, BaseDistribution)}
        return cls({k: v for k, v in ranges.items() if k not in searched}, searched, units)

    @property
    def most_components(self) -> int:
        span = self.searched.get("n_components")
        return span.high if isinstance(span, IntDistribution) else self.fixed.get("n_components", 0)

    def params(self, point: Params) -> Params:
        params = {**self.fixed, **point}
        if "gamma" in point:
            params["gamma"] *= self.gamma_units[params["scale"]]
        return params

    def point(self, params: Params) -> Params:
        point = {name: params[name] for name in self.searched}
        if isinstance(gamma := self.searched.get("gamma"), FloatDistribution):
            factor = params["gamma"] / self.gamma_units[params["scale"]]
            point["gamma"] = min(max(factor, gamma.low), gamma.high)
        return point

    def distributions(self) -> dict[str, BaseDistribution]:
        """The ranges of the searched params, with the real gamma."""
        if not isinstance(gamma := self.searched.get("gamma"), FloatDistribution):
            return self.searched
        units = self.gamma_units.values()
        span = FloatDistribution(gamma.low * min(units), gamma.high * max(units), log=True)
        return {**self.searched, "gamma": span}

    def describe(self) -> dict[str, Any]:
        """Each parameter's value, choices or bounds, as JSON."""
        spans: dict[str, Any] = self.distributions()
        return self.fixed | {
            name: list(span.choices)
            if isinstance(span, CategoricalDistribution)
            else f"{span.low:.12g} to {span.high:.12g}"
            for name, span in spans.items()
        }

    def centres(self) -> list[Params]:
        """The middle of the numeric ranges, with each combination of the choices."""
        axes = [_axis(span, 3) for span in self.searched.values()]
        return self._product([a if isinstance(a[0], str) else [a[len(a) // 2]] for a in axes])

    def cells(self, points: int | None) -> list[Params] | None:
        """A grid of `points` values a range; without `points`, all of a small discrete space."""
        axes = [_axis(span, points) for span in self.searched.values()]
        if points is None and (not all(axes) or math.prod(map(len, axes)) > 100_000):
            return None
        return self._product(axes)

    def _product(self, axes: list[list[Any]]) -> list[Params]:
        cells = itertools.product(*axes)
        return [self.params(dict(zip(self.searched, cell, strict=True))) for cell in cells]


def _model_ranges(options: SearchOptions, task: Task, is_grid: bool) -> dict[str, Any]:
    defaults = ClassifierOptions()
    methods = options.method or ("direct",)
    ranges = {
        "covariance": _choice(options.covariance or get_args(Covariance)),
        "method": _choice(methods),
    }
    if options.space != "raw":
        ranges["n_components"] = options.n_components or _components(options, task)
        ranges["projection"] = options.projection
    for name, bounds in (("shrinkage", SHRINKAGES), ("penalty", PENALTIES)):
        if (given := getattr(options, name)) is not None:
            ranges[name] = given
        elif name == "shrinkage" or set(methods) != {"generative"}:
            ranges[name] = getattr(defaults, name) if is_grid else _log_range(*bounds)
    return ranges


def _components(options: SearchOptions, task: Task) -> Any:
    rows, features = task.data.X.shape
    limit = min(len(train) for train, _ in task.folds) - 1
    limit = max(1, min(limit, features if options.space == "pca" else landmarks_for(rows) or limit))
    quick = set(options.method) <= {"generative", "direct"}
    most = min(limit, MOST_COMPONENTS if quick else MOST_COMPONENTS_SLOW)
    few_matter = options.space == "pca" or task.objective == "pareto"
    low, high = options.components_range or (min(most, 2 if few_matter else 1 + most // 3), most)
    if low > limit:
        raise InputError(
            f"a training fold has at most {limit} components; lower --components-range"
        )
    high = min(high, limit)
    return IntDistribution(low, high) if low < high else low


def _gamma_unit(scale: Scale, X: np.ndarray) -> float:
    """To two digits, so that rounding on another machine does not change a study's space."""
    return float(f"{median_gamma(scaled(scale, X)):.2g}")


def _choice(values: tuple[str, ...]) -> Any:
    distinct = sorted(set(values))
    return CategoricalDistribution(distinct) if len(distinct) > 1 else distinct[0]


def _log_range(low: float, high: float) -> Any:
    return FloatDistribution(low, high, log=True) if low < high else low


def _axis(span: Any, points: int | None) -> list[Any]:
    if isinstance(span, CategoricalDistribution):
        return list(span.choices)
    if isinstance(span, FloatDistribution):
        return np.geomspace(span.low, span.high, points or 0).tolist()
    values = np.linspace(span.low, span.high, points or span.high - span.low + 1)
    return np.unique(values.round().astype(int)).tolist()
