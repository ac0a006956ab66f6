"""What a study costs beside its numerics, against the least that MLflow itself needs."""

import sys
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import accentsep
from experiments.benchmarks.harness import Row, command, scratch_folder, timed, watch

TRIALS = 100
OPEN_A_STORE = """
import accentsep.tracking, mlflow.pyfunc, matplotlib.figure, optuna, sklearn.base
mlflow.MlflowClient("sqlite:///mlflow.db").get_experiment("0")
"""


def bookkeeping() -> Iterator[Row]:
    from mlflow.entities import Metric, Param

    from accentsep.tracking.store import Store
    from accentsep.tracking.study import StudyRuns

    with scratch_folder():
        bare = watch([sys.executable, "-c", OPEN_A_STORE]).seconds
    with scratch_folder():
        first = command("search", "--n-trials", 1).seconds
        size = sum(file.stat().st_size for file in Path("mlruns").rglob("*") if file.is_file())
        work, against = "A search of one trial in a new folder", "the imports and a new database"
        yield Row(work, against, first, bare, remark=f"{size / 1e6:.1f} MB with its model")

        with patch.object(StudyRuns, "record", autospec=True, side_effect=StudyRuns.record) as spy:
            accentsep.run_search(n_trials=1, seed=1)
        client = Store().client

        def empty_run() -> None:
            run_id = client.create_run("0").info.run_id
            client.log_batch(run_id, [Metric("m", 0, 0, 0)], [Param("p", "0")])
            client.set_terminated(run_id)

        ours = timed(lambda: [StudyRuns.record(*spy.call_args.args) for _ in range(TRIALS)])[0]
        floor = timed(lambda: [empty_run() for _ in range(TRIALS)])[0]
        yield Row("Logging a trial", "a run of one value", ours / TRIALS, floor / TRIALS)


CASES = {"bookkeeping": bookkeeping}
