"""`evaluate` and the extraction of features on a Dask cluster of real processes on loopback."""

import sys

import pytest

from accentsep import run_evaluate
from tests.support import background, free_port, listening, wait_until

pytest.importorskip("distributed", reason="the extra `dask` is not installed")

DASK = [sys.executable, "-m", "dask"]
LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture(scope="module")
def scheduler():
    """The address of a cluster with one worker of two threads."""
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    with (
        background([*DASK, "scheduler", "--port", port, *LOCAL]),
        background([*DASK, "worker", address, "--nthreads", 2, "--no-nanny", *LOCAL]),
    ):
        wait_until(lambda: listening(port))
        yield address


def test_an_evaluation_is_the_same_as_on_this_machine(scheduler, table, monkeypatch):
    options = {"data": table, "models": ["accentsep", "lda"], "folds": 2, "n_trials": 4}
    local = run_evaluate(**options, workers=1)
    monkeypatch.setattr("accentsep.search.nested.predict_fold", None)  # in this process only
    remote = run_evaluate(**options, scheduler=scheduler)
    assert remote.predictions.equals(local.predictions)
