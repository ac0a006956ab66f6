"""A finished trial, and which of several is best."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from accentsep.models.families import family_of
from accentsep.models.parameters import Params

Files = dict[str, bytes]


@dataclass(kw_only=True)
class Outcome:
    """What running a trial showed. Both stores keep these fields, so a new one needs a default."""

    metrics: dict[str, float] = field(default_factory=dict)
    by_fold: list[float] = field(default_factory=list)
    """The objective over the folds so far, after each fold; kept only when pruning."""
    pruned: bool = False
    seconds: float = 0.0
    error: str | None = None
    worker_died: bool = False


@dataclass
class Trial(Outcome):
    number: int
    params: Params
    """Fixed and searched alike, as they were proposed."""
    run_id: str | None = None

    @property
    def state(self) -> str:
        return "failed" if self.error else "pruned" if self.pruned else "complete"

    @property
    def fitted_params(self) -> Params:
        """`params` with the count of components that was fitted, which the rank may have cut."""
        if self.params.get("space", "raw") != "raw" and "n_components" in self.metrics:
            return self.params | {"n_components": int(self.metrics["n_components"])}
        return self.params

    def abbreviate(self) -> str:
        words = family_of(self.params).abbreviate(self.fitted_params)
        return ", ".join(filter(None, [self.params.get("feature_set"), words]))


def complete(trials: Iterable[Trial]) -> list[Trial]:
    return [trial for trial in trials if trial.state == "complete"]


def ranked(trials: Iterable[Trial], metric: str) -> list[Trial]:
    """Complete trials, lowest metric first. Of those that tie, the simplest model wins."""

    def key(trial: Trial) -> tuple[Any, ...]:
        return (
            round(trial.metrics[metric], 12),
            family_of(trial.params).complexity(trial.params),
            trial.metrics.get("cv_log_loss", 0),
            trial.params.get("gamma", 0),
            trial.number,
        )

    return sorted(complete(trials), key=key)


def trial_table(trials: Iterable[Trial]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "trial": trial.number,
            "state": trial.state,
            **trial.params,
            **trial.metrics,
            "seconds": round(trial.seconds, 3),
            "error": trial.error,
            "run_id": trial.run_id,
        }
        for trial in trials
    ).dropna(axis="columns", how="all")
