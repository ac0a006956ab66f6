"""Write results as MLflow runs, always by explicit run id."""

import getpass
import platform
import re
import signal
import tempfile
import textwrap
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import mlflow
import numpy as np
from mlflow.entities import DatasetInput, Metric, Param, Run, RunTag
from mlflow.exceptions import MlflowException
from mlflow.utils.autologging_utils import disable_autologging
from mlflow.utils.file_utils import local_file_uri_to_path
from mlflow.utils.uri import is_local_uri

import accentsep
from accentsep.errors import InputError, StoreError
from accentsep.report.summary import Summary
from accentsep.result import jsonable
from accentsep.runtime.console import note
from accentsep.tracking.location import digest
from accentsep.tracking.store import Store

FORMAT_VERSION = 1
FORMAT_TAG = "accentsep.format_version"
PARENT_TAG = "mlflow.parentRunId"
NOTE_TAG = "mlflow.note.content"
NAME_TAG = "mlflow.runName"
SOURCE_TAG = "mlflow.source.name"
COMMAND_LINE_TAG = "accentsep.command_line"
_LIBRARIES = ("mlflow", "numba", "numpy", "optuna", "scikit-learn", "scipy")


def now() -> int:
    return int(time.time() * 1000)


def safe_key(key: str) -> str:
    """A key that MLflow accepts. Keys that differ stay different."""
    cleaned = re.sub(r"[^\w ./-]", "_", key)
    cleaned = "/".join(part if part.strip(". ") else "_" for part in cleaned.split("/"))[:200]
    cleaned = re.sub(r"^\.\.", "__", cleaned)
    return key if cleaned == key else f"{cleaned}-{digest(key, 6)}"


def markdown(sentences: list[str]) -> str:
    """Sentences as a run's description, with nothing in them read as markup."""
    text = "\n\n".join(
        re.sub(r"[\\`*_\[\]<>&#|~$]", lambda c: f"&#{ord(c[0])};", s) for s in sentences
    )
    return text[:7000]


def description(sentences: list[str], tags: Mapping[str, str], *links: str) -> dict[str, str]:
    """The tag that opens a run's page: links, findings, and the command that repeats the run."""
    command = textwrap.indent(tags[COMMAND_LINE_TAG], "    ")
    parts = [" · ".join(links), markdown(sentences), "To repeat it:", command]
    text = "\n\n".join(filter(None, parts))
    return {NOTE_TAG: text if len(text) <= 8000 else "\n\n".join(parts[:2])}


@cache
def versions() -> str:
    own = [f"accentsep {accentsep.__version__}", f"python {platform.python_version()}"]
    return ", ".join([*own, *(f"{name} {version(name)}" for name in _LIBRARIES)])


@cache
def _origin() -> dict[str, str]:
    tags = {FORMAT_TAG: str(FORMAT_VERSION), "accentsep.versions": versions()}
    with suppress(KeyError, OSError):
        tags["mlflow.user"] = getpass.getuser()
    return tags


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Delay one Ctrl-C or SIGTERM until the block ends. A second one acts at once."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    held: list[int] = []

    def restore() -> None:
        for number, handler in previous.items():
            signal.signal(number, handler)

    def hold(number: int, frame: Any) -> None:
        held.append(number)
        restore()

    previous = {number: signal.signal(number, hold) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        restore()
        if held:
            signal.raise_signal(held[0])


def start(
    store: Store,
    name: str,
    tags: Mapping[str, str],
    parent: Run | None = None,
    started: int | None = None,
) -> Run:
    """A new run. Without a parent, it is the run that `mlflow run` opened if that is still free,
    or else it is nested in the caller's active run, if any."""
    tags = {**_origin(), **tags, NAME_TAG: name[:250]}
    with store.reporting():
        if parent:
            tags[PARENT_TAG] = parent.info.run_id
            return store.client.create_run(parent.info.experiment_id, started, tags)
        if not store.launcher:
            experiment, active = store.experiment_id(), mlflow.active_run()
            if active and active.info.experiment_id == experiment:
                tags[PARENT_TAG] = active.info.run_id
            return store.client.create_run(experiment, started, tags)
        launcher, store.launcher = store.launcher, None
        if not re.fullmatch(
            r"[a-z]+-[a-z]+-\d+", launcher.info.run_name
        ):  # not one that MLflow made up
            del tags[NAME_TAG]
        log(store, launcher, tags=tags)
        return store.client.get_run(launcher.info.run_id)


def log(
    store: Store,
    run: Run,
    params: Mapping[str, Any] | None = None,
    metrics: Mapping[str, float] | None = None,
    curves: Mapping[str, Mapping[int, float]] | None = None,
    tags: Mapping[str, str] | None = None,
) -> None:
    """One batch. The parameters and the source that `mlflow run` gave the run are left alone."""
    series = {**{key: {0: value} for key, value in (metrics or {}).items()}, **(curves or {})}
    stamp = now()
    points = [
        Metric(safe_key(key), float(value), stamp, int(step))
        for key, values in series.items()
        for step, value in values.items()
        if value is not None and np.isfinite(value)
    ]
    new_params = [
        Param(safe_key(key), _as_text(value))
        for key, value in (params or {}).items()
        if value is not None and value != () and key not in run.data.params
    ]
    kept = {SOURCE_TAG} & run.data.tags.keys()
    new_tags = [RunTag(key, value) for key, value in (tags or {}).items() if key not in kept]
    with store.reporting():
        store.client.log_batch(run.info.run_id, points, new_params, new_tags, synchronous=True)


def _as_text(value: Any) -> str:
    value = jsonable(value)
    return (" ".join(map(str, value)) if isinstance(value, list) else str(value))[:6000]


def log_dataset(store: Store, run: Run, dataset: DatasetInput) -> None:
    with store.reporting():
        try:
            store.client.log_inputs(run.info.run_id, [dataset])
        except MlflowException:  # two commands raced to add a new data set; now it is there
            store.client.log_inputs(run.info.run_id, [dataset])


def log_files(store: Store, run: Run, files: Mapping[str, bytes]) -> None:
    def write(folder: Path) -> None:
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)

    with store.reporting():
        if is_local_uri(run.info.artifact_uri, is_tracking_or_registry_uri=False):
            write(Path(local_file_uri_to_path(run.info.artifact_uri)))
        elif files:
            with tempfile.TemporaryDirectory() as scratch:
                write(Path(scratch))
                store.client.log_artifacts(run.info.run_id, scratch)


