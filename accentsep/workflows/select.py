"""Rank the features by forward selection, check the ranking, and compare methods along it."""

from typing import Any

import numpy as np
import pandas as pd

from accentsep.data import Dataset
from accentsep.errors import InputError
from accentsep.estimators.gaussian import GaussianClassifier
from accentsep.estimators.gaussian.threads import one_thread
from accentsep.estimators.selection.pace import Pace
from accentsep.estimators.selection.survey import Curves, Survey
from accentsep.report.ranking import methods_plot, ranking_plot
from accentsep.report.summary import Table
from accentsep.report.wording import majority_error
from accentsep.settings.gaussian import SelectSettings, TrainingOptions
from accentsep.validation.splits import make_folds
from accentsep.workflows import select_findings
from accentsep.workflows.result import Result
from accentsep.workflows.tracked import tracked


def run(settings: SelectSettings) -> Result:
    return tracked(settings, compute)


def compute(settings: SelectSettings, data: Dataset) -> Result:
    surveys = _survey(settings, data)
    first = next(iter(surveys.values()))
    result = Result("Feature ranking", select_findings.findings(surveys))
    by_variant = {variant: _values(survey) for variant, survey in surveys.items()}
    result.values = {**by_variant[first.classifier.covariance], "by_variant": by_variant}
    result.params["covariance"] = tuple(surveys)
    result.curves = _stepped(first.main, len(data.y))
    if first.nested:
        result.curves["nested_error"] = dict(enumerate(first.nested.errors / len(data.y), 1))
    _add_ranking(result, first)
    _add_checks(result, surveys)
    if len(surveys) > 1 or len(first.curves) > 1:
        _add_comparison(result, surveys, data)
    return result


@one_thread()
def _survey(settings: SelectSettings, data: Dataset) -> dict[str, Survey]:
    folds, why_not = [], ""
    try:
        folds = make_folds(data.X, data.y, data.groups, settings.folds, settings.seed)
    except InputError as error:
        if settings.criterion == "cv":
            raise
        why_not = str(error)
    options = settings.model_dump(include=set(TrainingOptions.model_fields))
    surveys: dict[str, Survey] = {}
    for variant in dict.fromkeys(settings.variants or [settings.covariance]):
        classifier = GaussianClassifier(**options).set_params(covariance=variant)
        surveys[variant] = Survey(settings, classifier, data, folds, not_held_out=why_not)
    pace = Pace(settings.workers)
    for survey in surveys.values():
        survey.run(pace)
    return surveys


def _values(survey: Survey) -> dict[str, Any]:
    checks = [
        {"features": survey.names(best.columns), "loss": best.loss, "gap": gap}
        for best, gap in zip(survey.best, survey.gaps, strict=True)
    ]
    methods = {
        method: {**_lists(curves), "seconds": curves.train.seconds}
        for method, curves in survey.curves.items()
    }
    return {
        "ranking": survey.names(survey.ranking),
        **_lists(survey.main),
        "nested_errors": survey.nested and survey.nested.errors.tolist(),
        "best_subsets": checks,
        "methods": methods,
    }


def _lists(curves: Curves) -> dict[str, Any]:
    train, held_out = curves
    return {
        "train_loss": train.losses.tolist(),
        "train_errors": train.errors.tolist(),
        "cv_loss": held_out and held_out.losses.tolist(),
        "cv_errors": held_out and held_out.errors.tolist(),
    }


def _stepped(curves: Curves, rows: int) -> dict[str, Any]:
    """MLflow's step is the feature count."""
    train, held_out = curves
    series = {"train_loss": train.losses, "train_error": train.errors / rows}
    if held_out:
        series |= {"cv_log_loss": held_out.losses / rows, "cv_error": held_out.errors / rows}
    return {key: dict(enumerate(values.tolist(), 1)) for key, values in series.items()}


def _add_ranking(result: Result, survey: Survey) -> None:
    data, names = survey.data, survey.names(survey.ranking)
    lines = {"training": survey.main.train, "held-out": survey.main.held_out}
    lines["held-out, ranked inside each fold"] = survey.nested
    losses = {name: curve.losses / len(data.y) for name, curve in lines.items() if curve}
    errors = {name: curve.errors / len(data.y) for name, curve in lines.items() if curve}
    title = f"{survey.classifier.covariance} covariance, {survey.settings.method}"
    result.plots["ranking"] = ranking_plot(names, losses, errors, majority_error(data), title)
    columns: dict[str, Any] = {"Rank": range(1, len(names) + 1), "Feature": names}
    columns["Training loss"] = survey.main.train.losses
    if "held-out" in losses:
        columns["Held-out loss"] = losses["held-out"] * len(data.y)
    columns |= {f"Error ({name})": values for name, values in errors.items()}
    caption = f"Each row scores the model of the features up to that rank ({title})."
    result.tables["ranking"] = Table(pd.DataFrame(columns).round(3), caption)


def _add_checks(result: Result, surveys: dict[str, Survey]) -> None:
    records = [
        (variant, len(best.columns), ", ".join(survey.names(best.columns)), best.loss, gap)
        for variant, survey in surveys.items()
        for best, gap in zip(survey.best, survey.gaps, strict=True)
    ]
    if records:
        headings = ["Covariance", "Features", "Best subset", "Its loss", "The ranking's excess"]
        frame = pd.DataFrame(records, columns=headings)
        result.metrics["largest_gap"] = frame[headings[-1]].max()
        caption = "The best subset of each size, found by trying them all."
        result.tables["best_subsets"] = Table(frame.round(3), caption)


def _add_comparison(result: Result, surveys: dict[str, Survey], data: Dataset) -> None:
    rows, panels, summary = len(data.y), {}, []
    for variant, survey in surveys.items():
        panel: dict[str, dict[str, np.ndarray]] = {"training loss": {}, "training error": {}}
        panels[variant] = panel
        for method, (train, held_out) in survey.curves.items():
            panel["training loss"][method] = train.losses
            panel["training error"][method] = train.errors / rows
            if held_out:
                panel.setdefault("held-out error", {})[method] = held_out.errors / rows
            metrics = {"seconds": train.seconds, "unconverged_fits": train.unconverged}
            params = {
                "covariance": variant,
                "method": method,
                "ranked_with": survey.settings.method,
            }
            curves = _stepped(Curves(train, held_out), rows)
            result.children.append(
                Result(f"{variant}, {method}", params=params, metrics=metrics, curves=curves)
            )
            errors = held_out.errors / rows if held_out else [np.nan]
            scores = (train.losses.mean(), train.losses[-1], min(errors), errors[-1])
            summary.append((variant, method, *scores, train.unconverged, train.seconds))
    result.plots["methods"] = methods_plot(panels)
    headings = ["Covariance", "Method", "Mean training loss", "Last training loss"]
    headings += ["Lowest held-out error", "Last held-out error", "Unconverged fits", "Seconds"]
    caption = "Each method over all feature counts. Seconds are processor time to train them all."
    result.tables["methods"] = Table(pd.DataFrame(summary, columns=headings).round(3), caption)
    if len(surveys) > 1:
        frame = pd.DataFrame({v: survey.names(survey.ranking) for v, survey in surveys.items()})
        frame.insert(0, "Rank", frame.index + 1)
        result.tables["rankings"] = Table(frame, "The ranking of each covariance variant.")
