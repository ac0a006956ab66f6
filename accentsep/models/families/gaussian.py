"""Gaussian classifiers on the features, their principal components or their kernel components."""

import math
from typing import Any, ClassVar, get_args

from accentsep.choices import Covariance
from accentsep.errors import InputError
from accentsep.estimators.gaussian import GaussianClassifier
from accentsep.models.families import SCALES, WIDE, Family, Request, Size
from accentsep.models.parameters import (
    Parameter,
    Params,
    choice,
    integer_range,
    log_range,
    unit_key,
)
from accentsep.runtime.console import count
from accentsep.spaces import (
    EXACT_ROWS,
    kernel_bytes,
    landmarks_for,
    median_gamma,
    scaled,
    space_steps,
)
from accentsep.spaces.discriminant import KernelDiscriminant, LinearDiscriminant

GAMMA_FACTORS = (0.05, 8.0)
"""The default range of gamma, in units of one over the median squared distance."""
RANGES = {"ridge": (0.003, 10.0), "shrinkage": (0.05, 1.0), "penalty": (1.0, 100.0)}
IN_A_GRID = {"ridge": 0.1, "shrinkage": None, "penalty": 10.0}
# Without a ridge, only the count of components regularises, and both ranges must be narrower.
GAMMA_FACTORS_NO_RIDGE = (0.6, 3.0)
MOST_COMPONENTS = 170
MOST_COMPONENTS_SLOW = 30
"""For the methods whose cost grows fastest with the dimension."""
SEARCH_LANDMARKS, FINAL_LANDMARKS, FINAL_EXACT_ROWS = 1024, 4096, 20_000

_SPACE = ("space", "gamma", "n_components", "projection")
_CLASSIFIER = ("covariance", "method", "shrinkage", "penalty")
_OF_COMPONENTS = {"gamma", "gamma_range", "n_components", "components_range", "projection"}
_COVARIANCES = {  # simplest first
    "common": "one covariance common to all classes",
    "diagonal": "a diagonal covariance for each class",
    "basic": "a full covariance for each class",
}
_FIRST = ("space", "scale", "covariance", "ridge", "gamma", "n_components")
_ALL = math.inf
_FIRST_NARROW = [
    ("kpca", "standard", "common", 0.3, 2.0, _ALL),
    ("raw", "standard", "common", 1.0),
    ("kpca", "within", "basic", 0.1, 0.5, _ALL),
    ("raw", "standard", "basic", 0.03),
    ("kpca", "none", "basic", 0.1, 2.0, _ALL),
    ("kpca", "log", "common", 0.3, 0.5, _ALL),
    ("kpca", "whiten", "basic", 0.3, 2.0, _ALL),
    ("kpca", "standard", "basic", 0.03, 0.5, _ALL),
    ("kpca", "within", "common", 0.3, 2.0, _ALL),
    ("raw", "none", "basic", 0.3),
    ("pca", "log", "common", 0.1),
    ("kpca", "standard", "diagonal", 3.0, 6.0, _ALL),
    ("kpca", "none", "common", 0.03, 0.5, _ALL),
    ("kpca", "log", "basic", 0.1, 2.0, _ALL),
    ("raw", "log", "basic", 0.1),
    ("kpca", "standard", "common", 0.03, 0.1, 128),
    ("kpca", "within", "common", 0.1, 0.1, 32),
    ("raw", "standard", "diagonal", 0.3),
]
_FIRST_WIDE = [
    ("kpca", "standard", "common", 0.1, 0.3, _ALL),
    ("pca", "standard", "common", 1.0),
    ("kpca", "within", "common", 0.1, 0.3, _ALL),
    ("kpca", "none", "basic", 0.1, 0.5, _ALL),
    ("kpca", "standard", "diagonal", 0.1, 1.5, _ALL),
    ("kpca", "standard", "common", 0.3, 0.1, 128),
]


