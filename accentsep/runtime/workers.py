"""How many workers fit, and the threads and processes that run them."""

import gc
import os
import signal
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

import psutil
from joblib.externals import loky
from threadpoolctl import threadpool_limits

from accentsep.errors import InputError
from accentsep.runtime.console import progress

Item = TypeVar("Item")
Value = TypeVar("Value")

LIBRARY_BYTES = 200_000_000
"""About what a worker process holds before it starts any work."""
WORTH_PROCESSES = 15_000
"""Trials times rows: a few seconds of work."""
MOST_DEFAULT_WORKERS = 16
"""With more trials under way at once, a search could learn little from the earlier ones."""

_WORKER_ENVIRONMENT = {
    **{f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")},
    "VECLIB_MAXIMUM_THREADS": "1",
}
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


class WorkerDied(RuntimeError):
    """The process running a task ended before it answered."""


def available_memory() -> int:
    """Bytes this process may still take: the least that machine, container and ulimit allow."""
    process = psutil.Process()
    used = process.memory_info()
    limits = [psutil.virtual_memory().available]
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()) - used.rss)
    if hasattr(psutil, "RLIMIT_AS") and (cap := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        limits.append(cap - used.vms)
    return max(0, min(limits))


def require_memory(needed: float, what: str, remedy: str) -> None:
    if needed > 2**26 and needed > (free := available_memory()):
        raise InputError(
            f"{what} needs about {needed / 1e9:.2f} GB of memory and {free / 1e9:.2f} GB is "
            f"available; {remedy}"
        )


def worker_count(requested: int | None, bytes_each: float = 0) -> int:
    """The workers asked for, or one a core; never more than memory holds."""
    wanted = requested or min(loky.cpu_count(), MOST_DEFAULT_WORKERS)
    fitting = int(available_memory() // bytes_each) if bytes_each else wanted
    return max(1, min(wanted, fitting))


class ProcessPool(Executor):
    """Worker processes that are each watched alone, so a death costs only that worker's task.

    Idle processes outlive the pool for a while, and the next pool takes them over.
    """

    _idle: list[loky.ProcessPoolExecutor] = []  # noqa: RUF012

    def __init__(self, workers: int) -> None:
        self._threads = ThreadPoolExecutor(workers, "accentsep-worker")
        self._busy: set[loky.ProcessPoolExecutor] = set()

    @classmethod
    def repaying(cls, requested: int | None, work: float) -> int | None:
        """`requested`, unless the work would end before more processes had repaid their start."""
        if work >= WORTH_PROCESSES:
            return requested
        return max(1, min(worker_count(requested), len(cls._idle)))

    @classmethod
    def warm_up(cls, requested: int | None, module: str) -> None:
        """Start the processes now, so that they import `module` while the caller gets ready."""
        for _ in range(worker_count(requested, LIBRARY_BYTES) - len(cls._idle)):
            process = _new_process()
            process.submit(_preload, module)
            cls._idle.append(process)

    def submit(self, function: Callable[..., Value], /, *args: Any, **kwargs: Any) -> Future[Value]:
        return self._threads.submit(self._call, function, *args, **kwargs)

    def _call(self, function: Callable[..., Value], *args: Any, **kwargs: Any) -> Value:
        process, future = self._start(function, *args, **kwargs)
        self._busy.add(process)
        try:
            error = future.exception()
        finally:
            self._busy.discard(process)
        if isinstance(error, BrokenExecutor):
            raise WorkerDied("the worker process died: it was killed, or ran out of memory")
        self._idle.append(process)
        return future.result()

    def _start(self, *call: Any, **kwargs: Any) -> tuple[loky.ProcessPoolExecutor, Future[Any]]:
        while True:
            try:
                process = self._idle.pop()
            except IndexError:
                process = _new_process()
            with suppress(BrokenExecutor, RuntimeError):  # it ended while idle
                return process, process.submit(*call, **kwargs)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Drop what is queued and end what still runs."""
        self._threads.shutdown(wait=False, cancel_futures=True)
        for process in list(self._busy):
            process.shutdown(wait=False, kill_workers=True)


def _new_process() -> loky.ProcessPoolExecutor:
    return loky.ProcessPoolExecutor(
        1, timeout=300, initializer=_serve, initargs=(os.getpid(),), env=_WORKER_ENVIRONMENT
    )


def _serve(owner: int) -> None:
    """Leave Ctrl-C to the owner, and do not outlive it."""

    def watch(process: psutil.Process) -> None:
        with suppress(psutil.Error):
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.3)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, args=(psutil.Process(owner),), daemon=True).start()


def _preload(module: str) -> None:
    gc.disable()
    import_module(module)
    gc.freeze()
    gc.enable()


def map_threads(
    function: Callable[[Item], Value], items: Iterable[Item], workers: int, title: str | None = None
) -> list[Value]:
    """`function` over `items`, in order, with BLAS on one thread whatever the worker count."""
    items = list(items)
    with threadpool_limits(1):
        if workers == 1 or len(items) == 1:
            return _collect(map(function, items), len(items), title)
        pool = ThreadPoolExecutor(workers)
        try:
            return _collect(pool.map(function, items), len(items), title)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def map_processes(
    function: Callable[[Item], Value], items: Iterable[Item], workers: int, title: str | None = None
) -> list[Value]:
    """As `map_threads`, for long work that holds the interpreter lock."""
    items = list(items)
    if workers == 1 or len(items) == 1:
        return map_threads(function, items, 1, title)
    with ProcessPool(workers) as pool:
        return _collect(pool.map(function, items), len(items), title)


def _collect(values: Iterable[Value], total: int, title: str | None) -> list[Value]:
    return list(progress(values, title, total=total, leave=False) if title else values)
