"""Where trials run: in local processes, or on a Dask cluster."""

from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor
from contextlib import contextmanager
from functools import partial
from typing import Any

from accentsep.models.parameters import Params
from accentsep.runtime.cluster import on_cluster
from accentsep.runtime.workers import WORKER_DIED, ending_leftovers, process_pool
from accentsep.search.loop import Submit, Wait
from accentsep.search.objectives import Task, Thresholds, run_trial
from accentsep.search.trials import Files, Outcome


@contextmanager
def local(task: Task, processes: int) -> Iterator[Submit]:
    """A death breaks the whole pool. The oldest trial under way fails, and the rest run again."""
    broken: set[Executor] = set()

    def submit(params: Params, thresholds: Thresholds) -> Wait:
        pool = process_pool(processes)
        future = pool.submit(run_trial, task, params, thresholds)
        futures[:] = [future, *(other for other in futures if not other.done())]

        def wait(timeout: float | None) -> tuple[Outcome, Files]:
            try:
                return future.result(timeout)
            except BrokenExecutor:
                if pool in broken:
                    return submit(params, thresholds)(timeout)
                broken.add(pool)
                return Outcome(error=WORKER_DIED, worker_died=True), {}

        return wait

    with ending_leftovers(processes) as futures:
        yield submit


@contextmanager
def cluster(task: Task, address: str) -> Iterator[tuple[Submit, int]]:
    """Also gives the cluster's thread count."""

    def wait(future: Any, timeout: float | None) -> tuple[Outcome, Files]:
        from distributed import KilledWorker

        try:
            return future.result(timeout)
        except KilledWorker as error:
            return Outcome(error=str(error), worker_died=True), {}

    with on_cluster(partial(run_trial, task), address) as (submit, threads):
        yield lambda *job: partial(wait, submit(*job)), threads
