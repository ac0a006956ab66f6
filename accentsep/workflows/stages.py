"""The stages of an analysis, sized to the table, and the findings that lead its report."""

import inspect
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from accentsep.commands import find_commands
from accentsep.data import Dataset
from accentsep.data.dataset import has_uneven_spread
from accentsep.report.page import Section
from accentsep.settings.base import Options, RunOptions
from accentsep.settings.data import DescribeSettings
from accentsep.settings.gaussian import SelectSettings
from accentsep.settings.separability import (
    PcaSettings,
    PerceptronSettings,
    SeparabilitySettings,
    SweepSettings,
)
from accentsep.settings.study import AnalyzeSettings, EvaluateSettings, SearchSettings
from accentsep.spaces import ALL_COMPONENTS_ROWS, EXACT_ROWS
from accentsep.workflows import (
    gaussian_comparison,
)
from accentsep.workflows.result import Result

MOST_RANKED = 30
MOST_SWEPT = 200
TUNING_ROWS = 800
TITLES = {
    "describe": "The data",
    "scatter": "Principal components",
    "perceptron": "The perceptron",
    "raw": "Separability in the features",
    "pca": "Separability in principal components",
    "kpca": "Separability in kernel components",
    "sweep": "The perceptron in kernel components",
    "ranking": "Feature ranking",
    "training": "Generative against trained Gaussians",
    "search": "The search for a model",
    "evaluate": "Accuracy to expect",
}


class Stage(NamedTuple):
    name: str
    title: str
    work: Callable[[Any, Dataset], Result]
    settings: Options


class Topic(NamedTuple):
    name: str
    anchor: str
    sentences: list[str]


def plan_stages(settings: AnalyzeSettings, data: Dataset) -> list[Stage]:
    """Planning the study checks the folds, so a table that cannot be split is refused at once."""
    rows, features = data.X.shape
    trials, inner_trials, folds = _budget(settings, data)
    scale = "standard" if has_uneven_spread(data.X) else "none"
    shared: dict[str, Any] = settings.model_dump(include={"seed", "workers"}) | {"folds": folds}
    study = SearchSettings(**shared, n_trials=trials)
    stages: list[Stage] = []

    def add(name: str, work: Any, kind: type[Options], **options: Any) -> None:
        known = {key: value for key, value in shared.items() if key in kind.model_fields}
        scaled = ", after standardising" if options.get("scale") == "standard" else ""
        stages.append(Stage(name, TITLES[name] + scaled, work, kind(**known, **options)))

    add("describe", _compute("describe"), DescribeSettings)
    add("scatter", _compute("pca"), PcaSettings, scale=scale)
    add("perceptron", _compute("perceptron"), PerceptronSettings, scale=scale)
    add("raw", _compute("separability"), SeparabilitySettings)
    add("pca", _compute("separability"), SeparabilitySettings, space="pca", scale=scale)
    if rows <= EXACT_ROWS:
        add("kpca", _compute("separability"), SeparabilitySettings, space="kpca", scale=scale)
        most = MOST_SWEPT if rows > ALL_COMPONENTS_ROWS else None
        add("sweep", _compute("sweep"), SweepSettings, scale=scale, n_components=most)
    ranked = MOST_RANKED if features > 2 * MOST_RANKED else None
    add("ranking", _compute("select"), SelectSettings, max_features=ranked)
    add("training", gaussian_comparison.compute, RunOptions)
    stages.append(Stage("search", TITLES["search"], _compute("search"), study))
    nested = {"n_trials": inner_trials, "tuning_rows": TUNING_ROWS}
    add("evaluate", _compute("evaluate"), EvaluateSettings, **nested)
    return stages


def _compute(command: str) -> Callable[[Any, Dataset], Result]:
    if command not in find_commands():
        return import_module(
            f"accentsep.workflows.{command.replace('evaluate', 'evaluation')}"
        ).compute

    def compute(settings: Any, data: Dataset) -> Result:
        given = settings.model_dump(exclude_unset=True, exclude_none=True)
        done = inspect.unwrap(find_commands()[command])(data=data, **given)
        return Result(values=done.values, **vars(done.summary))

    return compute


def _budget(settings: AnalyzeSettings, data: Dataset) -> tuple[int, int, int]:
    """Trials of the study and of each inner search, and folds: fewer as the table grows."""
    rows = len(data.y)
    trials = settings.n_trials or int(np.clip(30_000 // rows, 12, 60))
    inner = settings.n_trials or (30 if rows <= 500 else 20)
    distinct = np.unique(np.column_stack([data.y, data.X]), axis=0)[:, 0].astype(int)
    return trials, inner, int(np.clip(np.bincount(distinct).min(), 2, 5 if rows <= 2000 else 3))


def topics(sections: dict[str, Section]) -> list[Topic]:
    """The sentences that each stage marked as its answer."""
    names = {"raw": "Raw features", "pca": "PCA", "kpca": "Kernel PCA", "search": "Best model"}
    too_large = f"Kernel PCA was not tested: exact verdicts take at most {EXACT_ROWS:,} rows."
    return [
        Topic(name, stage, sections[stage].findings[: sections[stage].leading])
        if stage in sections
        else Topic(name, "search", [too_large])
        for stage, name in (names | {"evaluate": TITLES["evaluate"]}).items()
    ]
