"""Exact linear separability and honestly scored Gaussian classifiers, tracked in MLflow."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Resolved on first use, so that `--help` does not wait for scikit-learn, numba or MLflow.
_HOMES = {
    "errors": ["InputError", "StoreError"],
    "result": ["Result"],
    "spaces": ["KernelSpace", "LinearSpace"],
    "estimators.perceptron": ["MulticlassPerceptron"],
    "estimators.gaussian": ["GaussianClassifier"],
    "estimators.selection": ["ForwardSelector"],
    "separability": ["check_separability"],
    "workflows.api": [
        "run_analyze",
        "run_describe",
        "run_evaluate",
        "run_features",
        "run_gaussian",
        "run_pca",
        "run_perceptron",
        "run_predict",
        "run_search",
        "run_select",
        "run_separability",
        "run_studies",
        "run_sweep",
        "run_ui",
    ],
}
_MODULE_OF = {name: module for module, names in _HOMES.items() for name in names}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'accentsep' has no attribute {name!r}")
    from accentsep.commands import find_commands

    if name.removeprefix("run_") in (commands := find_commands()):
        return commands[name.removeprefix("run_")]
    return getattr(import_module(f"accentsep.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
