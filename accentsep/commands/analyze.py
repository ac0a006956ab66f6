"""Every job in turn, then one report. Stages that have finished are not done again."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack

from pydantic import PositiveInt

from accentsep.api import command
from accentsep.commands.describe import run_describe
from accentsep.commands.evaluate import run_evaluate
from accentsep.commands.pca import run_pca
from accentsep.commands.perceptron import run_perceptron
from accentsep.commands.search import run_search
from accentsep.commands.select import run_select
from accentsep.commands.separability import run_separability
from accentsep.commands.sweep import run_sweep
from accentsep.options import FilePath, Seed, Source, TrackedOptions, Workers
from accentsep.result import Result, TrackedResult, detail

if TYPE_CHECKING:
    from accentsep.data import Dataset
    from accentsep.report.page import Section
    from accentsep.tracking.analysis import Stage

MOST_RANKED = 30
TUNING_ROWS = 800
WIDE = 1000


@dataclass(kw_only=True, repr=False, eq=False)
class AnalyzeResult(TrackedResult):
    report: str
    """The path of the HTML page."""
    study: str
    model_uri: str | None
    scores: dict[str, Any]
    """As `evaluate` gives them."""
    runs: dict[str, str]
    """The run id of each stage."""
    data: "Dataset" = detail()
    scope: str = detail()
    """Which features the stages use, if not all."""
    sections: "dict[str, Section]" = detail()
    links: dict[str, str] = detail()
    """The address of each stage's run."""
    command: str = detail()
    versions: str = detail()

    @property
    def findings(self) -> list[str]:
        from accentsep.report.analyze import next_steps

        return self.summary.findings + next_steps(self)

    @property
    def values(self) -> dict[str, Any]:
        answers = [sentence for sentence in self.summary.findings if sentence != self.notice]
        return {"findings": answers, **super().values}


@command
def run_analyze(
    *,
    data: Source = "demo",
    output: FilePath | None = None,
    n_trials: PositiveInt | None = None,
    seed: Seed = 0,
    workers: Workers = None,
    **options: Unpack[TrackedOptions],
) -> AnalyzeResult:
    """Answer every question about a table, in one HTML report.

    Args:
        output: Where to write the report (default: under mlruns/reports).
        n_trials: Trials of each search (default: from the size of the table).
    """
    from accentsep.data import load
    from accentsep.report.analyze import REPORT, command_line, is_report
    from accentsep.runtime.files import Output
    from accentsep.tracking import runs
    from accentsep.tracking.analysis import open_analysis
    from accentsep.tracking.jobs import Job
    from accentsep.validation.narrowing import narrowed

    chosen = Output(output, "a report", is_report, data) if output else None
    table = load(data, workers=workers, **options)
    experiment = options.get("experiment")
    plotted, separated, scope = narrowed(table)
    stages = _plan(table, plotted, separated, n_trials, seed, workers, experiment)
    given = {**options, "seed": seed or None, "n_trials": n_trials}
    own = {"output": output, "n_trials": n_trials, "seed": seed, "workers": workers}
    job = Job(run_analyze, {"data": data, **options, **own}, table)
    with open_analysis(job) as analysis:
        file = chosen or Output(analysis.default_report, "a report", is_report)
        sections = analysis.run(stages)
        run_ids = {name: section.run_id for name, section in sections.items() if section.run_id}
        result = AnalyzeResult(
            report=str(file.path.resolve()),
            study=sections["search"].values["study"],
            model_uri=sections["search"].values["model_uri"],
            scores=sections["evaluate"].values.get("scores", {}),
            runs=run_ids,
            run_id=analysis.parent.info.run_id,
            notice=table.notice or None,
            data=table,
            scope=scope,
            sections=sections,
            links=analysis.links(run_ids),
            command=command_line(data, given),
            versions=runs.versions(),
        )
        file.write(result.summary.files[REPORT])  # first, in case the store then fails
        result.summary.params = job.parameters
        analysis.summarise(result.summary)
    return result


def _plan(
    data: "Dataset",
    plotted: "Dataset",
    separated: "Dataset",
    n_trials: int | None,
    seed: int,
    workers: int | None,
    experiment: str | None,
) -> "list[Stage]":
    """The stages, sized to the table. One that cannot be split into folds is refused at once."""
    from accentsep.data.dataset import has_uneven_spread
    from accentsep.estimators.gaussian.comparison import compare_fits
    from accentsep.separability import affordable_components
    from accentsep.spaces import ALL_COMPONENTS_ROWS, EXACT_ROWS
    from accentsep.tracking.analysis import Stage
    from accentsep.validation.splits import make_folds

    rows, features = separated.X.shape
    trials, inner_trials, folds = _budget(data, n_trials)
    make_folds(data, folds, seed, strict=True)
    scale = "standard" if has_uneven_spread(separated.X) else "none"
    shared = {"data": separated, "seed": seed, "workers": workers, "folds": folds, "scale": scale}
    stages = []

    def add(name: str, job: Callable[..., Result], only_if: str = "", **own: Any) -> None:
        function = inspect.unwrap(job)
        takes = inspect.signature(function).parameters
        options = {key: value for key, value in shared.items() if key in takes} | own
        stages.append(Stage(name, function, options, figures_only_if=only_if))

    add("describe", run_describe, data=data)
    add("scatter", run_pca, data=plotted)
    add("perceptron", run_perceptron, repeats=max(10, min(100, 400_000 // rows)))
    add("raw", run_separability, scale="none")
    # Unless the classes separate, the figures would repeat those of the raw features.
    add("pca", run_separability, only_if="separable", space="pca")
    if rows <= EXACT_ROWS:
        add("kpca", run_separability, space="kpca")
        tested = affordable_components(rows, len(data.classes))  # so both use one decomposition
        add("sweep", run_sweep, n_components=tested if rows > ALL_COMPONENTS_ROWS else None)
    add("ranking", run_select, max_features=MOST_RANKED if features > 2 * MOST_RANKED else None)
    add("training", compare_fits)
    add("search", run_search, data=data, scale=(), n_trials=trials, experiment=experiment)
    # On thousands of features, the other baselines and split would take most of the time.
    fewer: dict[str, Any] = {"models": ("accentsep", "svm", "majority"), "split": data.splits[-1]}
    add(
        "evaluate",
        run_evaluate,
        data=data,
        scale=(),
        n_trials=inner_trials,
        tuning_rows=TUNING_ROWS,
        **(fewer if len(data.features) > WIDE and separated is not data else {}),
    )
    return stages


def _budget(data: "Dataset", n_trials: int | None) -> tuple[int, int, int]:
    """Trials of the study and of each inner search, and folds: fewer as the table grows."""
    import numpy as np

    rows = len(data.y)
    trials = n_trials or int(np.clip(30_000 // rows, 12, 60))
    inner = n_trials or (30 if rows <= 500 else 20) + 6 * max(0, len(data.feature_sets) - 1)
    distinct = np.unique(np.column_stack([data.y, data.X]), axis=0)[:, 0].astype(int)
    return trials, inner, int(np.clip(np.bincount(distinct).min(), 2, 5 if rows <= 2000 else 3))
