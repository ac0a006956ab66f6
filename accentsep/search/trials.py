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


@dataclass(kw_only=True)
class Outcome:
    """What running a trial showed. Both stores keep these fields under these names."""

    metrics: dict[str, float] = field(default_factory=dict)
    by_fold: list[float] = field(default_factory=list)
    """The objective over the folds so far, after each fold; kept only when pruning."""
    pruned: bool = False
    seconds: float = 0.0
    error: str | None = None
    worker_died: bool = False


Files = dict[str, bytes]


@dataclass
class Trial(Outcome):
    number: int
    params: Params
    """Fixed and searched alike."""
    run_id: str | None = None

    @property
    def state(self) -> str:
        return "failed" if self.error else "pruned" if self.pruned else "complete"

    def values(self, objective: str) -> list[float]:
        return [self.metrics[name] for name in OBJECTIVES[objective]]


def complete(trials: Iterable[Trial]) -> list[Trial]:
    return [trial for trial in trials if trial.state == "complete"]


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
