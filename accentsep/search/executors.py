"""Where trials run: in local processes, or on a Dask cluster."""

import pkgutil
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor
from contextlib import contextmanager
from functools import partial
from typing import Any

import accentsep
from accentsep.errors import InputError, StoreError
from accentsep.models.parameters import Params
from accentsep.runtime.console import note
from accentsep.runtime.passwords import redact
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
    """Also gives the cluster's thread count. The table is sent once, and the scheduler keeps it."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError("`scheduler` needs the extra dask: pip install '.[dask]'") from None
    try:
        client = Client(address, timeout=5, set_as_default=False)
    except (OSError, ValueError) as error:
        raise StoreError(
            f"no Dask scheduler answers at {redact(address)} ({redact(str(error))}); "
            "start one with: dask scheduler"
        ) from None

    def wait(future: Any, timeout: float | None) -> tuple[Outcome, Files]:
        try:
            return future.result(timeout)
        except KilledWorker as error:
            return Outcome(error=str(error), worker_died=True), {}
        except CancelledError:
            raise StoreError(
                f"the Dask scheduler at {redact(address)} went away; "
                "start it again and repeat the command"
            ) from None

    with client:
        _require_accentsep(client.run_on_scheduler, f"the Dask scheduler at {redact(address)}")
        if not client.nthreads():
            note(f"Waiting for a worker; start one with: dask worker {redact(address)}")
            client.wait_for_workers(1)
        _require_accentsep(client.run, "a Dask worker")
        shared = client.submit(_identity, task, pure=False)
        threads = sum(client.nthreads().values())
        yield (
            lambda *job: partial(wait, client.submit(run_trial, shared, *job, pure=False)),
            threads,
        )


def _require_accentsep(run: Any, where: str) -> None:
    try:
        found = run(pkgutil.resolve_name, "accentsep:__version__")
    except ImportError:
        found = None
    if set(found.values() if isinstance(found, dict) else [found]) != {accentsep.__version__}:
        raise StoreError(
            f"{where} lacks accentsep {accentsep.__version__}; install it, with the extra dask, "
            "wherever the scheduler and the workers run"
        )


def _identity(task: Task) -> Task:
    return task
