"""Generative against trained Gaussians, in each covariance variant."""

from typing import TYPE_CHECKING

import pandas as pd

from accentsep.report.summary import Summary, Table
from accentsep.report.training import comparison_plot
from accentsep.report.wording import held_out, majority_error, unseen_classes

if TYPE_CHECKING:
    from accentsep.estimators.gaussian.comparison import Comparison

_ERRORS = ("train_error", "cv_error")
_HEADINGS = {
    "covariance": "Covariance",
    "fit": "Fit",
    "train_error": "Training error",
    "cv_error": "Held-out error",
    "cv_balanced_error": "Held-out balanced error",
    "cv_log_loss": "Held-out loss per row",
}


def summarise(result: "Comparison") -> Summary:
    data, frame = result.data, pd.DataFrame(result.fits)
    train, held = (frame.pivot(index="covariance", columns="fit", values=key) for key in _ERRORS)
    how, baseline = held_out(data, result.folds), majority_error(data)
    panels = {"Training error": train, "Held-out error": held}
    caption = (
        f"The errors of each fit, with {how}. The shrunk fit, from which training starts, has a "
        f"shrinkage of {result.shrinkage}."
    )
    return Summary(
        "Generative against trained Gaussians",
        _findings(train, held, how, baseline) + unseen_classes(data, result.folds) + result.notes,
        metrics={
            f"{fit['covariance']}/{fit['fit'].replace(', ', '_')}/{key}": fit[key]
            for fit in result.fits
            for key in _ERRORS
        },
        plots={"comparison": comparison_plot(panels, baseline)},
        tables={"comparison": Table(frame.rename(columns=_HEADINGS), caption)},
    )


def _findings(train: pd.DataFrame, held: pd.DataFrame, how: str, baseline: float) -> list[str]:
    variant, fit = held.stack().idxmin()
    best = held.loc[variant, fit]
    verdict = "against" if best < baseline else "which is no better than the"
    findings = [
        f"With {how}, the best Gaussian classifier on the raw features ({variant} covariance, "
        f"{fit}) is wrong on {best:.1%} of rows, {verdict} {baseline:.1%} for always naming the "
        "largest class."
    ]
    changes = [
        f"from {held.generative[v]:.1%} to {held.trained[v]:.1%} for {v} covariances"
        for v in held.index
    ]
    findings.append(
        f"Against the generative fit, training moves the held-out error {', '.join(changes)}."
    )
    findings.append(
        f"On their own training rows the trained models err on {train.trained.min():.1%} to "
        f"{train.trained.max():.1%}, which measures the fit, not the accuracy to expect."
    )
    return findings
