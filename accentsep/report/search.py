"""The result of `search` in words, tables and figures. The objective adds what is its own."""

from typing import TYPE_CHECKING

import numpy as np

from accentsep.errors import as_flags
from accentsep.report import study as figures
from accentsep.report.summary import Summary, Table
from accentsep.runtime.console import count

if TYPE_CHECKING:
    from accentsep.commands.search import SearchResult


def summarise(result: "SearchResult") -> Summary:
    objective, table = result.task.objective, result.table
    metric, best = objective.metrics[0], result.best
    done = table[table["state"] == "complete"]
    summary = Summary(f"Study {result.study}")
    summary.metrics = {
        **{f"best_{name}": value for name, value in best.metrics.items() if name != metric},
        "finished_trials": result.finished_trials,
        "failed_trials": result.failed_trials,
        **{f"importance/{name}": share for name, share in result.importances.items()},
    }
    curves = {"trial": done[metric], "best": np.minimum.accumulate(done[metric])}
    for name, values in curves.items():
        summary.curves[f"{name}_{metric}"] = dict(zip(done["trial"], values, strict=True))
    summary.plots["history"] = figures.history(done, metric, objective.title)
    if result.importances:
        summary.plots["importances"] = figures.importances(result.importances)
    objective.report(summary, result)
    summary.tables["trials"] = Table(table, "Every trial.")
    if best is not objective.ranked(result.trials)[0]:
        summary.findings.append("Better trials were deleted in MLflow, and are passed over.")
    if errors := [trial.error for trial in result.trials if trial.error]:
        summary.findings.append(
            f"{count(len(errors), 'trial')} failed, the last with: {as_flags(errors[-1])}"
        )
    if result.finished_trials < result.n_trials:
        summary.findings.append(
            f"The study has {result.finished_trials:,} of its {result.n_trials:,} trials. Either "
            "time ran out, and the same command carries on, or every combination has been tried."
        )
    if result.model_uri:
        summary.findings.append(f"Study {result.study}: the best model is {result.model_uri}.")
    if result.registered_uri:
        summary.findings.append(f"Registered as {result.registered_uri}.")
    return summary