class GaussianFamily(Family):
    name, title = "gaussian", "accentsep"
    options = (*_SPACE, *_CLASSIFIER, "scale", "ridge", "gamma_range", "components_range")
    stored: ClassVar = {"gaussian": GaussianClassifier}
    has_priors = True

    def parameters(self, request: Request) -> list[Parameter]:
        given, is_wide = request.options, len(request.data.features) > WIDE
        has_ridge, methods = given.get("ridge") != 0, given.get("method", ["generative"])
        needs_kernel = request.is_grid or request.prefers_small or given.keys() & _OF_COMPONENTS
        spaces = given.get(
            "space", ["kpca"] if needs_kernel else ["pca", "kpca", "raw"][: 3 - is_wide]
        )
        scales = given.get("scale") or _default_scales(request, spaces, has_ridge)

        def only_in(*wanted: str) -> dict[str, Any]:
            return {"when": {} if set(spaces) <= set(wanted) else {"space": list(wanted)}}

        found = [choice("space", spaces), choice("scale", scales)]
        if "kpca" in spaces:
            factors = GAMMA_FACTORS if has_ridge else GAMMA_FACTORS_NO_RIDGE
            found.append(gamma_parameter(request, scales, factors, **only_in("kpca")))
        found.append(choice("covariance", given.get("covariance", get_args(Covariance))))
        found.append(choice("method", methods))
        if counted := [space for space in ("kpca", "pca") if space in spaces]:
            # Beside kernel components, principal components are all kept unless a count is given.
            counted = (
                counted if given.keys() & {"n_components", "components_range"} else counted[:1]
            )
            quick = set(methods) <= {"generative", "direct"}
            found.append(_components(request, counted[0], has_ridge, quick, **only_in(*counted)))
            if not has_ridge:
                found.append(choice("projection", [given.get("projection", "standard")]))
        for name, bounds in RANGES.items():
            unused = {
                "ridge": not has_ridge,
                "penalty": set(methods) == {"generative"} and name not in given,
            }
            if unused.get(name):
                continue
            if name in given or request.is_grid:
                found.append(Parameter(name, [given.get(name, IN_A_GRID[name])]))
            else:
                found.append(log_range(name, *bounds))
        return found

    def first_trials(self, request: Request, features: int) -> list[Params]:
        if request.options.get("ridge") == 0:
            return []
        points = _FIRST_WIDE if features > WIDE else _FIRST_NARROW
        return [{"shrinkage": 0.4, **dict(zip(_FIRST, point, strict=False))} for point in points]

    def build(self, params: Params, size: Size) -> list[Any]:
        space, ridge, most = params["space"], params.get("ridge", 0.0), params.get("n_components")
        classifier = GaussianClassifier(
            **{name: params[name] for name in _CLASSIFIER if name in params}
        )
        steps = [*space_steps(scale=params["scale"]).values()]
        landmarks = landmarks_for(size.final_rows or size.rows)
        if not ridge:
            options = {name: params[name] for name in _SPACE if name in params}
            steps += space_steps(**options, landmarks=landmarks).values()
        elif space == "kpca" and most < size.rows - 1:  # type: ignore[operator]
            steps.append(KernelDiscriminant(params["gamma"], most, ridge, landmarks))
        elif space == "kpca":
            steps.append(KernelDiscriminant(params["gamma"], None, ridge, _landmarks(size)))
        elif space == "pca" or size.features > WIDE:
            steps.append(LinearDiscriminant(most, ridge))
        else:
            classifier.set_params(ridge=ridge)
        return [*steps, classifier]

    def describe(self, params: Params) -> str:
        inputs, variant = f"the {SCALES[params['scale']]} features", params["covariance"]
        if params["space"] == "kpca":
            components = count(params["n_components"], "kernel component")
            inputs = f"{components} (gamma {params['gamma']:.3g}) of {inputs}"
        elif params["space"] == "pca":
            inputs = f"{count(params['n_components'], 'principal component')} of {inputs}"
        how = f"{variant}, {params['method']} training"
        how += f", ridge {params['ridge']:.2g}" if "ridge" in params else ""
        return f"a Gaussian classifier with {_COVARIANCES[variant]} ({how}) on {inputs}"

    def abbreviate(self, params: Params) -> str:
        forms = {"gamma": "gamma {:.3g}"} if "gamma" in params else {"space": "{}"}
        forms |= {"n_components": "{} components", "covariance": "{}", "ridge": "ridge {:.2g}"}
        return ", ".join(
            form.format(params[name]) for name, form in forms.items() if name in params
        )

    def complexity(self, params: Params) -> tuple[float, ...]:
        variant = list(_COVARIANCES).index(params.get("covariance", "common"))
        return params.get("n_components", 0), variant

    def is_linear(self, params: Params) -> bool:
        return params["space"] != "kpca" and params["covariance"] == "common"

    def memory(self, largest: Params, rows: int, features: int, classes: int) -> float:
        width = largest.get("n_components", features)
        kernel = kernel_bytes(rows, landmarks_for(rows)) if "gamma" in largest else 0
        if "ridge" in largest:
            width = max(min(features, WIDE), classes if classes < 2 * WIDE else 0)
            if kernel and rows > EXACT_ROWS:  # the final fit is the largest
                kernel = (
                    8 * rows * (FINAL_LANDMARKS if rows > FINAL_EXACT_ROWS else min(rows, 10_000))
                )
            return kernel + 48 * rows * (classes + features) + 32 * classes * width**2
        return kernel + 48 * rows * (width + classes + features) + 240 * classes * width**2


