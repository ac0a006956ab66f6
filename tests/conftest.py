import compileall
import gc
import json
import os
import shutil
import sqlite3
from functools import cache
from pathlib import Path
from typing import NamedTuple

for name in [name for name in os.environ if name.startswith("MLFLOW_")]:
    del os.environ[name]
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"  # for the tests' own calls of MLflow
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
if "ACCENTSEP_DATA_DIR" in os.environ:
    os.environ["ACCENTSEP_DATA_DIR"] = str(Path(os.environ["ACCENTSEP_DATA_DIR"]).resolve())
gc.set_threshold(200_000, 20, 20)  # as the program does; collections took a tenth of the time

import pytest  # noqa: E402
from hypothesis import HealthCheck, settings  # noqa: E402

from accentsep.cli import main  # noqa: E402
from tests.support import free_port  # noqa: E402

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=30,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


def pytest_configure():
    """Where Python may not write bytecode, each process that a test starts would compile anew."""
    compileall.compile_dir(Path(__file__).parents[1] / "accentsep", quiet=2)


@pytest.fixture(scope="session", autouse=True)
def quick_stores():
    """No store need survive a power cut, and MLflow reads its migrations once, not once a store."""
    from mlflow.store.db import utils
    from sqlalchemy import Engine, event

    @event.listens_for(Engine, "connect")
    def skip_syncing(connection, record):
        if isinstance(connection, sqlite3.Connection):
            connection.execute("PRAGMA synchronous = OFF")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", lambda descriptor: None)
        patch.setattr(
            utils, "_get_latest_schema_revision", cache(utils._get_latest_schema_revision)
        )
        yield


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("ACCENTSEP_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"ACCENTSEP_NO_SKIPS is set: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def feature_cache(tmp_path, monkeypatch):
    """No test finds features that another measured, or fills the user's cache."""
    monkeypatch.setenv("ACCENTSEP_CACHE_DIR", str(tmp_path / "feature-cache"))
    return tmp_path / "feature-cache"


@pytest.fixture(scope="session")
def shared():
    """The path of a public table, read in place."""
    home = os.environ.get("ACCENTSEP_DATA_DIR")

    def path(name):
        if not home or not Path(home, name).exists():
            pytest.skip(f"{name} is not in ACCENTSEP_DATA_DIR")
        return Path(home, name)

    return path


@pytest.fixture(scope="session")
def accent(shared):
    from accentsep.data import load

    return load(shared("accent-mfcc-data-1.csv"))


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    from accentsep.tracking.database import prepare

    place = tmp_path_factory.mktemp("empty")
    (place / "mlruns").mkdir()
    prepare(place / "mlflow.db", place / "mlruns")
    return place / "mlflow.db"


@pytest.fixture
def folder(tmp_path, monkeypatch, empty_database):
    """The working folder, with an empty tracking store."""
    place = tmp_path / "work"
    place.mkdir()
    shutil.copy(empty_database, place)
    monkeypatch.chdir(place)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "user-data"))
    # Links must not depend on whether another test is serving the UI.
    monkeypatch.setattr("accentsep.tracking.links.DEFAULT_PORT", free_port())
    return place


@pytest.fixture
def client(folder):
    from accentsep.tracking.store import Store

    return Store().client


class Finished(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(folder, capsys):
    def run(*arguments):
        capsys.readouterr()
        code = main([str(argument) for argument in arguments])
        return Finished(code, *capsys.readouterr())

    return run


@pytest.fixture
def table(folder):
    """`table.csv` in the working folder: 72 synthesised rows, three classes, nine speakers."""
    from tests.support import blobs

    blobs(spread=1.6).to_csv(folder / "table.csv", index=False)
    return folder / "table.csv"
