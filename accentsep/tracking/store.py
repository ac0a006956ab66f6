"""Where runs are kept, and what it means when that place cannot be used."""

import hashlib
import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import mlflow
import platformdirs
from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Run, ViewType
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import SQLAlchemyError

from accentsep.errors import InputError, StoreError
from accentsep.runtime.console import redact
from accentsep.tracking import database

DEFAULT_EXPERIMENT = "accentsep"
UI_PORT = 5000

# These log a traceback, or a line a migration, for what `reporting` says in one line.
for _noisy in ("mlflow.store.db.utils", "alembic", "urllib3.connectionpool"):
    logging.getLogger(_noisy).setLevel(logging.CRITICAL)
logging.getLogger("mlflow.pyfunc").setLevel(logging.WARNING)


@dataclass(frozen=True)
class Location:
    uri: str
    home: Path
    """Holds studies and reports; for a local database, the artifacts too."""
    database: Path | None

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Turn a failure of the store into one line."""
        try:
            yield
        except (MlflowException, SQLAlchemyError, sqlite3.Error, OSError) as error:
            raise StoreError(
                f"cannot use the tracking store {redact(self.uri)}: {redact(_cause(error))}; "
                "check that it is reachable, writable and not full, then repeat the command"
            ) from error


def _cause(error: BaseException) -> str:
    """The innermost reason, without the layers that wrap it."""
    while (inner := error.__cause__ or error.__context__) is not None:
        error = inner
    return (str(error).strip().splitlines() or [type(error).__name__])[0][:200]


def locate() -> Location:
    """The store that bare `mlflow ui` and `mlflow run` would use in this folder."""
    is_set = mlflow.is_tracking_uri_set()
    uri = mlflow.get_tracking_uri() if is_set else "sqlite:///mlflow.db"
    if uri.startswith("sqlite:///"):
        file = Path(unquote(uri.removeprefix("sqlite:///").partition("?")[0])).resolve()
        return Location(uri if "?" in uri else _sqlite_uri(file), file.parent / "mlruns", file)
    key = hashlib.sha256(redact(uri).rstrip("/").encode()).hexdigest()[:12]
    return Location(uri, platformdirs.user_data_path("accentsep") / key, None)


def _sqlite_uri(file: Path) -> str:
    return f"sqlite:///{str(file).replace('%', '%25').replace('?', '%3F')}"


class Store:
    def __init__(self, experiment: str | None = None, create: bool = True) -> None:
        self.location = location = locate()
        self.home, self.reporting = location.home, location.reporting
        self._experiment = experiment
        if not create and location.database and not location.database.exists():
            raise InputError(
                f"there are no runs in {location.database.parent}; "
                "change to the folder that has them, or set MLFLOW_TRACKING_URI"
            )
        launched = os.environ.pop("MLFLOW_RUN_ID", None) if create else None
        with self.reporting():
            self.home.mkdir(parents=True, exist_ok=True)
            if location.database:
                database.prepare(location.database, self.home, launched)
            self.client = MlflowClient(location.uri, location.uri)
            self.launcher: Run | None = self.client.get_run(launched) if launched else None
            """The run that `mlflow run` opened for this process, until a job takes it over."""

    def experiment_id(self) -> str:
        """The experiment for new runs, created if need be."""
        name = self._experiment or os.environ.get("MLFLOW_EXPERIMENT_NAME")
        with self.reporting():
            if self.launcher:
                found = self.client.get_experiment(self.launcher.info.experiment_id)
                if self._experiment not in (None, found.name):
                    raise InputError("under mlflow run, choose it with --experiment-name instead")
                return found.experiment_id
            if not name and (chosen := os.environ.get("MLFLOW_EXPERIMENT_ID")):
                return self.require_active(chosen)
            name = name or DEFAULT_EXPERIMENT
            with FileLock(self.home / ".database.lock"):
                if existing := self.client.get_experiment_by_name(name):
                    return self.require_active(existing.experiment_id)
                key = hashlib.sha256(name.encode()).hexdigest()[:8]
                folder = (
                    (self.home / f"experiment-{key}").as_uri() if self.location.database else None
                )
                kind = {"mlflow.experimentKind": "custom_model_development"}
                return self.client.create_experiment(name, folder, kind)

    def require_active(self, experiment_id: str) -> str:
        experiment = self.client.get_experiment(experiment_id)
        if experiment.lifecycle_stage != "active":
            raise InputError(
                f"the MLflow experiment {experiment.name!r} was deleted; restore it with: "
                f"mlflow experiments restore --experiment-id {experiment_id}"
            )
        return experiment_id

    def find(
        self, experiment_ids: list[str] | None, where: str, deleted: bool = False
    ) -> list[Run]:
        """Runs that match a filter, newest first; `None` looks in every experiment."""
        view = ViewType.ALL if deleted else ViewType.ACTIVE_ONLY
        with self.reporting():
            if experiment_ids is None:
                experiment_ids = [e.experiment_id for e in self.client.search_experiments(view)]
            return self.client.search_runs(experiment_ids, where, view)

    def latest_experiment(self) -> str:
        """The experiment of the newest run."""
        with self.reporting():
            experiments = [each.experiment_id for each in self.client.search_experiments()]
            newest = self.client.search_runs(experiments, max_results=1)
        return newest[0].info.experiment_id if newest else "0"

    @property
    def server(self) -> str | None:
        uri = self.location.uri
        return redact(uri).rstrip("/") if uri.startswith(("http://", "https://")) else None

    def link(self, run_id: str) -> str:
        """The run's page: on the tracking server, or where `accentsep ui` serves it."""
        with self.reporting():
            page = run_page(self.client.get_run(run_id).info.experiment_id, run_id)
        return f"{self.server or f'http://127.0.0.1:{UI_PORT}'}/{page}"


def run_page(experiment_id: str, run_id: str) -> str:
    return f"#/experiments/{experiment_id}/runs/{run_id}"
