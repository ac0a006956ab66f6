"""Where trials run: in local processes, or on a Dask cluster."""

from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import contextmanager
from functools import partial
from typing import Any

from accentsep.errors import InputError, StoreError
from accentsep.runtime.console import note
from accentsep.runtime.passwords import redact
from accentsep.runtime.workers import closing_pool_on_error, process_pool
from accentsep.search.loop import Submit
from accentsep.search.scoring import Task
from accentsep.search.trials import Files, Outcome, Params

Work = Callable[[Task, Params, list[float] | None], tuple[Outcome, Files]]


def _wait(future: Any, death: type[Exception], timeout: float | None) -> tuple[Outcome, Files]:
    try:
        return future.result(timeout)
    except death as error:
        return Outcome(error=str(error), worker_died=True), {}


@contextmanager
def local(work: Work, task: Task, workers: int, processes: int) -> Iterator[tuple[Submit, int]]:
    """The trials follow from `workers`, however few `processes` a short study is worth."""
    with closing_pool_on_error():
        yield (
            lambda *job: partial(
                _wait, process_pool(processes).submit(work, task, *job), BrokenExecutor
            ),
            workers,
        )


@contextmanager
def cluster(
    work: Work, task: Task, workers: int | None, address: str
) -> Iterator[tuple[Submit, int]]:
    """The table is sent once. The scheduler keeps it for workers that join or restart."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError("--scheduler needs the extra `dask`: pip install '.[dask]'") from None
    try:
        client = Client(address, timeout=5, set_as_default=False)
    except (OSError, ValueError) as error:
        raise StoreError(
            f"no Dask scheduler answers at {redact(address)} ({redact(str(error))}); "
            "start one with `dask scheduler`"
        ) from None

    def wait(future: Any, timeout: float | None) -> tuple[Outcome, Files]:
        try:
            return _wait(future, KilledWorker, timeout)
        except CancelledError:
            raise StoreError(
                f"the Dask scheduler at {redact(address)} went away; "
                "start it again and repeat the command"
            ) from None

    with client:
        if not client.nthreads():
            note(f"Waiting for a worker; start one with: dask worker {redact(address)}")
            client.wait_for_workers(1)
        shared = client.submit(_keep, task, pure=False)
        slots = workers or sum(client.nthreads().values())
        yield lambda *job: partial(wait, client.submit(work, shared, *job, pure=False)), slots


def _keep(task: Task) -> Task:
    return task
