"""Studies as Optuna stores them: a journal file each, or any database URL.

A trial is written once, finished, in one line or transaction, and only by the process that owns
the study. So a kill leaves no trial running, and at most half a line to cut off.
"""

import hashlib
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any
from urllib.parse import quote

import optuna
from filelock import FileLock
from optuna.distributions import BaseDistribution
from optuna.exceptions import OptunaError
from optuna.storages import BaseStorage, JournalStorage, RDBStorage
from optuna.storages.journal import JournalFileBackend
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState, create_trial
from sqlalchemy import func, select
from sqlalchemy.exc import SQLAlchemyError

from accentsep.errors import InputError, StoreError
from accentsep.runtime.console import note
from accentsep.runtime.locks import owning
from accentsep.runtime.passwords import redact
from accentsep.search.trials import OBJECTIVES, Outcome, Params, Trial

FORMAT_VERSION = 1
_ATTRIBUTE = "accentsep"
_TRIAL_ATTRIBUTES = (*vars(Outcome()), "run_id")
_STATES = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED, "failed": TrialState.FAIL}


@contextmanager
def _reporting(where: str) -> Iterator[None]:
    try:
        yield
    except (OSError, OptunaError, SQLAlchemyError, ImportError, ValueError) as error:
        if isinstance(error, InputError):
            raise
        cause = error.__cause__ or error
        reason = redact(str(getattr(cause, "orig", cause)), where).strip().partition("\n")[0]
        raise StoreError(
            f"cannot use the study storage {redact(where)}: {reason}; "
            "check that it is reachable, writable and not full, then repeat the command"
        ) from error


def directions_of(objective: str) -> list[StudyDirection]:
    return [StudyDirection.MINIMIZE] * len(OBJECTIVES[objective])


def frozen(
    trial: Trial, params: Params, distributions: dict[str, BaseDistribution], objective: str
) -> FrozenTrial:
    return create_trial(
        state=_STATES[trial.state],
        values=trial.values(objective) if trial.state == "complete" else None,
        params=params,
        distributions=distributions,
        intermediate_values=dict(enumerate(trial.by_fold)),
    )


class StoredStudy:
    def __init__(self, study: optuna.Study, where: str) -> None:
        self._study, self.name, self.where = study, study.study_name, redact(where)
        self.record: dict[str, Any] = study.user_attrs[_ATTRIBUTE]
        """The format version, an id, the definition, and what `studies` lists."""
        if self.record["format_version"] > FORMAT_VERSION:
            raise InputError(f"study {self.name!r} is from a later accentsep; upgrade to open it")
        self.objective: str = self.record["definition"]["objective"]
        ours = [t for t in study.get_trials(deepcopy=False) if "metrics" in t.user_attrs]
        self.trials = [self._thaw(number, stored) for number, stored in enumerate(ours)]

    def _thaw(self, number: int, stored: FrozenTrial) -> Trial:
        attributes = {name: stored.user_attrs[name] for name in _TRIAL_ATTRIBUTES}
        return Trial(number, {**self.record["fixed"], **stored.params}, **attributes)

    def update(self, **changes: Any) -> None:
        if (record := self.record | changes) != self.record:
            with _reporting(self.where):
                self._study.set_user_attr(_ATTRIBUTE, record)
            self.record = record

    def append(self, trial: Trial, distributions: dict[str, BaseDistribution]) -> None:
        params = {name: trial.params[name] for name in distributions}
        stored = frozen(trial, params, distributions, self.objective)
        stored.user_attrs = {name: getattr(trial, name) for name in _TRIAL_ATTRIBUTES}
        stored.datetime_start = datetime.now() - timedelta(seconds=trial.seconds + 1e-3)
        with _reporting(self.where):
            self._study.add_trial(stored)
        self.trials.append(trial)


