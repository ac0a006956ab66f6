"""`analyze`: every job in turn, then one report. Finished stages are not done again."""

import hashlib
import json
import shlex
import shutil
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import accentsep
from accentsep.data import Dataset, load
from accentsep.errors import InputError
from accentsep.report import page
from accentsep.runtime.console import note, slug
from accentsep.runtime.files import Output, write_whole
from accentsep.runtime.locks import owning
from accentsep.settings import flag
from accentsep.settings.study import AnalyzeSettings
from accentsep.tracking import runs
from accentsep.tracking.analysis import AnalysisRuns
from accentsep.tracking.store import Store
from accentsep.workflows.result import Result
from accentsep.workflows.stages import Stage, plan_stages, topics
from accentsep.workflows.tracked import data_tags, parameters, with_notice


def run(settings: AnalyzeSettings) -> Result:
    if settings.output:
        Output(settings.output, "its kind", lambda path: True, settings.data)
    data = load(**vars(settings))
    stages = plan_stages(settings, data)
    store = Store(settings.experiment)
    store.experiment_id()
    table = [data.fingerprint, data.name, data.label, data.lines.tolist(), data.set_aside]
    identity = [table, settings.seed, settings.n_trials, accentsep.__version__]
    key = hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:16]
    name = f"{slug(data.name)}-{key[:8]}"
    report = (settings.output or store.home / "reports" / f"{name}.html").resolve()
    tags = data_tags("analyze", data)
    with owning(store.home / f".analysis-{key}.owner", f"the analysis of {data.name}"):
        tracker = AnalysisRuns(store, key, f"analysis of {data.name}", tags)
        launcher, store.launcher = store.launcher, None  # not for the study to take over
        with runs.running(store, tracker.parent):
            sections = {}
            for number, stage in enumerate(stages, 1):
                note(f"[{number}/{len(stages)}] {stage.title}")
                sections[stage.name] = _section(stage, data, tracker)
            result = _conclude(settings, data, sections, store)
            runs.fill(store, tracker.parent, result)
    if launcher:  # `mlflow run` opened a run, but the analysis already had its own
        store.launcher = launcher
        runs.record(store, Result(f"resumed analysis of {data.name}", result.findings), tags)
    write_whole(report, result.files["report.html"])
    result.values |= {"report": str(report), "run_id": tracker.parent.info.run_id}
    program = ["accentsep"] if shutil.which("accentsep") else [sys.executable, "-m", "accentsep"]
    browse = f"To browse the runs in MLflow: {shlex.join([*program, 'ui'])}"
    result.findings += [f"Report: {report}", browse]
    return result


def _section(stage: Stage, data: Dataset, tracker: AnalysisRuns) -> page.Section:
    if stage.name == "search":  # a study resumes by itself, under its own parent
        result = stage.work(stage.settings, data)
        result.title = stage.title
        section = page.Section.of(result)
        section.run_id = result["run_id"]
        return section
    if stored := tracker.stored(stage.name):
        return page.Section(**stored)
    started = runs.now()
    try:
        result = stage.work(stage.settings, data)
    except InputError as error:  # this table is too small or too large for one job, not for all
        return page.Section.of(Result(stage.title, [f"{stage.title} was left out: {error}."]))
    with_notice(result, data.notice)
    result.title = stage.title
    result.params = {**parameters(stage.settings, data), **result.params}
    section = page.Section.of(result)
    if stage.name == "pca" and not result["separable"]:  # they would repeat the raw features'
        section.plots, section.tables = [], []
    section.run_id = tracker.record(stage.name, result, asdict(section), started)
    return section


def _conclude(
    settings: AnalyzeSettings, data: Dataset, sections: dict[str, page.Section], store: Store
) -> Result:
    headlines = topics(sections)
    about = sections["describe"].findings[0]
    run_ids = {name: section.run_id for name, section in sections.items() if section.run_id}
    html = page.render(
        title=f"Can the classes of {data.name} be told apart?",
        subtitle=about,
        notice=data.notice,
        topics=headlines,
        sections=sections,
        links={name: store.link(store.experiment_id(), run_id) for name, run_id in run_ids.items()},
        command=_command(settings, data),
        fingerprint=data.fingerprint,
        versions=runs.versions(),
    )
    findings = [sentence for topic in headlines for sentence in topic.sentences]
    study, scores = sections["search"].values, sections["evaluate"].values.get("scores", {})
    values = {
        "findings": list(findings),
        "study": study["study"],
        "model_uri": study["model_uri"],
        "scores": scores,
        "runs": run_ids,
    }
    metrics = {f"{split}/accuracy": each["accentsep"]["accuracy"] for split, each in scores.items()}
    params = parameters(settings, data) | {"output": None, "workers": None}
    result = Result(
        "Analysis", findings, values, params, metrics, files={"report.html": html.encode()}
    )
    return with_notice(result, data.notice)


def _command(settings: AnalyzeSettings, data: Dataset) -> str:
    unsaid = {"data", "output", "workers", "experiment"}
    given: dict[str, Any] = settings.model_dump(exclude_defaults=True, exclude=unsaid)
    source = Path(settings.data).name if isinstance(settings.data, str | Path) else "TABLE.csv"
    words = ["accentsep", "analyze", "--data", source]
    for name, value in given.items():
        words += [flag(name), *map(str, value if isinstance(value, tuple) else [value])]
    return shlex.join(words)