GAUSSIAN = GaussianFamily()


def gamma_parameter(
    request: Request, scales: Any, factors: tuple[float, float], **options: Any
) -> Parameter:
    """The user's gamma, or `factors` times the unit of each scaling of each feature set.

    A gamma that suits whitened features is useless on features in hertz, so one absolute range
    would waste most trials. Units have two digits, so that they are equal on every machine.
    """
    if "gamma" in request.options:
        return choice("gamma", [request.options["gamma"]], **options)
    if "gamma_range" in request.options:
        return log_range("gamma", *request.options["gamma_range"], **options)
    units = {
        unit_key(name, scale): float(f"{median_gamma(scaled(scale, table.X, table.y)):.2g}")
        for name, table in request.tables.items()
        for scale in scales
    }
    return log_range("gamma", *factors, units=units, **options)


def _default_scales(request: Request, spaces: Any, has_ridge: bool) -> list[str]:
    if request.is_grid or request.options.keys() & {"gamma", "gamma_range"}:
        return ["none"]
    if not has_ridge:  # no linear scaling then changes a model of the raw features
        return ["none"] if set(spaces) == {"raw"} else ["none", "standard", "whiten"]
    if len(request.data.features) > WIDE:
        return ["none", "standard", "within"]
    has_positive = any((table.X.min(axis=0) > 0).any() for table in request.tables.values())
    return [scale for scale in SCALES if scale != "log" or has_positive]


def _components(
    request: Request, space: str, has_ridge: bool, quick: bool, **options: Any
) -> Parameter:
    given, rows = request.options, len(request.data.y)
    features = max(len(table.features) for table in request.tables.values())
    columns = features if space == "pca" else landmarks_for(rows) or rows
    if "n_components" in given:
        return choice("n_components", [min(given["n_components"], columns, rows - 1)], **options)
    limit = max(1, min(request.training_rows - 1, columns))
    as_range = "components_range" in given or request.prefers_small or request.is_grid
    if has_ridge and space == "kpca" and not as_range:
        counts = [min(32, 1 + limit // 8), min(128, 1 + limit // 2), rows - 1]
        return choice("n_components", counts, **options)
    most = min(limit, MOST_COMPONENTS if quick else MOST_COMPONENTS_SLOW)
    most = limit if has_ridge and space == "pca" else most
    fewest = 2 if space == "pca" or request.prefers_small else 1 + most // 3
    low, high = given.get("components_range", (min(most, fewest), most))
    if low > limit:
        raise InputError(
            f"a training fold has at most {limit} components; lower `components_range`"
        )
    return integer_range("n_components", low, min(high, limit), **options)


def is_approximate(params: Params, rows: int, final_rows: int) -> bool:
    """Whether the final fit of a kernel model that was tuned on so many rows has landmarks."""
    return GAUSSIAN.build(params, Size(rows, 0, final_rows))[-2].landmarks is not None


def _landmarks(size: Size) -> int | None:
    """For a fit of every kernel component. None is exact."""
    if size.final_rows:
        return None if size.final_rows <= FINAL_EXACT_ROWS else FINAL_LANDMARKS
    return None if size.rows <= EXACT_ROWS else SEARCH_LANDMARKS
