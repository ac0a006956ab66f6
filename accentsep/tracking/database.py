"""The local SQLite store: created safely, and mended after its folder has moved.

MLflow's client cannot change where artifacts are kept, so that alone is done in SQL.
"""

import os
import sqlite3
import tempfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore
from mlflow.utils.file_utils import local_file_uri_to_path
from sqlalchemy import Dialect, Engine, event

_LOCATIONS = [
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
]
_syncing: dict[str, str] = {}
"""SQLite's `synchronous` setting for each file that `prepare` has been given or has drafted."""


@event.listens_for(Engine, "do_connect")
def _connect(dialect: Dialect, record: object, arguments: list[Any], options: Any) -> Any:
    """MLflow has no option for these. Its migrations would wait for the disk at each statement."""
    if dialect.name != "sqlite" or arguments[0] not in _syncing:
        return None
    connection = sqlite3.connect(*arguments, **options)
    connection.execute(f"PRAGMA synchronous = {_syncing[arguments[0]]}")
    connection.execute("PRAGMA wal_autocheckpoint = 200")  # pages; the default leaves a 4 MB log
    return connection


def sqlite_uri(file: Path) -> str:
    return f"sqlite:///{file.as_posix().replace('%', '%25').replace('?', '%3F')}"


def prepare(database: Path, home: Path) -> None:
    """Make `database` ready for any number of processes, with its artifacts under `home`."""
    if not database.exists():
        _create(database, home)
    _execute(database, ("PRAGMA journal_mode = WAL", []))
    _syncing[str(database)] = "FULL"  # or a power cut could lose runs that a study refers to


def _create(database: Path, home: Path) -> None:
    """Build it under another name, so that a kill never leaves half a schema under the real one."""
    with tempfile.TemporaryDirectory(prefix="accentsep-") as scratch:
        draft = Path(scratch, "draft.db")
        _syncing[str(draft)] = "OFF"
        SqlAlchemyStore(sqlite_uri(draft), home.as_uri()).engine.dispose()
        staged = home / ".database.new"
        with staged.open("wb") as file:
            file.write(draft.read_bytes())
            file.flush()
            os.fsync(file.fileno())
    for leftover in ("-wal", "-shm"):  # of a database that was deleted
        database.with_name(database.name + leftover).unlink(missing_ok=True)
    staged.replace(database)


@dataclass(frozen=True)
class Move:
    """MLflow stores absolute paths, which go stale when the folder is moved or copied."""

    old: str
    """The path of `mlruns` as it was, perhaps on another operating system."""
    new: Path

    def apply(self, uri: str) -> str:
        """Where the artifacts that were at `uri` are now."""
        for prefix in self._prefixes():
            if uri.startswith(prefix):
                return f"{self.new.as_uri()}/{uri.removeprefix(prefix)}"
        return uri

    def brought(self, uris: list[str]) -> bool:
        """Whether the artifacts at `uris` came along, or the database was copied without them."""
        places = [(_exists(uri), _exists(new)) for uri in uris if (new := self.apply(uri)) != uri]
        return not places or (any(now for _, now in places) and (True, False) not in places)

    def mend(self, database: Path) -> None:
        update = (
            "UPDATE {0} SET {1} = ? || substr({1}, length(?) + 1) WHERE instr({1}, ?) = 1"
        ).format
        new = f"{self.new.as_uri()}/"
        changes = [(update(*at), [new, old, old]) for old in self._prefixes() for at in _LOCATIONS]
        _execute(database, *changes)

    def _prefixes(self) -> tuple[str, str]:
        old = (PurePosixPath if self.old.startswith("/") else PureWindowsPath)(self.old)
        return f"{old}/", f"{old.as_uri()}/"


def bypass_proxy(database: Path, home: Path, run_id: str) -> None:
    """Keep the artifacts of the Default experiment, and of this run in it, under `home`."""
    folder = (home / "0").as_uri()
    artifacts = f"{folder}/{run_id}/artifacts"
    _execute(
        database,
        ("UPDATE experiments SET artifact_location = ? WHERE experiment_id = 0", [folder]),
        ("UPDATE runs SET artifact_uri = ? WHERE run_uuid = ?", [artifacts, run_id]),
    )


def _execute(database: Path, *statements: tuple[str, list[str]]) -> None:
    with closing(sqlite3.connect(database, timeout=20)) as connection, connection:
        for statement in statements:
            connection.execute(*statement)


def _exists(uri: str) -> bool:
    return os.path.exists(local_file_uri_to_path(uri))  # noqa: PTH110 (Path's raises if unreadable)
