"""An open MLflow store: its client, the experiment for new runs, and ways to find runs."""

import os
import re
import time
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import Any, cast

import mlflow
import sqlalchemy
from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Run, ViewType
from mlflow.exceptions import MlflowException

from accentsep.errors import InputError
from accentsep.runtime.passwords import redact
from accentsep.tracking import database
from accentsep.tracking.location import digest, locate

DEFAULT_EXPERIMENT = "accentsep"
STUDY_TAG = "accentsep.study_id"
_HOME_TAG = "accentsep.home"
_BUSY_SECONDS = 120


class _PatientClient:
    """MLflow's client, waiting out "429 Too Many Requests".

    More of MLflow's own retries would make a server that is down just as slow to report.
    """

    def __init__(self, uri: str) -> None:
        self._client = MlflowClient(uri)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        return partial(self._call, getattr(self._client, name))

    def _call(self, method: Callable[..., Any], *args: Any, **options: Any) -> Any:
        deadline = time.monotonic() + _BUSY_SECONDS
        while True:
            try:
                return method(*args, **options)
            except MlflowException as error:
                busy = "too many 429" in error.message or error.get_http_status_code() == 429
                if not busy or time.monotonic() > deadline:
                    raise
            time.sleep(1)


class Store:
    def __init__(self, experiment: str | None = None, create: bool = True) -> None:
        """Open the store. With `create=False` it must exist, and it is only read."""
        self.location = location = locate()
        self.home, self.reporting = location.home, location.reporting
        self._experiment = experiment
        self._lock = FileLock(self.home / ".database.lock")
        if not create and location.database and not location.database.exists():
            raise InputError(
                f"there are no runs in {location.database.parent}; "
                "change to the folder that has them, or set MLFLOW_TRACKING_URI"
            )
        # Like `mlflow.start_run`, consume the variable, so that only one job takes the run.
        launched = os.environ.pop("MLFLOW_RUN_ID", None) if create else None
        with self.reporting():
            if create and location.database:
                self.home.mkdir(parents=True, exist_ok=True)
                with self._lock:
                    database.prepare(location.database, self.home)
            self._try_connecting()
            self.client = cast(MlflowClient, _PatientClient(location.uri))
            if location.workspace and not self.home.exists():
                self._collect_workspace_studies()
            if create:
                self.mend(launched)
            self.launcher: Run | None = self.client.get_run(launched) if launched else None
            """The run that `mlflow run` opened for this process, until a job takes it over."""

    def _try_connecting(self) -> None:
        """Fail at once for a database that MLflow would try for 100 seconds."""
        uri = self.location.uri
        if not uri.startswith(("postgresql", "mysql", "mssql")):
            return
        timeout = {} if uri.startswith("mssql") else {"connect_timeout": 5}
        try:
            engine = sqlalchemy.create_engine(
                uri, poolclass=sqlalchemy.NullPool, connect_args=timeout
            )
            engine.connect().close()
        except ImportError as error:
            remedy = "install that driver, or name one you have, as in postgresql+psycopg2://"
            raise self.location.failure(f"{error}; {remedy}") from None
        except ValueError as error:
            raise self.location.failure(f"{error}; check the URL") from None

    def _collect_workspace_studies(self) -> None:
        """Version 0.1.0 kept the studies of all workspaces together. Take this workspace's."""
        own = {
            run.data.tags[STUDY_TAG]
            for run in self.find(None, f"tags.`{STUDY_TAG}` LIKE '%'", deleted=True)
        }
        (self.home / "studies").mkdir(parents=True, exist_ok=True)
        for journal in self.home.parent.glob("studies/*.journal"):
            if own & set(re.findall(r'"id":"(\w+)"', journal.read_text("utf-8", "replace"))):
                journal.replace(self.home / "studies" / journal.name)

    def mend(self, launched: str | None = None) -> None:
        """Make sure that what this process writes goes under `home`."""
        self.home.mkdir(parents=True, exist_ok=True)
        if not (file := self.location.database):
            return
        with self.reporting(), self._lock:
            default = self.client.get_experiment("0")
            if move := self.move:
                move.mend(file)
            if (move or _HOME_TAG not in default.tags) and default.lifecycle_stage == "active":
                self.client.set_experiment_tag("0", _HOME_TAG, str(self.home))
            # If `mlflow ui` made the database, Default takes artifacts only through that server,
            # which `mlflow run` does not use. Bypass it, unless a run has used it.
            if launched and default.artifact_location.startswith("mlflow-artifacts:"):
                statuses = {run.info.run_id: run.info.status for run in self.find(["0"], "")}
                if launched in statuses and "FINISHED" not in statuses.values():
                    database.bypass_proxy(file, self.home, launched)

    @cached_property
    def move(self) -> database.Move | None:
        """How a local store's folder has moved, if it has and its artifacts came along."""
        old = self.location.database and self.client.get_experiment("0").tags.get(_HOME_TAG)
        if not old or old == str(self.home):
            return None
        move = database.Move(old, self.home)
        finished = self.find(None, "attributes.status = 'FINISHED'")
        return move if move.brought([run.info.artifact_uri for run in finished]) else None

    def experiment_id(self) -> str:
        """The experiment for new runs, created if need be."""
        name = self._experiment or os.environ.get("MLFLOW_EXPERIMENT_NAME")
        with self.reporting():
            if self.launcher:
                found = self.client.get_experiment(self.launcher.info.experiment_id)
                if self._experiment not in (None, found.name):
                    raise InputError("under mlflow run, choose it with --experiment-name instead")
                return found.experiment_id
            if not self._experiment and (active := mlflow.active_run()):
                return active.info.experiment_id
            if not name and (chosen := os.environ.get("MLFLOW_EXPERIMENT_ID")):
                return self.require_active(chosen)
            name = name or DEFAULT_EXPERIMENT
            with self._lock:
                if existing := self.client.get_experiment_by_name(name):
                    return self.require_active(existing.experiment_id)
                folder = self.home / f"experiment-{digest(name, 8)}"
                artifacts = folder.as_uri() if self.location.database else None
                kind = {"mlflow.experimentKind": "custom_model_development"}
                return self.client.create_experiment(name, artifacts, kind)

    def require_active(self, experiment_id: str) -> str:
        experiment = self.client.get_experiment(experiment_id)
        if experiment.lifecycle_stage != "active":
            raise InputError(
                f"the MLflow experiment {experiment.name!r} was deleted; restore it with: "
                f"mlflow experiments restore --experiment-id {experiment_id}"
            )
        return experiment_id

    def get(self, run_id: str) -> Run | None:
        """The run, even if it is in MLflow's bin; None if there is none, as after `mlflow gc`."""
        with self.reporting():
            try:
                return self.client.get_run(run_id)
            except MlflowException as error:
                if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                    raise
        return None

    def has_run(self, run_id: str | None) -> bool:
        """Whether the run exists and has not been deleted."""
        run = self.get(run_id) if run_id else None
        return run is not None and run.info.lifecycle_stage == "active"

    def find(
        self, experiment_ids: list[str] | None, where: str, deleted: bool = False
    ) -> list[Run]:
        """Runs that match a filter, newest first; `None` looks in every experiment."""
        view = ViewType.ALL if deleted else ViewType.ACTIVE_ONLY
        with self.reporting():
            ids = experiment_ids or self._experiment_ids(view)
            return _all_pages(partial(self.client.search_runs, ids, where, view))

    def latest_experiment(self) -> str:
        """The experiment of the newest run."""
        with self.reporting():
            newest = self.client.search_runs(self._experiment_ids(), max_results=1)
        return newest[0].info.experiment_id if newest else "0"

    def _experiment_ids(self, view: int = ViewType.ACTIVE_ONLY) -> list[str]:
        experiments = _all_pages(partial(self.client.search_experiments, view))
        return [experiment.experiment_id for experiment in experiments]

    @property
    def server(self) -> str | None:
        uri = self.location.uri
        return redact(uri).rstrip("/") if uri.startswith(("http://", "https://")) else None


def study_home() -> Path:
    """`Store().home`, for a command that needs only the studies."""
    location = locate()
    return Store(create=False).home if location.workspace else location.home


def _all_pages(search: Callable[..., Any]) -> list[Any]:
    found = list(page := search())
    while page.token:
        found += (page := search(page_token=page.token))
    return found
