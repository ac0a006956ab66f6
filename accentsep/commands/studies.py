"""List the stored studies."""

from dataclasses import dataclass
from typing import Any, Unpack

from accentsep.api import command
from accentsep.options import Options, Storage
from accentsep.result import Result, detail


@dataclass(kw_only=True, repr=False, eq=False)
class StudiesResult(Result):
    studies: list[dict[str, Any]]
    """Each study's progress and best trial, under the keys of `search`'s result."""
    unreadable: list[str]
    """A line on each journal that could not be opened."""
    best_trials: list[str] = detail()
    """Each study's best trial in a few words."""


@command
def run_studies(*, storage: Storage = None, **options: Unpack[Options]) -> StudiesResult:
    """List the studies, with their progress and best trials."""
    from accentsep.search.storage import list_studies
    from accentsep.tracking.store import study_home

    studies, unreadable = list_studies(study_home(), storage)
    rows, best_trials = [], []
    for study in studies:
        best = study.best_trial()
        rows.append(
            study.progress(best) | {k: study.record.get(k) for k in ("data", "notice", "run_id")}
        )
        best_trials.append(best.abbreviate() if best else "")
    return StudiesResult(studies=rows, unreadable=unreadable, best_trials=best_trials)
