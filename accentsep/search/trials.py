"""A finished trial, and which of several is best."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

Params = dict[str, Any]

OBJECTIVES = {
    "error": ("cv_error",),
    "balanced_error": ("cv_balanced_error",),
    "log_loss": ("cv_log_loss",),
    "components": ("min_components",),
    "pareto": ("cv_error", "n_components"),
}
"""The metrics that each objective minimises."""

_SIMPLEST_FIRST = ("common", "diagonal", "basic")


@dataclass
class Outcome:
    """What a worker hands back."""

    metrics: dict[str, float] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)
    seconds: float = 0.0
    error: str | None = None
    worker_died: bool = False


@dataclass
class Trial:
    number: int
    params: Params
    """Fixed and searched alike."""
    metrics: dict[str, float]
    seconds: float = 0.0
    error: str | None = None
    worker_died: bool = False
    run_id: str | None = None

    def values(self, objective: str) -> list[float]:
        return [self.metrics[name] for name in OBJECTIVES[objective]]


def complete(trials: Iterable[Trial]) -> list[Trial]:
    return [trial for trial in trials if trial.error is None]


def ranked(trials: Iterable[Trial], objective: str) -> list[Trial]:
    """Complete trials, best first. Of those that tie, the simplest model wins, in any order."""

    def key(trial: Trial) -> tuple[Any, ...]:
        return (
            round(trial.values(objective)[0], 12),
            trial.params.get("n_components", 0),
            _SIMPLEST_FIRST.index(trial.params.get("covariance", "common")),
            trial.metrics.get("cv_log_loss", 0),
            trial.params.get("gamma", 0),
            trial.number,
        )

    return sorted(complete(trials), key=key)


def pareto_front(trials: Iterable[Trial]) -> list[Trial]:
    """The trials that no other beats on both error and component count, lowest error first."""
    front: list[Trial] = []
    for trial in ranked(trials, "pareto"):
        if not front or trial.metrics["n_components"] < front[-1].metrics["n_components"]:
            front.append(trial)
    return front


def describe(params: Params) -> str:
    """A model in a few words: "gamma 0.01, 100 components, common"."""
    forms = {"gamma": "gamma {:.3g}", "n_components": "{} components", "covariance": "{}"}
    return ", ".join(form.format(params[name]) for name, form in forms.items() if name in params)