@contextmanager
def own_study(
    name: str, home: Path, url: str | None, definition: dict[str, Any], fixed: dict[str, Any]
) -> Iterator[StoredStudy]:
    """Create or resume a study, and keep every other command off it meanwhile."""
    journal = _journal(home, name)
    where = url or str(journal)
    with ExitStack() as stack:
        with _reporting(where):
            journal.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(owning(journal.with_suffix(".owner"), f"study {name!r}"))
            if not url:
                _repair(journal)
            storage = _open(journal, url)
            if isinstance(storage, RDBStorage):
                stack.callback(storage.engine.dispose)
                stack.enter_context(_owning_in_database(storage, name))
            directions = directions_of(definition["objective"])
            if name in optuna.get_all_study_names(storage):
                study = optuna.load_study(study_name=name, storage=storage)
            else:
                study = optuna.create_study(study_name=name, storage=storage, directions=directions)
            if _ATTRIBUTE not in study.user_attrs:
                if study.trials or len(study.directions) != len(directions):
                    raise InputError(f"study {name!r} is not accentsep's; choose another --study")
                record = {"format_version": FORMAT_VERSION, "id": uuid.uuid4().hex, "fixed": fixed}
                study.set_user_attr(_ATTRIBUTE, {**record, "definition": definition})
            stored = StoredStudy(study, where)
            _require_same(name, stored.record["definition"], definition)
            for abandoned in study.get_trials(deepcopy=False, states=[TrialState.RUNNING]):
                study.tell(abandoned.number, state=TrialState.FAIL)
        yield stored


def read_studies(home: Path, url: str | None, name: str | None = None) -> list[StoredStudy]:
    """Every study, or the one of this name, without disturbing a command that is running it."""
    journals = (
        sorted((home / "studies").glob("*.journal")) if name is None else [_journal(home, name)]
    )
    found = []
    for journal in [home / "studies" / "url"] if url else filter(Path.exists, journals):
        with _reporting(where := url or str(journal)):
            journal.parent.mkdir(parents=True, exist_ok=True)
            storage = _open(journal, url)
            names = [each for each in optuna.get_all_study_names(storage) if name in (None, each)]
            studies = [optuna.load_study(study_name=each, storage=storage) for each in names]
            found += [StoredStudy(s, where) for s in studies if _ATTRIBUTE in s.user_attrs]
    return found


def _journal(home: Path, name: str) -> Path:
    stem = quote(name, safe="")
    if len(stem) > 120:
        stem = f"{stem[:100]}-{hashlib.sha256(name.encode()).hexdigest()[:16]}"
    return home / "studies" / f"{stem}.journal"


def _open(journal: Path, url: str | None) -> BaseStorage:
    if not url:
        return JournalStorage(JournalFileBackend(str(journal)))
    options = {"connect_args": {"connect_timeout": 5}} if url.startswith("postgresql") else {}
    with FileLock(journal.with_name(".tables.lock")):  # Optuna creates its tables unlocked
        return RDBStorage(url, {"pool_pre_ping": True, **options})


def _repair(journal: Path) -> None:
    """Undo a kill in mid-write: the writer's lock, and a line without its end."""
    journal.with_name(f"{journal.name}.lock").unlink(missing_ok=True)
    with journal.open("a+b") as file:
        file.seek(0)
        file.truncate(file.read().rfind(b"\n") + 1)


@contextmanager
def _owning_in_database(storage: RDBStorage, name: str) -> Iterator[None]:
    """Keep other machines off the study too. PostgreSQL drops the lock with the connection."""
    if storage.engine.name != "postgresql":
        yield
        return
    key = int.from_bytes(hashlib.sha256(name.encode()).digest()[:7])
    connection = storage.engine.connect().execution_options(isolation_level="AUTOCOMMIT")
    try:
        if not connection.scalar(select(func.pg_try_advisory_lock(key))):
            note(f"Waiting for a command on another machine to finish with study {name!r}.")
            connection.execute(select(func.pg_advisory_lock(key)))
        yield
    finally:
        connection.invalidate()


def _require_same(name: str, stored: dict[str, Any], wanted: dict[str, Any]) -> None:
    changed = [key for key in {**stored, **wanted} if stored.get(key) != wanted.get(key)]
    if "data" in changed:
        changes = "other data (its rows, labels, groups or columns differ)"
    elif changed:
        changes = "; ".join(
            f"{key} {_show(stored.get(key))}, not {_show(wanted.get(key))}" for key in changed
        )
    else:
        return
    raise InputError(
        f"study {name!r} began with {changes}; repeat its settings or choose another --study"
    )


def _show(value: Any) -> str:
    return " ".join(value) if isinstance(value, list) else "unset" if value is None else str(value)
