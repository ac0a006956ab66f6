"""Generative against trained Gaussians, in each covariance variant: a stage of an analysis."""

from dataclasses import dataclass
from functools import partial
from typing import Any, get_args

import numpy as np

from accentsep.choices import Covariance
from accentsep.data import Dataset
from accentsep.estimators.gaussian.estimator import PENALISED_SHRINKAGE, GaussianClassifier
from accentsep.result import Result, detail
from accentsep.sampling import sample_rows
from accentsep.validation.scores import held_out_log_proba, out_of_fold, score
from accentsep.validation.splits import Fold, make_folds

MOST_CELLS = 250_000
"""Rows x classes. A larger table is sampled."""
MOST_FEATURES = 200
"""Above this, only the diagonal variant is fitted."""
FITS: dict[str, dict[str, Any]] = {
    "generative": {"method": "generative"},
    "generative, shrunk": {"method": "generative", "shrinkage": PENALISED_SHRINKAGE},
    "trained": {"method": "direct"},
}


@dataclass(kw_only=True, repr=False, eq=False)
class Comparison(Result):
    fits: list[dict[str, Any]]
    """The errors of each covariance variant and way to fit."""
    data: Dataset = detail()
    """The table, or the sample of it that was used."""
    folds: list[Fold] = detail()
    notes: list[str] = detail()
    shrinkage: float = detail()


def compare_fits(*, data: Dataset, folds: int = 5, seed: int = 0) -> Comparison:
    notes, variants = [], get_args(Covariance)
    if len(data.y) * len(data.classes) > MOST_CELLS:
        rows = sample_rows(data.y, MOST_CELLS // len(data.classes), seed)
        notes.append(f"This comparison used a sample of {len(rows):,} of the {len(data.y):,} rows.")
        data = data.take(rows)
    if len(data.features) > MOST_FEATURES:
        variants = ("diagonal",)
        notes.append(f"With over {MOST_FEATURES} features, only diagonal covariances were fitted.")
    splits, fits = make_folds(data, folds, seed), []
    for variant in variants:
        for name, options in FITS.items():
            method = partial(_fit_and_predict, GaussianClassifier(variant, **options))
            train = score(data.y, method(data, data.X))
            held = score(data.y, out_of_fold(method, data, splits))
            scores = {f"cv_{key}": value for key, value in held._asdict().items()}
            fits.append({"covariance": variant, "fit": name, "train_error": train.error, **scores})
    return Comparison(
        fits=fits, data=data, folds=splits, notes=notes, shrinkage=PENALISED_SHRINKAGE
    )


def _fit_and_predict(classifier: GaussianClassifier, train: Dataset, X: np.ndarray) -> np.ndarray:
    return held_out_log_proba(classifier.fit(train.X, train.y), X, len(train.classes))
