"""Exact linear separability and honestly scored Gaussian classifiers, tracked in MLflow."""

import pkgutil
from importlib import import_module
from typing import Any

__version__ = "0.4.0"

# Type checkers and editors read these names from __init__.pyi.
_COMMANDS = [module.name for module in pkgutil.iter_modules([f"{__path__[0]}/commands"])]
_MODULE_OF = {
    "InputError": "errors",
    "StoreError": "errors",
    "Result": "result",
    "KernelSpace": "spaces",
    "LinearSpace": "spaces",
    "GaussianClassifier": "estimators.gaussian",
    "MulticlassPerceptron": "estimators.perceptron",
    "ForwardSelector": "estimators.selection",
    "check_certificate": "separability",
    "check_separability": "separability",
    **{f"run_{name}": f"commands.{name}" for name in _COMMANDS},
    **{f"{name.title()}Result": f"commands.{name}" for name in _COMMANDS},
}

__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    """Import on first use, so that `--help` and a served model load only what they need."""
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'accentsep' has no attribute {name!r}")
    return getattr(import_module(f"accentsep.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_MODULE_OF})
