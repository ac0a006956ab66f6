"""How many workers to use, and the threads and processes that run them."""

import gc
import math
import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import TypeVar

import psutil
from joblib.externals import loky
from threadpoolctl import threadpool_limits

from accentsep.errors import InputError
from accentsep.runtime import memory
from accentsep.runtime.console import progress

Item = TypeVar("Item")
Value = TypeVar("Value")

LIBRARY_BYTES = 200_000_000
"""About what a worker process holds before it starts any work."""
START_UP_SECONDS = 3.0
MOST_DEFAULT_WORKERS = 16
"""With more trials under way at once, a search could learn little from the earlier ones."""
WORKER_DIED = "the worker process died: it was killed, or ran out of memory"

_ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL")}
_ONE_THREAD["VECLIB_MAXIMUM_THREADS"] = "1"
_pools: dict[int, loky.ProcessPoolExecutor] = {}
"""The one open pool, by its size. loky's own reusable pool belongs to the caller's joblib."""


def worker_count(requested: int | None, bytes_each: float = 0, seconds: float = math.inf) -> int:
    """The workers asked for, or one a core, as far as memory allows.

    One worker if the job's estimated `seconds` are shorter than a process's start-up.
    """
    if seconds < START_UP_SECONDS:
        return 1
    wanted = requested or min(loky.cpu_count(), MOST_DEFAULT_WORKERS)
    fitting = int(memory.available_memory() // bytes_each) if bytes_each else wanted
    return max(1, min(wanted, fitting))


def process_pool(workers: int) -> Executor:
    """A pool of this many processes. It stays open for the next job, which saves their start-up."""
    if workers not in _pools:
        close_pool()
        _pools[workers] = loky.ProcessPoolExecutor(
            workers, timeout=300, initializer=_follow, initargs=(os.getpid(),), env=_ONE_THREAD
        )
    try:
        _pools[workers].submit(int)
    except BrokenExecutor:  # one of its processes died
        close_pool()
        return process_pool(workers)
    return _pools[workers]


def close_pool() -> None:
    """End the processes, and whatever they are running."""
    while _pools:
        _pools.popitem()[1].shutdown(kill_workers=True)


@contextmanager
def closing_pool_on_error() -> Iterator[None]:
    try:
        yield
    except BaseException:
        close_pool()
        raise


def warm_up(workers: int, module: str) -> None:
    """Start the processes now, so that they import `module` while the caller gets ready."""
    for _ in range(workers):
        process_pool(workers).submit(_preload, module)


def _follow(owner: int) -> None:
    """In a worker: leave Ctrl-C to the owning process, and do not outlive it."""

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
    try:
        with closing_pool_on_error():
            futures = [process_pool(workers).submit(function, item) for item in items]
            return _collect((future.result() for future in futures), len(items), title)
    except BrokenExecutor:
        raise InputError(f"{WORKER_DIED}; use fewer rows or `workers`") from None


def _collect(values: Iterable[Value], total: int, title: str | None) -> list[Value]:
    return list(progress(values, title, total=total, leave=False) if title else values)
