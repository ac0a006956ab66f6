"""An analysis in MLflow: a parent run, and a child for each stage, so that it can resume."""

import json
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from typing import Any, NamedTuple

from mlflow.entities import Run
from mlflow.utils.autologging_utils import disable_autologging

from accentsep.errors import InputError, as_flags
from accentsep.report.analyze import stage_title
from accentsep.report.page import Section
from accentsep.report.summary import Summary
from accentsep.runtime.console import note, slug
from accentsep.runtime.locks import owning
from accentsep.tracking import links, runs
from accentsep.tracking.jobs import Job
from accentsep.tracking.location import digest
from accentsep.tracking.store import Store
from accentsep.tracking.study import RunsDeleted

_ANALYSIS_TAG = "accentsep.analysis"
_STUDY_NAME_TAG = "accentsep.analysis_study"
_STAGE_TAG = "accentsep.stage"
_SECTION_FILE = "section.json"
_OLDEST_RESUMED = "0.1.0"
"""The oldest version whose finished stages are still used. It is part of an analysis's key."""


class Stage(NamedTuple):
    name: str
    function: Callable[..., Any]
    options: dict[str, Any]
    figures_only_if: str = ""
    """A key of the result. Unless that is true, the report shows only the stage's findings."""


@contextmanager
def open_analysis(job: Job) -> Iterator["Analysis"]:
    """Resume the experiment's analysis of this table with these options, or start it."""
    data, seed, n_trials = job.data, job.options["seed"], job.options["n_trials"]
    store = Store(job.options.get("experiment"))
    experiment_id = store.experiment_id()
    table = [data.fingerprint, data.name, data.label, data.lines.tolist(), data.set_aside]
    table += data.decisions.notes
    key = digest(json.dumps([table, seed, n_trials, _OLDEST_RESUMED]), 16)
    name, title = f"{slug(data.name)}-{key[:8]}-{experiment_id}", f"analysis of {data.name}"
    with owning(store.home / f".analysis-{key}.owner", f"the {title}"):
        found = store.find([experiment_id], f"tags.`{_ANALYSIS_TAG}` = '{key}'")
        tags = {**job.tags, _ANALYSIS_TAG: key, _STUDY_NAME_TAG: name}
        parent = found[0] if found else runs.start(store, job.run_name("analysis of"), tags)
        with runs.running(store, parent):
            job.describe(store, parent)
            yield Analysis(store, parent, name, job)


class Analysis:
    def __init__(self, store: Store, parent: Run, name: str, job: Job) -> None:
        self.parent, self.default_report = parent, store.home / "reports" / f"{name}.html"
        self._store, self._name, self._job, self._data = store, name, job, job.data
        self._tags, self._study_page = job.tags, ""
        self._finished = {}
        for run in runs.children(store, parent):
            if run.info.status == "FINISHED":
                self._finished[run.data.tags.get(_STAGE_TAG)] = run.info.run_id
            else:
                runs.discard(store, run)

    def run(self, stages: list[Stage]) -> dict[str, Section]:
        """The report's section for each stage, computed unless an earlier command finished it."""
        sections = {}
        for number, stage in enumerate(stages, 1):
            title = stage_title(stage.name, stage.options.get("scale"))
            note(f"[{number}/{len(stages)}] {title}")
            with disable_autologging():  # a study turns it on again as it ends
                compute = self._search if stage.name == "search" else self._compute
                sections[stage.name] = self._stored(stage) or compute(stage, title)
        return sections

    def summarise(self, summary: Summary) -> None:
        link = f"[Compare the trials of its study]({self._study_page})"
        runs.fill(self._store, self.parent, summary, self._tags, link)
        runs.record_resumption(self._store, f"analysis of {self._data.name}", summary, self._tags)

    def links(self, run_ids: dict[str, str]) -> dict[str, str]:
        """The address of each stage's run, or the study's trials; none if the UI has no address."""
        store, experiment_id = self._store, self.parent.info.experiment_id
        pages = {name: links.page(store, experiment_id, run_id) for name, run_id in run_ids.items()}
        pages["search"], address = self._study_page, links.address(store)
        return {name: f"{address}/{page}" for name, page in pages.items()} if address else {}

    def _stored(self, stage: Stage) -> Section | None:
        run_id = self._finished.get(stage.name)
        content = runs.read_file(self._store, run_id, _SECTION_FILE) if run_id else None
        return Section(**json.loads(content) | {"run_id": run_id}) if content else None

    def _compute(self, stage: Stage, title: str) -> Section:
        started = runs.now()
        try:
            result = stage.function(**stage.options)
        except InputError as error:  # this table is too small or too large for one job, not for all
            return Section(title, [f"{title} was left out: {as_flags(error)}."])
        result.notice = self._data.notice or None
        summary = result.summary
        if stage.figures_only_if and not result[stage.figures_only_if]:
            summary.plots, summary.tables = {}, {}
        section = Section.of(title, result)
        summary.plots, summary.tables = {}, {}  # the section has drawn them, as vectors
        summary.files |= section.files()
        job = Job(stage.function, {**stage.options, "within": self._job}, stage.options["data"])
        summary.params = job.parameters | summary.params
        summary.files[_SECTION_FILE] = json.dumps(asdict(section)).encode()
        tags = {**self._tags, _STAGE_TAG: stage.name}
        section.run_id = runs.try_to_record(
            self._store,
            f"{title} ({self.parent.info.run_name})",
            summary,
            tags,
            job.dataset,
            self.parent,
            started,
        )
        return section

    def _search(self, stage: Stage, title: str) -> Section:
        """A study resumes by itself. One that was deleted, or has more trials, is replaced."""
        name = self.parent.data.tags.get(_STUDY_NAME_TAG)  # version 0.1.0 used the default name
        result = None
        with suppress(RunsDeleted):
            result = stage.function(**stage.options, study=name, within=self._job)
        if result is None or result["finished_trials"] > stage.options["n_trials"]:
            name = f"{self._name}-{uuid.uuid4().hex[:6]}"
            runs.log(self._store, self.parent, tags={_STUDY_NAME_TAG: name})
            result = stage.function(**stage.options, study=name, within=self._job)
        self._study_page = links.study_page(
            self._store, self.parent.info.experiment_id, result["run_id"]
        )
        result.invitation = ""  # the page has a link in its place
        return Section.of(title, result, result["run_id"])
