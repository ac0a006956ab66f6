"""Where Optuna keeps a study: in a journal file of its own, or at any database URL."""

import hashlib
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

import sqlalchemy
from filelock import FileLock
from optuna.exceptions import OptunaError
from optuna.storages import BaseStorage, JournalStorage, RDBStorage
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock
from sqlalchemy import func, select
from sqlalchemy.exc import SQLAlchemyError

from accentsep.errors import InputError, StoreError
from accentsep.runtime.console import note
from accentsep.runtime.locks import owning
from accentsep.runtime.passwords import redact


@contextmanager
def reporting(where: str) -> Iterator[None]:
    """Turn a failure of the storage into one line."""
    try:
        yield
    except InputError:
        raise
    except (OSError, OptunaError, SQLAlchemyError, ImportError, ValueError) as error:
        cause = error.__cause__ or error
        reason = redact(str(getattr(cause, "orig", cause)), where).strip().partition("\n")[0]
        raise StoreError(
            f"cannot use the study storage {redact(where)}: {reason}; "
            "check that it is reachable, writable and not full, then repeat the command"
        ) from None


def journal_path(home: Path, name: str) -> Path:
    stem = quote(name, safe="")
    if len(stem) > 120:
        stem = f"{stem[:100]}-{hashlib.sha256(name.encode()).hexdigest()[:16]}"
    if sys.platform == "win32" and re.match(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\.|$)", stem):
        stem = f"%{stem}"  # those are names of devices
    return home / "studies" / f"{stem}.journal"


def open_existing(place: Path | str) -> BaseStorage | None:
    """A journal or a database for reading, or None if it holds no studies. Nothing is created."""
    if isinstance(place, Path):
        return _open_journal(place) if place.exists() else None
    return RDBStorage(place, _engine_options(place)) if "studies" in _tables(place) else None


@contextmanager
def owned(name: str, home: Path, url: str | None) -> Iterator[tuple[BaseStorage, str]]:
    """The storage of a study and its place, while every other command is kept off that study."""
    journal = journal_path(home, name)
    with ExitStack() as stack:
        with reporting(where := url or str(journal)):
            journal.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(owning(journal.with_suffix(".owner"), f"study {name!r}"))
            if url:
                _tables(url)
                with FileLock(journal.with_name(".tables.lock")):  # Optuna creates them unlocked
                    database = RDBStorage(url, _engine_options(url))
                stack.callback(database.engine.dispose)
                if database.engine.name == "postgresql":
                    stack.enter_context(_advisory_lock(database, name))
            else:
                _repair(journal)
            storage = database if url else _open_journal(journal)
        yield storage, where


def _open_journal(path: Path) -> JournalStorage:
    """Optuna's default lock is a symbolic link, which Windows lets only administrators make."""
    try:
        return JournalStorage(JournalFileBackend(str(path), JournalFileOpenLock(str(path))))
    except (AssertionError, LookupError, TypeError, ValueError):
        raise StoreError(
            f"the journal {path} is damaged; restore it from a copy, or cut off its damaged lines "
            "and all after them, and search will restore their trials from MLflow"
        ) from None


def _repair(journal: Path) -> None:
    """Undo a kill in mid-write: remove the writer's lock, and a last line without its end."""
    journal.with_name(f"{journal.name}.lock").unlink(missing_ok=True)
    with journal.open("a+b") as file:
        file.seek(0)
        file.truncate(file.read().rfind(b"\n") + 1)


def _engine_options(url: str) -> dict[str, Any]:
    quick = {"connect_args": {"connect_timeout": 5}} if url.startswith("postgresql") else {}
    return {"pool_pre_ping": True, **quick}


def _tables(url: str) -> list[str]:
    """The database's tables. Another program's is refused, as Optuna would write into it."""
    engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool, **_engine_options(url))
    if engine.name == "sqlite" and not Path(engine.url.database or "").is_file():
        return []
    tables = sqlalchemy.inspect(engine).get_table_names()
    if "experiments" in tables or ("alembic_version" in tables and "studies" not in tables):
        raise InputError(
            f"{redact(url)} is the database of MLflow or another program; "
            "give `storage` a database of its own, such as sqlite:///optuna.db"
        )
    return tables


@contextmanager
def _advisory_lock(storage: RDBStorage, name: str) -> Iterator[None]:
    """Keep other machines off the study too. PostgreSQL drops the lock with the connection."""
    key = int.from_bytes(hashlib.sha256(name.encode()).digest()[:7])
    connection = storage.engine.connect().execution_options(isolation_level="AUTOCOMMIT")
    try:
        if not connection.scalar(select(func.pg_try_advisory_lock(key))):
            note(f"Waiting for a command on another machine to finish with study {name!r}.")
            connection.execute(select(func.pg_advisory_lock(key)))
        yield
    finally:
        connection.invalidate()
