"""The result of `select` in tables, figures and nested runs."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from accentsep.estimators.selection.analysis import Curves, RankingAnalysis
from accentsep.report.ranking import methods_plot, ranking_plot
from accentsep.report.select_findings import findings
from accentsep.report.summary import Summary, Table
from accentsep.report.wording import majority_error

if TYPE_CHECKING:
    from accentsep.commands.select import SelectResult


def summarise(result: "SelectResult") -> Summary:
    analyses = result.analyses
    first = next(iter(analyses.values()))
    rows = len(first.data.y)
    training = {"penalty": first.classifier.penalty, "max_iter": first.classifier.max_iter}
    summary = Summary("Feature ranking", findings(analyses), curves=_step_metrics(first.main, rows))
    summary.params = {"covariance": tuple(analyses), **training}
    if first.nested:
        summary.curves["nested_error"] = dict(enumerate(first.nested.errors / rows, 1))
    _add_ranking(summary, first)
    _add_checks(summary, analyses)
    if len(analyses) > 1 or len(first.curves) > 1:
        _add_comparison(summary, analyses, rows)
    return summary


def _step_metrics(curves: Curves, rows: int) -> dict[str, Any]:
    """MLflow's step is the feature count."""
    train, held_out = curves
    series = {"train_loss": train.losses, "train_error": train.errors / rows}
    if held_out:
        series |= {"cv_log_loss": held_out.losses / rows, "cv_error": held_out.errors / rows}
    return {key: dict(enumerate(values.tolist(), 1)) for key, values in series.items()}


def _add_ranking(summary: Summary, analysis: RankingAnalysis) -> None:
    data, names = analysis.data, analysis.names(analysis.ranking)
    lines = {"training": analysis.main.train, "held-out": analysis.main.held_out}
    lines["held-out, ranked inside each fold"] = analysis.nested
    losses = {name: curve.losses / len(data.y) for name, curve in lines.items() if curve}
    errors = {name: curve.errors / len(data.y) for name, curve in lines.items() if curve}
    title = f"{analysis.classifier.covariance} covariance, {analysis.classifier.method}"
    summary.plots["ranking"] = ranking_plot(names, losses, errors, majority_error(data), title)
    columns: dict[str, Any] = {"Rank": range(1, len(names) + 1), "Feature": names}
    columns["Training loss"] = analysis.main.train.losses
    if "held-out" in losses:
        columns["Held-out loss"] = losses["held-out"] * len(data.y)
    columns |= {f"Error ({name})": values for name, values in errors.items()}
    caption = f"Each row scores the model of the features up to that rank ({title})."
    summary.tables["ranking"] = Table(pd.DataFrame(columns), caption)


def _add_checks(summary: Summary, analyses: dict[str, RankingAnalysis]) -> None:
    records = [
        (variant, len(best.columns), ", ".join(analysis.names(best.columns)), best.loss, gap)
        for variant, analysis in analyses.items()
        for best, gap in zip(analysis.best, analysis.gaps, strict=True)
    ]
    if records:
        headings = ["Covariance", "Features", "Best subset", "Its loss", "The ranking's excess"]
        frame = pd.DataFrame(records, columns=headings)
        summary.metrics["largest_gap"] = frame[headings[-1]].max()
        caption = "The best subset of each size, found by trying them all."
        summary.tables["best_subsets"] = Table(frame, caption)


def _add_comparison(summary: Summary, analyses: dict[str, RankingAnalysis], rows: int) -> None:
    panels, records = {}, []
    for variant, analysis in analyses.items():
        panel: dict[str, dict[str, np.ndarray]] = {"training loss": {}, "training error": {}}
        panels[variant] = panel
        for method, (train, held_out) in analysis.curves.items():
            panel["training loss"][method] = train.losses
            panel["training error"][method] = train.errors / rows
            if held_out:
                panel.setdefault("held-out error", {})[method] = held_out.errors / rows
            metrics = {"seconds": train.seconds, "unconverged_fits": train.unconverged}
            params = {
                "covariance": variant,
                "method": method,
                "ranked_with": analysis.classifier.method,
            }
            curves = _step_metrics(Curves(train, held_out), rows)
            summary.children.append(
                Summary(f"{variant}, {method}", params=params, metrics=metrics, curves=curves)
            )
            errors = held_out.errors / rows if held_out else [np.nan]
            scores = (train.losses.mean(), train.losses[-1], min(errors), errors[-1])
            records.append((variant, method, *scores, train.unconverged, train.seconds))
    summary.plots["methods"] = methods_plot(panels)
    headings = ["Covariance", "Method", "Mean training loss", "Last training loss"]
    headings += ["Lowest held-out error", "Last held-out error", "Unconverged fits", "Seconds"]
    caption = "Each method over all feature counts. Seconds are processor time to train them all."
    summary.tables["methods"] = Table(pd.DataFrame(records, columns=headings), caption)
    if len(analyses) > 1:
        frame = pd.DataFrame(
            {v: analysis.names(analysis.ranking) for v, analysis in analyses.items()}
        )
        frame.insert(0, "Rank", frame.index + 1)
        summary.tables["rankings"] = Table(frame, "The ranking of each covariance variant.")
