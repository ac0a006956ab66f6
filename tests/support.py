"""Small tables, real processes and checks on both stores, for the tests to share."""

import os
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

import numpy as np
import optuna
import pandas as pd
import psutil
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend

PROJECT = Path(__file__).parent.parent
ACCENTSEP = [sys.executable, "-m", "accentsep"]
MLFLOW = [sys.executable, "-m", "mlflow"]
QUICK = ["--data", "table.csv", "--method", "generative", "--folds", "3"]
NO_RIDGE = ["--space", "kpca", "--ridge", "0"]


def blobs(classes=("a", "b", "c"), rows=24, spread=1.0, seed=0):
    """Synthesised classes in four features, each spoken by three speakers."""
    random = np.random.default_rng(seed)
    codes = np.repeat(np.arange(len(classes)), rows)
    X = random.normal(size=(len(classes), 4))[codes] * 2 + spread * random.normal(
        size=(len(codes), 4)
    )
    frame = pd.DataFrame(X, columns=["w", "x", "y1", "z"])
    speakers = [f"s{code}-{row % 3}" for row, code in enumerate(codes)]
    return frame.assign(speaker=speakers, label=np.array(classes)[codes])


def environment(**extra):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return {**os.environ, "PATH": path, **extra}


def call(command, **options):
    options.setdefault("env", environment())
    words = [str(word) for word in command]
    return subprocess.run(words, capture_output=True, text=True, timeout=240, **options)


@contextmanager
def background(command, **options):
    """A process that is ended, with its children, when the block is left."""
    options.setdefault("env", environment())
    for stream in ("stdout", "stderr"):
        options.setdefault(stream, subprocess.DEVNULL)
    with subprocess.Popen([str(word) for word in command], text=True, **options) as process:
        try:
            yield process
        finally:
            kill_family(process)


def kill_family(process):
    if process.poll() is None:
        for member in [*psutil.Process(process.pid).children(recursive=True), process]:
            with suppress(psutil.Error):
                member.kill()
        process.wait()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


def all_runs(client, view=1):
    experiments = [experiment.experiment_id for experiment in client.search_experiments()]
    return client.search_runs(experiments, run_view_type=view, max_results=50_000)


def dump(database):
    with closing(sqlite3.connect(database)) as connection:
        return list(connection.iterdump())


def collect_garbage(folder):
    import mlflow.cli

    uri = f"sqlite:///{folder}/mlflow.db"
    with patch.dict(os.environ, MLFLOW_TRACKING_URI=uri):
        mlflow.cli.gc.main(["--backend-store-uri", uri], standalone_mode=False)


def open_study(name, storage):
    if "://" not in str(storage):
        storage = JournalStorage(JournalFileBackend(str(storage)))
    return optuna.load_study(study_name=name, storage=storage)


def course(result):
    """A study's trials, without what differs between two runs of it."""
    trials = open_study(result["study"], result["storage"]).trials
    return [(trial.number, trial.params, trial.values) for trial in trials]


def assert_stores_agree(client, result, complete, storage=None):
    """One parent, a child for each Optuna trial and no other, and nothing left open."""
    trials = open_study(result["study"], storage or result["storage"]).trials
    runs = all_runs(client)
    own = [run for run in runs if run.data.tags.get("accentsep.study") == result["study"]]
    parents = [run.info.run_id for run in own if "mlflow.parentRunId" not in run.data.tags]
    children = {
        run.info.run_id: run
        for run in runs
        if run.data.tags.get("mlflow.parentRunId") == result["run_id"]
    }
    assert parents == [result["run_id"]]
    assert not [run for run in all_runs(client, view=3) if run.info.status == "RUNNING"]
    assert sorted(children) == sorted(trial.user_attrs["run_id"] for trial in trials)
    done = [trial for trial in trials if trial.state.name in ("COMPLETE", "PRUNED")]
    assert len(done) == len({tuple(sorted(t.params.items())) for t in done}) == complete
    for trial in trials:
        run = children[trial.user_attrs["run_id"]]
        assert run.info.status == ("FINISHED" if trial in done else "FAILED")
        assert run.data.metrics["trial"] == trial.number
        assert {
            name: str(value) for name, value in trial.params.items()
        }.items() <= run.data.params.items()
        assert trial.user_attrs["metrics"].items() <= run.data.metrics.items()
    return trials
