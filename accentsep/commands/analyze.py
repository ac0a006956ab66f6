"""Every job in turn, then one report. Stages that have finished are not done again."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack

from pydantic import PositiveInt

import accentsep
from accentsep.api import command, option_types
from accentsep.commands.describe import run_describe
from accentsep.commands.evaluate import INNER_TRIALS, inner_trials, run_evaluate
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
    from accentsep.report.answer import Evidence
    from accentsep.report.page import Section
    from accentsep.tracking.analysis import Stage

MOST_RANKED = 30
TUNING_ROWS = 800
LARGE = 10_000
WIDE = 1000
_COMMAND_OF = {
    **dict.fromkeys(("raw", "pca", "kpca"), "separability"),
    **dict.fromkeys(("describe", "training"), "gaussian"),
    "scatter": "pca",
    "ranking": "select",
}
"""The command that has the options which a stage advises, if it is not the stage's namesake."""


@dataclass(kw_only=True, repr=False, eq=False)
class AnalyzeResult(TrackedResult):
    answer: list[str]
    """The sentences that open the report."""
    next_steps: list[str]
    report: str
    """The path of the HTML page."""
    files: str
    """The folder of its figures and tables."""
    study: str
    model_uri: str | None
    scores: dict[str, Any]
    """As `evaluate` gives them."""
    runs: dict[str, str]
    """The run id of each stage."""
    data: "Dataset" = detail()
    evidence: "Evidence" = detail()
    sections: "dict[str, Section]" = detail()
    links: dict[str, str] = detail()
    """The address of each stage's run."""
    command: str = detail()
    versions: str = detail()

    @property
    def findings(self) -> list[str]:
        from accentsep.report.analyze import places

        return self.summary.findings + places(self)

    @property
    def values(self) -> dict[str, Any]:
        from accentsep.report.analyze import stage_findings

        return {"findings": stage_findings(self), **super().values}

    def _repr_html_(self) -> str:
        from accentsep.report.analyze import notebook_html

        return notebook_html(self)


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
    from accentsep.report.advice import next_steps
    from accentsep.report.analyze import command_line, html, is_report, other_sections
    from accentsep.report.answer import Evidence, answer
    from accentsep.report.paper import PaperFolder, paper_files
    from accentsep.runtime.files import Output, standard_stream
    from accentsep.tracking import runs
    from accentsep.tracking.analysis import open_analysis
    from accentsep.tracking.jobs import Job
    from accentsep.validation.narrowing import narrowed

    chosen = Output(output, "a report", is_report, data) if output else None
    is_file = chosen and not (standard_stream(chosen.path) or chosen.path.is_char_device())
    folder = PaperFolder(chosen.path) if chosen and is_file else None
    table = load(data, workers=workers, **options)
    experiment = options.get("experiment")
    plotted, separated, scope = narrowed(table)
    stages = _plan(table, plotted, separated, n_trials, seed, workers, experiment)
    given = {**options, "seed": seed or None, "n_trials": n_trials}
    own = {"output": output, "n_trials": n_trials, "seed": seed, "workers": workers}
    job = Job(run_analyze, {"data": data, **options, **own}, table)
    with open_analysis(job) as analysis:
        file = chosen or Output(analysis.default_report, "a report", is_report)
        folder = folder or PaperFolder(analysis.default_report)
        sections = analysis.run(stages)
        for stage, section in sections.items():
            section.findings = [_naming_command(text, stage) for text in section.findings]
        sections |= other_sections(plotted, scope, sections)
        evidence, study = Evidence(table, sections), sections["search"].values["study"]
        run_ids = {name: section.run_id for name, section in sections.items() if section.run_id}
        result = AnalyzeResult(
            answer=answer(evidence),
            next_steps=next_steps(evidence, study),
            report=str(file.path.resolve()),
            files=str(folder.path.resolve()),
            study=study,
            model_uri=sections["search"].values["model_uri"],
            scores=sections["evaluate"].values.get("scores", {}),
            runs=run_ids,
            run_id=analysis.parent.info.run_id,
            notice=table.notice or None,
            data=table,
            evidence=evidence,
            sections=sections,
            links=analysis.links(run_ids),
            command=command_line(data, given),
            versions=runs.versions(),
        )
        file.write(html(result).encode())  # first, in case the store then fails
        folder.write(paper_files(sections))
        result.summary.params = job.parameters
        analysis.summarise(result.summary)
    return result


def _naming_command(sentence: str, stage: str) -> str:
    """A stage may advise an option that `analyze` lacks; then say which command has it."""
    name = _COMMAND_OF.get(stage, stage)
    own = option_types(getattr(accentsep, f"run_{name}")).keys() - option_types(run_analyze).keys()
    flags = "|".join(f"--{option.replace('_', '-')}" for option in own)
    if re.search(r"accentsep \w+ --", sentence):
        return sentence
    return re.sub(rf"(?<![^ (])(?:{flags})(?![\w-])", rf"accentsep {name} \g<0>", sentence)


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
    # Each final fit of a large table takes seconds, and one test set of its rows is ample.
    quick: dict[str, Any] = {"blend": 3, "kernel_rows": TUNING_ROWS} if rows > LARGE else {}
    add("search", run_search, data=data, scale=(), n_trials=trials, experiment=experiment, **quick)
    quick |= {"holdout": 0.25} if quick and data.units is None else {}
    # On thousands of features, the other baselines and split would take most of the time.
    fewer: dict[str, Any] = {"models": ("accentsep", "svm", "majority"), "split": data.splits[-1]}
    add(
        "evaluate",
        run_evaluate,
        data=data,
        scale=(),
        n_trials=inner_trials,
        tuning_rows=TUNING_ROWS,
        **quick,
        **(fewer if len(data.features) > WIDE and separated is not data else {}),
    )
    return stages


def _budget(data: "Dataset", n_trials: int | None) -> tuple[int, int, int]:
    """Trials of the study and of each inner search, and folds: fewer as the table grows."""
    import numpy as np

    rows = len(data.y)
    trials = n_trials or int(np.clip(30_000 // rows, 12, 60))
    inner = n_trials or inner_trials(len(data.feature_sets), INNER_TRIALS if rows <= 500 else 20)
    distinct = np.unique(np.column_stack([data.y, data.X]), axis=0)[:, 0].astype(int)
    return trials, inner, int(np.clip(np.bincount(distinct).min(), 2, 5 if rows <= 2000 else 3))
