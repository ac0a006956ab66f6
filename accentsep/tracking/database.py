"""The local SQLite store: created safely, and mended after its folder has moved."""

import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from filelock import FileLock
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

_HOME_TAG = "accentsep.home"
_LOCATIONS = {
    "experiments": ["artifact_location"],
    "runs": ["artifact_uri"],
    "logged_models": ["artifact_location"],
    "model_versions": ["source", "storage_location"],
}


def prepare(database: Path, home: Path, launched: str | None = None) -> None:
    """Make `database` ready for any number of processes, with its artifacts under `home`."""
    with FileLock(home / ".database.lock"):
        if not database.exists():
            _create(database, home)
        with closing(sqlite3.connect(database, timeout=20)) as connection:
            connection.execute("PRAGMA journal_mode = WAL")
            if connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'runs'").fetchone():
                with connection:
                    _follow_move(connection, home)
                    _unproxy(connection, home, launched)


def _create(database: Path, home: Path) -> None:
    """Build it aside, so that a kill never leaves half a schema under the real name."""
    with tempfile.TemporaryDirectory(prefix="accentsep-") as scratch:
        draft = Path(scratch, "draft.db")
        SqlAlchemyStore(f"sqlite:///{draft}", home.as_uri()).engine.dispose()
        staged = home / ".database.new"
        with staged.open("wb") as file:
            file.write(draft.read_bytes())
            file.flush()
            os.fsync(file.fileno())
    for leftover in ("-wal", "-shm"):  # of a database that was deleted
        database.with_name(database.name + leftover).unlink(missing_ok=True)
    staged.replace(database)


def _follow_move(connection: sqlite3.Connection, home: Path) -> None:
    """MLflow stores absolute paths. Point those under the folder's old place at the new one."""
    tag = "SELECT value FROM experiment_tags WHERE experiment_id = 0 AND key = ?"
    default = "SELECT artifact_location FROM experiments WHERE experiment_id = 0"
    if row := connection.execute(tag, [_HOME_TAG]).fetchone():
        old = Path(row[0])
        if old == home:
            return
        after = f"{home.as_uri()}/"
        for before in (f"{old}/", f"{old.as_uri()}/"):
            for table, columns in _LOCATIONS.items():
                for column in columns:
                    connection.execute(
                        f"UPDATE {table} SET {column} = :after || substr({column}, :length + 1) "
                        f"WHERE substr({column}, 1, :length) = :before",
                        {"before": before, "after": after, "length": len(before)},
                    )
    if connection.execute(default).fetchone():
        connection.execute(
            "INSERT OR REPLACE INTO experiment_tags (experiment_id, key, value) VALUES (0, ?, ?)",
            [_HOME_TAG, str(home)],
        )


def _unproxy(connection: sqlite3.Connection, home: Path, launched: str | None) -> None:
    """If `mlflow ui` made the database, its Default experiment takes artifacts only through that
    server, which `mlflow run` does not use. Unless something has used the server, bypass it."""
    proxied = "FROM runs WHERE experiment_id = 0 AND artifact_uri LIKE 'mlflow-artifacts:%'"
    runs = dict(connection.execute(f"SELECT run_uuid, status {proxied}"))
    if launched in runs and "FINISHED" not in runs.values():
        folder = (home / "0").as_uri()
        connection.execute(
            "UPDATE experiments SET artifact_location = ? WHERE experiment_id = 0", [folder]
        )
        uri = f"{folder}/{launched}/artifacts"
        connection.execute("UPDATE runs SET artifact_uri = ? WHERE run_uuid = ?", [uri, launched])
