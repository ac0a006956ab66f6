"""Gaussian classifiers on the features, their principal components or their kernel components."""

import math
from typing import Any, ClassVar

from accentsep.estimators.gaussian import GaussianClassifier
from accentsep.models.families import SCALES, Family, Request, Size
from accentsep.models.first_trials import first_gaussians
from accentsep.models.gaussian_ranges import gaussian_parameters, has_positive
from accentsep.models.parameters import Parameter, Params
from accentsep.runtime.console import count
from accentsep.spaces import WIDE, kernel_bytes, landmarks_for, space_steps
from accentsep.spaces.discriminant import KernelDiscriminant, LinearDiscriminant
from accentsep.spaces.subspaces import ClassSubspaces

TRIAL_LANDMARKS = 256
"""On a large table, for a trial with a count of components."""
FINAL_ROWS = 20_000
"""The most rows of any kernel, which then takes 1.6 GB."""
DISTANCE_RIDGE = 0.001
"""On the classes' distances. It is small, since most of their variance is common to them all."""

_SPACE = ("space", "gamma", "n_components", "projection")
_CLASSIFIER = ("covariance", "method", "shrinkage", "penalty")
_COVARIANCES = {  # simplest first
    "common": "one covariance common to all classes",
    "diagonal": "a diagonal covariance for each class",
    "basic": "a full covariance for each class",
}


class GaussianFamily(Family):
    name, title = "gaussian", "accentsep"
    options = (
        *_SPACE,
        *_CLASSIFIER,
        "kernel",
        "basis",
        "kernel_rows",
        "scale",
        "ridge",
        "gamma_range",
        "components_range",
    )
    stored: ClassVar = {"gaussian": GaussianClassifier}
    implied: ClassVar = {"kernel": "rbf", "basis": "pooled"}
    has_priors = True

    def parameters(self, request: Request) -> list[Parameter]:
        return gaussian_parameters(request)

    def first_trials(self, request: Request, features: int) -> list[Params]:
        if request.options.get("ridge") == 0:
            return []
        return first_gaussians(features > WIDE, has_positive(request))

    def build(self, params: Params, size: Size) -> list[Any]:
        params = self.implied | params
        space, ridge, most = params["space"], params.get("ridge", 0.0), params.get("n_components")
        classifier = GaussianClassifier(
            **{name: params[name] for name in _CLASSIFIER if name in params}
        )
        steps = [*space_steps(scale=params["scale"]).values()]
        if not ridge:
            landmarks = landmarks_for(size.final_rows or size.rows)
            options = {name: params[name] for name in _SPACE if name in params}
            steps += space_steps(**options, landmarks=landmarks).values()
        elif space == "kpca":
            steps += _kernel_steps(params, size)
        elif space == "pca" or size.features > WIDE:
            steps.append(LinearDiscriminant(most, ridge))
        else:
            classifier.set_params(ridge=ridge)
        return [*steps, classifier]

    def describe(self, params: Params) -> str:
        inputs, variant = f"the {SCALES[params['scale']]} features", params["covariance"]
        if params["space"] == "kpca":
            noun = f"{_kernel_name(params)}kernel component"
            components = (
                f"the distances from each class's {noun}s"
                if params.get("basis") == "class"
                else count(params["n_components"], noun)
            )
            inputs = f"{components} (gamma {params['gamma']:.3g}) of {inputs}"
        elif params["space"] == "pca":
            inputs = f"{count(params['n_components'], 'principal component')} of {inputs}"
        how = f"{variant}, {params['method']} training"
        how += f", ridge {params['ridge']:.2g}" if "ridge" in params else ""
        return f"a Gaussian classifier with {_COVARIANCES[variant]} ({how}) on {inputs}"

    def abbreviate(self, params: Params) -> str:
        forms = (
            {"gamma": _kernel_name(params) + "gamma {:.3g}"}
            if "gamma" in params
            else {"space": "{}"}
        )
        by_class = params.get("basis") == "class"
        forms |= {"basis": "components by class"} if by_class else {"n_components": "{} components"}
        forms |= {"covariance": "{}", "ridge": "ridge {:.2g}"}
        return ", ".join(
            form.format(params[name]) for name, form in forms.items() if name in params
        )

    def complexity(self, params: Params) -> tuple[float, ...]:
        variant = list(_COVARIANCES).index(params.get("covariance", "common"))
        return params.get("n_components", math.inf if "basis" in params else 0), variant

    def is_linear(self, params: Params) -> bool:
        return params["space"] != "kpca" and params["covariance"] == "common"

    def memory(self, largest: Params, rows: int, features: int, classes: int) -> float:
        width = largest.get("n_components", features)
        kernel = kernel_bytes(rows, landmarks_for(rows)) if "gamma" in largest else 0
        if "ridge" in largest:
            width = max(min(features, WIDE), classes if classes < 2 * WIDE else 0)
            kernel = kernel and max(kernel, 5 * min(rows, FINAL_ROWS) ** 2)
            return kernel + 48 * rows * (classes + features) + 32 * classes * width**2
        return kernel + 48 * rows * (width + classes + features) + 240 * classes * width**2


GAUSSIAN = GaussianFamily()


def _kernel_steps(params: Params, size: Size) -> list[Any]:
    gamma, ridge, kernel = params["gamma"], params["ridge"], params["kernel"]
    sample = None if size.final_rows else params.get("kernel_rows")
    if (most := params.get("n_components", size.rows)) < size.rows - 1:
        few = max(TRIAL_LANDMARKS, 2 * most) if sample else None
        landmarks = landmarks_for(size.final_rows or size.rows) or few
        return [KernelDiscriminant(gamma, most, ridge, landmarks, kernel)]
    if size.final_rows and kernel == "rbf" and (power := params.get("gamma_growth")):
        gamma *= max(1, min(size.final_rows, FINAL_ROWS) / params["kernel_rows"]) ** power
    most_rows = min(sample or FINAL_ROWS, FINAL_ROWS)
    if params["basis"] == "class":
        distances = ClassSubspaces(gamma, ridge, kernel, most_rows)
        return [distances, LinearDiscriminant(ridge=DISTANCE_RIDGE)]
    return [KernelDiscriminant(gamma, None, ridge, None, kernel, most_rows)]


def _kernel_name(params: Params) -> str:
    return "Laplace " if params.get("kernel") == "laplace" else ""
