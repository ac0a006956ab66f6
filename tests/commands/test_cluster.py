"""Dask, PostgreSQL and an MLflow server together, as real processes on loopback."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from mlflow import MlflowClient

from tests.support import (
    ACCENTSEP,
    MLFLOW,
    QUICK,
    all_runs,
    assert_stores_agree,
    background,
    call,
    environment,
    free_port,
    kill_family,
    listening,
    wait_until,
)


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


def test_a_study_survives_losing_a_worker_and_then_the_server(folder, table, postgres):
    dask = [sys.executable, "-m", "dask"]
    pytest.importorskip("distributed", reason="the extra `dask` is not installed")
    scheduler_port, server_port = free_port(), free_port()
    address, uri = f"tcp://127.0.0.1:{scheduler_port}", f"http://127.0.0.1:{server_port}"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    server = [*MLFLOW, "server", "--host", "127.0.0.1", "--port", server_port, "--workers", 1]
    light = environment(MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false")
    remote = ["--scheduler", address, "--storage", postgres, "--study", "s", "--json"]
    search = [*ACCENTSEP, "search", *QUICK, *remote]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    tracked = environment(MLFLOW_TRACKING_URI=uri)
    client, direct = MlflowClient(uri), MlflowClient(f"sqlite:///{folder}/mlflow.db")

    with ExitStack() as stack:

        def start(command, **options):
            return stack.enter_context(background(command, **options))

        tracking = start(server, env=light)
        start([*dask, "scheduler", "--port", scheduler_port, *local])
        worker = [*dask, "worker", address, "--nthreads", 1, "--no-nanny", *local]
        workers = [start(worker), start(worker)]
        wait_until(lambda: listening(server_port) and listening(scheduler_port))
        study = start([*search, "--n-trials", 5000], env=tracked, **pipes)
        wait_until(lambda: len(all_runs(direct)) > 4 or study.poll() is not None)
        workers[0].kill()
        so_far = len(all_runs(direct))
        wait_until(lambda: len(all_runs(direct)) > so_far + 6 or study.poll() is not None)
        kill_family(tracking)
        errors = study.communicate(timeout=100)[1]
        assert study.returncode == 2, errors
        assert "cannot use the tracking store" in errors.splitlines()[-1]

        start(server, env=light)
        wait_until(lambda: listening(server_port))
        budget = len(all_runs(direct)) + 3
        resumed = call([*search, "--n-trials", budget], env=tracked)
        assert resumed.returncode == 0, resumed.stderr
        assert "secret" not in resumed.stdout + resumed.stderr
        result = json.loads(resumed.stdout)
        assert_stores_agree(client, result, budget, storage=postgres)
        assert "weights.npz" in {file.path for file in client.list_artifacts(result["best_run_id"])}
