"""The stages of an analysis, sized to the table, and the findings that lead its report."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from accentsep.data import Dataset
from accentsep.report.page import Section
from accentsep.result import Result
from accentsep.settings.base import Options
from accentsep.settings.data import DescribeSettings
from accentsep.settings.gaussian import SelectSettings
from accentsep.settings.separability import (
    PcaSettings,
    PerceptronSettings,
    SeparabilitySettings,
    SweepSettings,
)
from accentsep.settings.study import AnalyzeSettings, EvaluateSettings, SearchSettings
from accentsep.spaces import EXACT_ROWS
from accentsep.workflows import (
    describe,
    evaluation,
    gaussian_comparison,
    pca,
    perceptron,
    select,
    separability,
    sweep,
)
from accentsep.workflows.study import Plan

MOST_RANKED = 30


class Stage(NamedTuple):
    name: str
    title: str
    work: Callable[[Any, Dataset], Result] | Plan
    settings: Options


class Topic(NamedTuple):
    name: str
    anchor: str
    sentences: list[str]


def plan_stages(settings: AnalyzeSettings, data: Dataset) -> list[Stage]:
    """Planning the study checks the folds, so a table that cannot be split is refused at once."""
    shared = settings.model_dump(include={"seed", "workers"})

    def stage(name: str, title: str, work: Any, kind: type[Options], **options: Any) -> Stage:
        known = {key: value for key, value in shared.items() if key in kind.model_fields}
        return Stage(name, title, work, kind(**known, **options))

    scale = "standard" if describe.uneven(data.X) else "none"
    scaled = ", after standardising" if scale == "standard" else ""
    rows, features = data.X.shape
    trials, inner_trials, folds = _budget(settings, data)
    study = SearchSettings(**shared, n_trials=trials, folds=folds)
    nested = {"n_trials": inner_trials, "folds": folds, "tuning_rows": 500}
    ranked = {"max_features": MOST_RANKED} if features > 2 * MOST_RANKED else {}
    exact = separability.compute, SeparabilitySettings
    kernel = [
        stage(
            "kpca", f"Separability in kernel components{scaled}", *exact, space="kpca", scale=scale
        ),
        stage(
            "sweep",
            f"The perceptron in kernel components{scaled}",
            sweep.compute,
            SweepSettings,
            scale=scale,
        ),
    ]
    return [
        stage("describe", "The data", describe.compute, DescribeSettings),
        stage("scatter", f"Principal components{scaled}", pca.compute, PcaSettings, scale=scale),
        stage(
            "perceptron",
            f"The perceptron{scaled}",
            perceptron.compute,
            PerceptronSettings,
            scale=scale,
        ),
        stage("raw", "Separability in the features", *exact),
        stage(
            "pca", f"Separability in principal components{scaled}", *exact, space="pca", scale=scale
        ),
        *(kernel if rows <= EXACT_ROWS else []),
        stage("ranking", "Feature ranking", select.compute, SelectSettings, **ranked),
        stage(
            "training",
            "Generative against trained Gaussians",
            gaussian_comparison.compute,
            SelectSettings,
        ),
        Stage("search", "The search for a model", Plan(study, data), study),
        stage("evaluate", "Accuracy to expect", evaluation.compute, EvaluateSettings, **nested),
    ]


def _budget(settings: AnalyzeSettings, data: Dataset) -> tuple[int, int, int]:
    """Trials of the study and of each inner search, and folds: fewer as the table grows."""
    rows = len(data.y)
    trials = settings.n_trials or int(np.clip(30_000 // rows, 12, 60))
    inner = settings.n_trials or (20 if rows <= 500 else 15)
    folds = 5 if rows <= 2000 else 3
    if data.groups is None:
        folds = int(np.clip(np.bincount(data.y).min(), 2, folds))
    return trials, inner, folds


def topics(sections: dict[str, Section]) -> list[Topic]:
    def lead(name: str, number: int = 1) -> list[str]:
        return sections[name].findings[:number]

    too_large = f"Not tested: exact kernel verdicts take at most {EXACT_ROWS:,} rows."
    kernel = [too_large]
    if "kpca" in sections:
        kernel = lead("kpca") + [
            s for s in sections["kpca"].findings if s.startswith("Labels shuffled")
        ]
    splits = len(sections["evaluate"].values["scores"])
    approximate = [s for s in sections["search"].findings if "Nyström" in s]
    return [
        Topic("Raw features", "raw", lead("raw")),
        Topic("PCA", "pca", lead("pca")),
        Topic("Kernel PCA", "kpca" if "kpca" in sections else "search", kernel),
        Topic("Best model", "search", lead("search") + approximate),
        Topic("Accuracy to expect", "evaluate", lead("evaluate", splits)),
    ]
