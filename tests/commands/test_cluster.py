"""Work on a Dask cluster, also with PostgreSQL and an MLflow server: real processes on loopback."""

import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

import pandas as pd
import pytest
from mlflow import MlflowClient

from accentsep import InputError, StoreError, run_evaluate, run_features
from accentsep.runtime.workers import stream
from tests.sounds import save_corpus
from tests.support import (
    ACCENTSEP,
    MLFLOW,
    QUICK,
    assert_stores_agree,
    background,
    call,
    environment,
    free_port,
    kill_family,
    listening,
    wait_until,
)

distributed = pytest.importorskip("distributed", reason="the extra `dask` is not installed")

DASK = [sys.executable, "-m", "dask"]
LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
WORKER = [*DASK, "worker", "--no-nanny", *LOCAL]
IDLE = {
    "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
    "DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL": "1s",
}
"""Or a waiting cluster keeps sampling its own threads."""


@pytest.fixture(scope="module")
def scheduler():
    """The address of a cluster whose one worker has two threads."""
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    with (
        background([*DASK, "scheduler", "--port", port, *LOCAL], env=environment(**IDLE)),
        background([*WORKER, address, "--nthreads", 2], env=environment(**IDLE)),
    ):
        wait_until(lambda: listening(port))
        yield address


@pytest.fixture
def postgres():
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
    if not found[0]:
        pytest.skip("PostgreSQL's initdb is not installed")
    programs, port = Path(found[0]).resolve().parent, free_port()
    user = "postgres" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
    with tempfile.TemporaryDirectory() as place:
        if user:
            shutil.chown(place, user)
        who = {"user": user, "cwd": place}
        made = call([programs / "initdb", "-D", "db", "-U", "me", "-A", "trust", "-N"], **who)
        assert made.returncode == 0, made.stderr
        options = f"-h 127.0.0.1 -p {port} -k {place} -F"
        control = [programs / "pg_ctl", "-D", "db", "-l", "log", "-w"]
        assert call([*control, "-o", options, "start"], **who).returncode == 0
        yield f"postgresql+psycopg2://me:secret@127.0.0.1:{port}/postgres"
        call([*control, "-m", "immediate", "stop"], **who)


def test_an_evaluation_is_the_same_as_on_this_machine(scheduler, table, monkeypatch):
    options = {"data": table, "models": ["accentsep", "lda"], "folds": 2, "n_trials": 4}
    local = run_evaluate(**options, workers=1)
    monkeypatch.setattr("accentsep.search.nested.predict_fold", None)  # in this process only
    remote = run_evaluate(**options, scheduler=scheduler)
    assert remote.predictions.equals(local.predictions)


def test_features_are_the_same_as_on_this_machine_and_are_cached_here(
    scheduler, folder, monkeypatch
):
    corpus = save_corpus(folder / "corpus")
    (corpus / "ah/low/broken.wav").write_text("not a sound")
    options = {"extract": ["mfcc", "pitch"], "window": 0.25, "missing": "drop"}
    with monkeypatch.context() as patch:
        patch.setenv("ACCENTSEP_CACHE_GB", "0")
        run_features(corpus, **options, workers=1, output="local.csv")
    monkeypatch.setattr("accentsep.audio.extraction.decode", None)  # in this process only
    result = run_features(corpus, **options, scheduler=scheduler, output="remote.csv")
    assert (result.rows, result.left_out) == (16, 1)
    (corpus / "ah/low/broken.wav").unlink()
    run_features(corpus, **options, output="cached.csv")
    assert len({Path(f"{name}.csv").read_text() for name in ("local", "remote", "cached")}) == 1


def test_workers_get_the_recordings_and_need_not_see_their_folder(scheduler, folder, monkeypatch):
    def stream_without_files(function, batches, *where):
        batches = list(batches)
        corpus.rename("moved")
        yield from stream(function, batches, *where)

    corpus = save_corpus(folder / "corpus")
    monkeypatch.setattr("accentsep.audio.extraction.stream", stream_without_files)
    assert len(pd.read_csv(run_features(corpus, scheduler=scheduler).output)) == 8


def test_a_tasks_error_arrives_as_it_is_and_a_lost_scheduler_is_named():
    def refuse(text):
        raise InputError(text)

    def ending_the_cluster():
        yield from range(20)
        cluster.close()
        yield from range(20)

    ports = dict.fromkeys(("dashboard_address", "worker_dashboard_address"), "127.0.0.1:0")
    with distributed.LocalCluster(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", **ports
    ) as cluster:
        with pytest.raises(InputError, match="as it is"):
            list(stream(refuse, ["as it is"], 1, cluster.scheduler_address))
        with pytest.raises(StoreError, match="went away"):
            list(stream(abs, ending_the_cluster(), 1, cluster.scheduler_address))


def test_a_study_survives_losing_a_worker_and_then_the_server(
    cli, folder, table, postgres, scheduler, monkeypatch
):
    def runs():
        with closing(sqlite3.connect(folder / "mlflow.db", timeout=60)) as database:
            return database.execute("select count(*) from runs").fetchone()[0]

    port = free_port()
    server = [*MLFLOW, "server", "--host", "127.0.0.1", "--port", port, "--workers", 1]
    light = environment(MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false")
    remote = ["--scheduler", scheduler, "--storage", postgres, "--study", "s", "--json"]
    search = ["search", *QUICK, *remote, "--n-trials"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri := f"http://127.0.0.1:{port}")
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR", "0")

    with ExitStack() as stack:

        def start(command, **options):
            return stack.enter_context(background(command, **options))

        tracking = start(server, env=light)
        worker = start([*WORKER, scheduler, "--nthreads", 1], env=environment(**IDLE))
        with distributed.Client(scheduler, set_as_default=False) as watcher:
            watcher.wait_for_workers(2, timeout=120)
        wait_until(lambda: listening(port))
        study = start([*ACCENTSEP, *search, 5000], **pipes)
        wait_until(lambda: runs() > 4 or study.poll() is not None)
        worker.kill()
        so_far = runs()
        wait_until(lambda: runs() > so_far + 6 or study.poll() is not None)
        kill_family(tracking)
        errors = study.communicate(timeout=100)[1]
        assert study.returncode == 2, errors
        assert "cannot use the tracking store" in errors.splitlines()[-1]

        start(server, env=light)
        wait_until(lambda: listening(port))
        resumed = cli(*search, budget := runs() + 3)
        assert "secret" not in resumed.out + resumed.err
        result, client = resumed.json, MlflowClient(uri)
        assert_stores_agree(client, result, budget, storage=postgres)
        assert "weights.npz" in {file.path for file in client.list_artifacts(result["best_run_id"])}
