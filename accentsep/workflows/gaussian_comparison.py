"""Generative against trained Gaussians, in each covariance variant: a section of `analyze`."""

from functools import partial
from typing import get_args

import numpy as np
import pandas as pd

from accentsep.data import Dataset
from accentsep.estimators.gaussian import GaussianClassifier
from accentsep.estimators.gaussian.estimator import PENALISED_SHRINKAGE
from accentsep.report.summary import Table
from accentsep.report.training import comparison_plot
from accentsep.report.wording import held_out, majority_error, unseen_classes
from accentsep.settings.base import RunOptions
from accentsep.settings.gaussian import Covariance, RankingOptions
from accentsep.validation.scores import held_out_log_proba, out_of_fold, score
from accentsep.validation.splits import make_folds, sample_rows
from accentsep.workflows.result import Result

MOST_CELLS = 250_000
"""Rows x classes. A larger table is sampled."""
MOST_FEATURES = 200
"""Above this, only the diagonal variant is fitted."""
FITS = {
    "generative": {"method": "generative"},
    "generative, shrunk": {"method": "generative", "shrinkage": PENALISED_SHRINKAGE},
    "trained": {"method": "direct"},
}


def compute(settings: RunOptions, data: Dataset) -> Result:
    result, notes = Result("Generative against trained Gaussians"), []
    if len(data.y) * len(data.classes) > MOST_CELLS:
        rows = sample_rows(data.y, MOST_CELLS // len(data.classes), settings.seed)
        notes.append(f"This comparison used a sample of {len(rows):,} of the {len(data.y):,} rows.")
        data = data.take(rows)
    variants = get_args(Covariance)
    if len(data.features) > MOST_FEATURES:
        variants = ("diagonal",)
        notes.append(f"With over {MOST_FEATURES} features, only diagonal covariances were fitted.")
    folds = make_folds(data.X, data.y, data.groups, RankingOptions().folds, settings.seed)

    records = []
    for variant in variants:
        for name, options in FITS.items():
            method = partial(_fit_and_predict, GaussianClassifier(variant, **options))  # type: ignore[arg-type]
            train = score(data.y, method(data, data.X))
            held = score(data.y, out_of_fold(method, data, folds))
            records.append((variant, name, train.error, *held))
            key = f"{variant}/{name.replace(', ', '_')}"
            result.metrics |= {f"{key}/train_error": train.error, f"{key}/cv_error": held.error}
    keys = ["covariance", "fit", "train_error", "cv_error", "cv_balanced_error", "cv_log_loss"]
    frame = pd.DataFrame(records, columns=keys)
    result.values["fits"] = frame.to_dict("records")
    train, held = (frame.pivot(index="covariance", columns="fit", values=key) for key in keys[2:4])

    baseline = majority_error(data)
    result.findings = _findings(train, held, held_out(data, folds), baseline)
    result.findings += unseen_classes(data, folds) + notes
    panels = {"Error on the training rows": train, "Held-out error": held}
    result.plots["comparison"] = comparison_plot(panels, baseline)
    headings = ["Covariance", "Fit", "Training error", "Held-out error"]
    frame.columns = pd.Index([*headings, "Held-out balanced error", "Held-out loss per row"])
    caption = (
        f"With {held_out(data, folds)}. The shrunk fit has a shrinkage of {PENALISED_SHRINKAGE}, "
        "as has the start of the trained one."
    )
    result.tables["comparison"] = Table(frame.round(3), caption)
    return result


def _fit_and_predict(classifier: GaussianClassifier, train: Dataset, X: np.ndarray) -> np.ndarray:
    return held_out_log_proba(classifier.fit(train.X, train.y), X, len(train.classes))


def _findings(train: pd.DataFrame, held: pd.DataFrame, how: str, baseline: float) -> list[str]:
    variant, fit = held.stack().idxmin()
    best = held.loc[variant, fit]
    verdict = "against" if best < baseline else "which is no better than the"
    findings = [
        f"With {how}, the best Gaussian classifier on the raw features ({variant}, {fit}) is wrong "
        f"on {best:.1%} of rows, {verdict} {baseline:.1%} of always naming the largest class."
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
