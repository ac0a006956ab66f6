"""What a study minimises. Each module here declares one or more `Objective`s."""

import time
import traceback
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

from accentsep.data import Dataset
from accentsep.models.families import Request
from accentsep.models.parameters import Parameter, Params
from accentsep.runtime.plugins import declared
from accentsep.search.trials import Files, Outcome, Trial, ranked
from accentsep.validation.splits import Fold

if TYPE_CHECKING:
    from accentsep.commands.search import SearchResult
    from accentsep.report.summary import Summary

Thresholds = Sequence[float] | None
"""For pruning: the objective that a trial may not exceed after each fold."""


@dataclass(frozen=True)
class Task:
    """All that a worker needs beside a trial's parameters."""

    data: Dataset
    folds: list[Fold]
    objective: "Objective"
    calibrates: bool = True
    units: int = 1
    """How many independent things the folds hold out: groups, or else rows."""


class Objective:
    name: str
    metrics: tuple[str, ...]
    """The metrics of a trial that are minimised. The first ranks the trials."""
    title: str
    """The first metric in words."""
    trains_model = True
    """Whether trials are cross-validated classifiers, so that the study has folds and a model."""
    is_balanced = False
    """Whether the classes count equally, whatever their sizes."""

    def check(self, options: Mapping[str, Any]) -> None:
        """Refuse given options that this objective would ignore."""

    def parameters(self, request: Request) -> list[Parameter]:
        raise NotImplementedError

    def first_trials(self, request: Request) -> list[Params]:
        return []

    def run(self, task: Task, params: Params, thresholds: Thresholds) -> tuple[Outcome, Files]:
        raise NotImplementedError

    def report(self, summary: "Summary", study: "SearchResult") -> None:
        """Add this objective's own findings and figures."""
        raise NotImplementedError

    def ranked(self, trials: Sequence[Trial]) -> list[Trial]:
        return ranked(trials, self.metrics[0])

    def value(self, trial: Trial) -> float | None:
        return trial.metrics[self.metrics[0]]

    def front(self, trials: Sequence[Trial]) -> list[Trial]:
        """With two metrics, the trials that no other beats on both, by the first metric."""
        front: list[Trial] = []
        for trial in self.ranked(trials) if self.metrics[1:] else ():
            if not front or trial.metrics[self.metrics[1]] < front[-1].metrics[self.metrics[1]]:
                front.append(trial)
        return front


@cache
def objectives() -> dict[str, Objective]:
    return declared(__name__, Objective)


def run_trial(task: Task, params: Params, thresholds: Thresholds) -> tuple[Outcome, Files]:
    """One trial, as a worker runs it. An exception becomes a failed outcome."""
    start = time.perf_counter()
    try:
        outcome, files = task.objective.run(task, params, thresholds)
    except Exception as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:1000]
        outcome, files = Outcome(error=cause), {"error.txt": traceback.format_exc().encode()}
    outcome.seconds = time.perf_counter() - start
    return outcome, files