def read_file(store: Store, run: Run | str, name: str) -> bytes | None:
    """A file among the artifacts of a run or a run id, or None if it has none of that name."""
    with store.reporting():
        info = (store.client.get_run(run) if isinstance(run, str) else run).info
        run_id, uri = info.run_id, info.artifact_uri
        if is_local_uri(uri, is_tracking_or_registry_uri=False):
            file = Path(local_file_uri_to_path(store.move.apply(uri) if store.move else uri), name)
            return file.read_bytes() if file.is_file() else None
        if name not in {file.path for file in store.client.list_artifacts(run_id)}:
            return None
        with tempfile.TemporaryDirectory() as scratch:
            return Path(store.client.download_artifacts(run_id, name, scratch)).read_bytes()


def end(store: Store, run: Run, status: str = "FINISHED", ended: int | None = None) -> None:
    with store.reporting():
        store.client.set_terminated(run.info.run_id, status, ended)


def children(store: Store, parent: Run, where: str = "") -> list[Run]:
    clauses = filter(None, [where, f"tags.`{PARENT_TAG}` = '{parent.info.run_id}'"])
    return store.find([parent.info.experiment_id], " and ".join(clauses))


def discard(store: Store, run: Run) -> None:
    """Close an unfinished run and its children, and delete them."""
    for child in children(store, run):
        discard(store, child)
    end(store, run, "KILLED")
    with store.reporting():
        store.client.delete_run(run.info.run_id)


@contextmanager
def running(store: Store, run: Run) -> Iterator[None]:
    """Show a long job's run as running, and close it however the block ends."""
    with store.reporting():
        store.client.update_run(run.info.run_id, "RUNNING")
    try:
        with disable_autologging():
            yield
    except BaseException as stop:
        with suppress(StoreError):
            end(store, run, "KILLED" if isinstance(stop, KeyboardInterrupt) else "FAILED")
        raise
    end(store, run)


def fill(store: Store, run: Run, result: Summary, tags: Mapping[str, str], *links: str) -> None:
    """Log all that a result holds into an open run, its children as nested runs."""
    log_files(store, run, result.artifacts())
    for child in result.children:
        record(store, f"{child.title} ({run.info.run_name})", child, tags, parent=run)
    note = description(result.findings, tags, *links)
    log(store, run, result.params, result.metrics, result.curves, note)


def record(
    store: Store,
    name: str,
    result: Summary,
    tags: Mapping[str, str],
    dataset: DatasetInput | None = None,
    parent: Run | None = None,
    started: int | None = None,
) -> Run:
    """A finished run for a finished result. A failure on the way leaves no half-made run."""
    with uninterrupted():
        launched = parent is None and store.launcher is not None
        run = start(store, name, tags, parent, started)
        try:
            fill(store, run, result, tags)
            if dataset:
                log_dataset(store, run, dataset)
        except StoreError:
            if not launched:
                with suppress(StoreError):
                    discard(store, run)
            raise
        end(store, run)
    return run


def try_to_record(store: Store, *args: Any, **options: Any) -> str:
    """As `record`, but a store that fails costs only the run, not the result: its id is empty."""
    try:
        return record(store, *args, **options).info.run_id
    except StoreError as error:
        note(f"Warning: the result was computed but not logged: {error}")
        return ""


def record_resumption(store: Store, what: str, result: Summary, tags: Mapping[str, str]) -> None:
    """A resumed job has its own run, so the one that `mlflow run` opened gets a summary."""
    if store.launcher:
        name = f"resumed {what}"
        try_to_record(store, name, Summary(name, result.findings, metrics=result.metrics), tags)


def require_known_format(run: Run) -> None:
    if int(run.data.tags.get(FORMAT_TAG, FORMAT_VERSION)) > FORMAT_VERSION:
        raise InputError(f"run {run.info.run_id} is from a later accentsep; upgrade to use it")
