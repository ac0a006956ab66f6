"""Gaussian classifiers on the features, their principal components or their kernel components."""

from typing import Any, ClassVar, get_args

from accentsep.choices import Covariance
from accentsep.errors import InputError
from accentsep.estimators.gaussian import GaussianClassifier
from accentsep.models.families import SCALES, Family, Request
from accentsep.models.parameters import Parameter, Params, choice, integer_range, log_range
from accentsep.runtime.console import count
from accentsep.spaces import kernel_bytes, landmarks_for, median_gamma, scaled, space_steps

GAMMA_FACTORS = (0.6, 3.0)
"""The default range of gamma, in units of one over the median squared distance."""
MOST_COMPONENTS = 170
MOST_COMPONENTS_SLOW = 30
"""For the methods whose cost grows fastest with the dimension."""
REGULARISATION = {"shrinkage": (0.05, 1.0), "penalty": (1.0, 100.0)}
_SPACE = ("space", "scale", "gamma", "n_components", "projection")
_CLASSIFIER = ("covariance", "method", "shrinkage", "penalty")
_COVARIANCES = {  # simplest first
    "common": "one covariance common to all classes",
    "diagonal": "a diagonal covariance for each class",
    "basic": "a full covariance for each class",
}


class GaussianFamily(Family):
    name, title = "gaussian", "accentsep"
    options = (*_SPACE, *_CLASSIFIER, "gamma_range", "components_range")
    stored: ClassVar = {"gaussian": GaussianClassifier}

    def parameters(self, request: Request) -> list[Parameter]:
        given = request.options
        space, methods = given.get("space", "kpca"), given.get("method", ["direct"])
        one_scale = request.is_grid or space == "raw" or given.keys() & {"gamma", "gamma_range"}
        scales = given.get("scale", ["none"] if one_scale else list(SCALES))
        found = [choice("space", [space]), choice("scale", scales)]
        if space == "kpca":
            found.append(gamma_parameter(request, scales, GAMMA_FACTORS))
        found.append(choice("covariance", given.get("covariance", get_args(Covariance))))
        found.append(choice("method", methods))
        if space != "raw":
            found.append(_components(request, space, set(methods) <= {"generative", "direct"}))
            found.append(choice("projection", [given.get("projection", "standard")]))
        for name, bounds in REGULARISATION.items():
            if name == "penalty" and set(methods) == {"generative"} and name not in given:
                continue
            if name in given or request.is_grid:
                found.append(
                    Parameter(name, [given.get(name, getattr(GaussianClassifier(), name))])
                )
            else:
                found.append(log_range(name, *bounds))
        return found

    def build(self, params: Params, rows: int) -> list[Any]:
        space = {name: params[name] for name in _SPACE if name in params}
        classifier = {name: params[name] for name in _CLASSIFIER if name in params}
        steps = space_steps(**space, landmarks=landmarks_for(rows))
        return [*steps.values(), GaussianClassifier(**classifier)]

    def describe(self, params: Params) -> str:
        inputs, variant = f"the {SCALES[params['scale']]} features", params["covariance"]
        if params["space"] == "kpca":
            components = count(params["n_components"], "kernel component")
            inputs = f"{components} (gamma {params['gamma']:.3g}) of {inputs}"
        elif params["space"] == "pca":
            inputs = f"{count(params['n_components'], 'principal component')} of {inputs}"
        how = f"{variant}, {params['method']} training"
        return f"a Gaussian classifier with {_COVARIANCES[variant]} ({how}) on {inputs}"

    def abbreviate(self, params: Params) -> str:
        forms = {"gamma": "gamma {:.3g}", "n_components": "{} components", "covariance": "{}"}
        return ", ".join(
            form.format(params[name]) for name, form in forms.items() if name in params
        )

    def complexity(self, params: Params) -> tuple[float, ...]:
        variant = list(_COVARIANCES).index(params.get("covariance", "common"))
        return params.get("n_components", 0), variant

    def memory(self, largest: Params, rows: int, features: int, classes: int) -> float:
        width = largest.get("n_components", features)
        kernel = kernel_bytes(rows, landmarks_for(rows)) if "gamma" in largest else 0
        return kernel + 48 * rows * (width + classes + features) + 240 * classes * width**2


GAUSSIAN = GaussianFamily()


def gamma_parameter(request: Request, scales: Any, factors: tuple[float, float]) -> Parameter:
    """The user's gamma, or `factors` times each scaling's own unit.

    A gamma that suits whitened features is useless on features in hertz, so one absolute range
    would waste most trials. Units have two digits, so that they are equal on every machine.
    """
    if "gamma" in request.options:
        return choice("gamma", [request.options["gamma"]])
    if "gamma_range" in request.options:
        return log_range("gamma", *request.options["gamma_range"])
    units = {scale: float(f"{median_gamma(scaled(scale, request.X)):.2g}") for scale in scales}
    return log_range("gamma", *factors, units=units)


def _components(request: Request, space: str, quick_methods: bool) -> Parameter:
    (rows, features), given = request.X.shape, request.options
    columns = features if space == "pca" else landmarks_for(rows) or rows
    if "n_components" in given:
        return choice("n_components", [min(given["n_components"], columns, rows - 1)])
    limit = max(1, min(request.training_rows - 1, columns))
    most = min(limit, MOST_COMPONENTS if quick_methods else MOST_COMPONENTS_SLOW)
    fewest = 2 if space == "pca" or request.prefers_small else 1 + most // 3
    low, high = given.get("components_range", (min(most, fewest), most))
    if low > limit:
        raise InputError(
            f"a training fold has at most {limit} components; lower `components_range`"
        )
    return integer_range("n_components", low, min(high, limit))
