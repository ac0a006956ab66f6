"""What a study's trials add up to: findings, curves, plots and the table of trials."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from accentsep.report import study as figures
from accentsep.report.summary import Table
from accentsep.report.wording import SCALES, approximation, unseen_classes
from accentsep.runtime.console import count
from accentsep.search.scoring import Task
from accentsep.search.storage import StoredStudy
from accentsep.search.trials import OBJECTIVES, Params, Trial, pareto_front, ranked
from accentsep.workflows.result import Result

METRIC_NAMES = {
    "cv_error": "cross-validated error",
    "cv_balanced_error": "cross-validated balanced error",
    "cv_log_loss": "cross-validated log loss",
    "min_components": "fewest separating components",
}
_COVARIANCES = {
    "basic": "a full covariance for each class",
    "common": "one covariance common to all classes",
    "diagonal": "a diagonal covariance for each class",
}


def standing(study: StoredStudy) -> dict[str, Any]:
    """A study's progress and its best trial, as JSON."""
    done = ranked(study.trials, study.objective)
    best = done[0] if done else None
    states = Counter(trial.state for trial in study.trials)
    scored = best is not None and best.metrics.get("separable", 1)
    return {
        "study": study.name,
        "storage": study.where,
        "objective": study.objective,
        "finished_trials": states["complete"] + states["pruned"],
        "pruned_trials": states["pruned"],
        "failed_trials": states["failed"],
        "n_trials": study.record.get("budget"),
        "best_value": best.values(study.objective)[0] if best and scored else None,
        "best_params": best and best.params,
        "best_run_id": best and best.run_id,
    }


def summarise(study: StoredStudy, task: Task, importances: dict[str, float]) -> Result:
    metric = OBJECTIVES[study.objective][0]
    result = Result(f"Study {study.name}", values=standing(study))
    best = ranked(study.trials, study.objective)[0]
    table = trial_table(study.trials)
    done = table[table["state"] == "complete"]
    result.findings = _findings(study, task, best, result.values)
    result.metrics = {
        **{f"best_{name}": value for name, value in best.metrics.items() if name != metric},
        **{name: result.values[name] for name in ("finished_trials", "failed_trials")},
        **{f"importance/{name}": share for name, share in importances.items()},
    }
    result.curves = {
        f"trial_{metric}": dict(zip(done["trial"], done[metric], strict=True)),
        f"best_{metric}": dict(
            zip(done["trial"], np.minimum.accumulate(done[metric]), strict=True)
        ),
    }
    name = METRIC_NAMES[metric]
    result.plots["history"] = figures.history(done, metric, name)
    if importances:
        result.plots["importances"] = figures.importances(importances)
    if study.objective == "components":
        result.plots["gammas"] = figures.against_gamma(done, metric, name)
    elif "gamma" in done:
        result.plots["map"] = figures.gamma_map(done, metric, name, best.number)
    if study.objective == "pareto":
        front = pareto_front(study.trials)
        result.plots["pareto"] = figures.pareto(done, trial_table(front))
        result.tables["pareto"] = Table(trial_table(front), "The Pareto front.")
        result.values["pareto_front"] = [
            {**trial.params, "cv_error": trial.metrics["cv_error"], "run_id": trial.run_id}
            for trial in front
        ]
        steps = [f"{t.metrics['cv_error']:.3f} with {t.params['n_components']}" for t in front]
        result.findings.append(f"The lowest error by component count: {', '.join(steps)}.")
    result.tables["trials"] = Table(table, "Every trial.")
    return result


def trial_table(trials: list[Trial]) -> pd.DataFrame:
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


def model_in_words(params: Params) -> str:
    features = f"the {SCALES[params['scale']]} features"
    if params["space"] == "kpca":
        where = f"{count(params['n_components'], 'kernel component')} (gamma {params['gamma']:.3g})"
        features = f"{where} of {features}"
    elif params["space"] == "pca":
        features = f"{count(params['n_components'], 'principal component')} of {features}"
    variant, training = params["covariance"], f"{params['method']} training"
    return (
        f"a Gaussian classifier with {_COVARIANCES[variant]} ({variant}, {training}) on {features}"
    )


def _findings(study: StoredStudy, task: Task, best: Trial, values: dict[str, Any]) -> list[str]:
    data, definition = task.data, study.record["definition"]
    among = count(values["finished_trials"], "trial")
    if study.objective == "components":
        found = f"gamma {best.params['gamma']:.4g}, with {values['best_value']} kernel components"
        nothing = f"None of {among} was shown to separate the classes; see `separability`."
        findings = [
            f"Of {among}, the fewest to separate are at {found}."
            if values["best_value"]
            else nothing
        ]
    else:
        winner = f"The best of {among} is {model_in_words(best.params)}."
        held_out = data.group_noun if definition["split"] == "groups" else "rows"
        findings = [
            " ".join([winner, *approximation(definition["space"], len(data.y))]),
            f"Its {METRIC_NAMES[OBJECTIVES[study.objective][0]]}, with {held_out} held out, is "
            f"{values['best_value']:.3f}. That score chose the model, so it flatters it: "
            "`evaluate` gives the accuracy to expect.",
        ]
        findings += unseen_classes(data, task.folds)
    if failed := [trial for trial in study.trials if trial.error]:
        findings.append(f"{count(len(failed), 'trial')} failed, the last with: {failed[-1].error}")
    if values["finished_trials"] < study.record["budget"]:
        findings.append(
            f"The study has {among} of {study.record['budget']}: time ran out, and the same "
            "command carries on, or its space has no other point."
        )
    return findings
