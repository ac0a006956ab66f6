"""`evaluate` and the extraction of features on a Dask cluster of real processes on loopback."""

import sys
from pathlib import Path

import pandas as pd
import pytest

from accentsep import InputError, StoreError, run_evaluate, run_features
from accentsep.runtime.workers import stream
from tests.sounds import save_corpus
from tests.support import background, free_port, listening, wait_until

pytest.importorskip("distributed", reason="the extra `dask` is not installed")

DASK = [sys.executable, "-m", "dask"]
LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture(scope="module")
def cluster():
    """The scheduler's address and process. Its one worker has two threads."""
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    with (
        background([*DASK, "scheduler", "--port", port, *LOCAL]) as scheduler,
        background([*DASK, "worker", address, "--nthreads", 2, "--no-nanny", *LOCAL]),
    ):
        wait_until(lambda: listening(port))
        yield address, scheduler


def test_an_evaluation_is_the_same_as_on_this_machine(cluster, table, monkeypatch):
    options = {"data": table, "models": ["accentsep", "lda"], "folds": 2, "n_trials": 4}
    local = run_evaluate(**options, workers=1)
    monkeypatch.setattr("accentsep.search.nested.predict_fold", None)  # in this process only
    remote = run_evaluate(**options, scheduler=cluster[0])
    assert remote.predictions.equals(local.predictions)


def test_features_are_the_same_as_on_this_machine_and_are_cached_here(cluster, folder, monkeypatch):
    corpus = save_corpus(folder / "corpus")
    (corpus / "ah/low/broken.wav").write_text("not a sound")
    options = {"extract": ["mfcc", "pitch"], "window": 0.25, "missing": "drop"}
    with monkeypatch.context() as patch:
        patch.setenv("ACCENTSEP_CACHE_GB", "0")
        run_features(corpus, **options, workers=1, output="local.csv")
    monkeypatch.setattr("accentsep.audio.extraction.decode", None)  # in this process only
    result = run_features(corpus, **options, scheduler=cluster[0], output="remote.csv")
    assert (result.rows, result.left_out) == (16, 1)
    (corpus / "ah/low/broken.wav").unlink()
    run_features(corpus, **options, output="cached.csv")
    assert len({Path(f"{name}.csv").read_text() for name in ("local", "remote", "cached")}) == 1


def test_workers_get_the_recordings_and_need_not_see_their_folder(cluster, folder, monkeypatch):
    def stream_without_files(function, batches, *where):
        batches = list(batches)
        corpus.rename("moved")
        yield from stream(function, batches, *where)

    corpus = save_corpus(folder / "corpus")
    monkeypatch.setattr("accentsep.audio.extraction.stream", stream_without_files)
    assert len(pd.read_csv(run_features(corpus, scheduler=cluster[0]).output)) == 8


def test_a_tasks_error_arrives_as_it_is_and_a_lost_scheduler_is_named(cluster):
    """This ends the cluster, so it comes last."""

    def refuse(text):
        raise InputError(text)

    def ending_the_scheduler():
        yield from range(20)
        scheduler.kill()
        yield from range(20)

    address, scheduler = cluster
    with pytest.raises(InputError, match="as it is"):
        list(stream(refuse, ["as it is"], 1, address))
    with pytest.raises(StoreError, match="went away"):
        list(stream(abs, ending_the_scheduler(), 1, address))
