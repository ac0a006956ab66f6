"""Processor time of what `analyze` computes beside its search, and of commands on a wide table."""

import inspect
import time
from collections.abc import Callable, Iterator

import numpy as np

import accentsep
from accentsep.commands.analyze import _plan
from accentsep.data import load
from experiments.benchmarks.harness import Row, table

TABLES = {"letter-recognition.data": None, "pendigits.tes": "17", "accent-mfcc-data-1.csv": None}
BUDGET = 10.0
WIDE_JOBS = [
    ("describe", {}),
    ("pca", {}),
    ("perceptron", {"workers": 1}),
    ("sweep", {"workers": 1}),
    ("separability", {"workers": 1}),
    ("separability", {"workers": 1, "space": "kpca"}),
    ("select", {"workers": 1, "max_features": 30}),
    ("gaussian", {}),
    ("gaussian", {"covariance": "diagonal"}),
    ("gaussian", {"covariance": "common", "method": "generative"}),
]


def _seconds(function: Callable, options: dict) -> float:
    start = time.process_time()
    function(**options)
    return time.process_time() - start


def stages() -> Iterator[Row]:
    """On one worker, without drawing or tracking."""
    for name, label in TABLES.items():
        seconds = {"reading": _seconds(load, {"data": table(name), "label": label})}
        data = load(table(name), label=label)
        for stage in _plan(data, data, data, None, 0, 1, None):
            if stage.name not in ("search", "evaluate"):
                seconds[stage.name] = _seconds(stage.function, stage.options)
        remark = ", ".join(f"{stage} {each:.1f}" for stage, each in seconds.items())
        yield Row(f"Stages on {name}", "a budget", sum(seconds.values()), BUDGET, remark=remark)


def wide() -> Iterator[Row]:
    """300 synthesised rows of 2,000 correlated features, in five classes."""
    random, y = np.random.default_rng(0), np.arange(300) % 5
    X = 0.3 * random.normal(size=(300, 20)) @ random.normal(size=(20, 2000))
    data = load((X + random.normal(size=X.shape) + 0.25 * random.normal(size=(5, 2000))[y], y))
    for job, options in WIDE_JOBS:
        function = inspect.unwrap(getattr(accentsep, f"run_{job}"))
        seconds = _seconds(function, {"data": data, **options})
        yield Row(f"{job} {options}", "a budget", seconds, BUDGET)


CASES = {"stages": stages, "wide": wide}
