"""How many workers to use, and the threads and processes that run them."""

import gc
import math
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from importlib import import_module
from itertools import islice
from typing import Any, TypeVar

import psutil
from joblib.externals import loky
from threadpoolctl import threadpool_limits

from accentsep.errors import InputError
from accentsep.runtime import memory
from accentsep.runtime.cluster import on_cluster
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
"""The open pools, by size. loky's own reusable pool belongs to the caller's joblib."""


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
        _pools[workers] = loky.ProcessPoolExecutor(
            workers, timeout=300, initializer=_follow, initargs=(os.getpid(),), env=_ONE_THREAD
        )
    try:
        _pools[workers].submit(int)
    except BrokenExecutor:  # one of its processes died
        _pools.pop(workers).shutdown(kill_workers=True)
        return process_pool(workers)
    return _pools[workers]


@contextmanager
def ending_leftovers(workers: int) -> Iterator[list[Future[Any]]]:
    """A list for that pool's futures. If any is unfinished at the end, the processes are killed."""
    futures: list[Future[Any]] = []
    try:
        yield futures
    finally:
        if not all(future.done() for future in futures) and workers in _pools:
            _pools.pop(workers).shutdown(kill_workers=True)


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

    gc.set_threshold(50_000)  # or imports spend a third of their time collecting garbage
    # loky would take a large fit's memory for a leak, warn of it and restart the worker.
    loky.process_executor._MAX_MEMORY_LEAK_SIZE = math.inf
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
    function: Callable[[Item], Value],
    items: Iterable[Item],
    workers: int,
    title: str | None = None,
    scheduler: str | None = None,
) -> list[Value]:
    """As `map_threads`, for long work that holds the interpreter lock, or on a Dask cluster."""
    items = list(items)
    if not scheduler and (workers == 1 or len(items) == 1):
        return map_threads(function, items, 1, title)
    with closing(stream(function, items, workers, scheduler, ahead=len(items))) as values:
        return _collect(values, len(items), title)


def stream(
    function: Callable[[Item], Value],
    items: Iterable[Item],
    workers: int,
    scheduler: str | None = None,
    ahead: int = 4,
) -> Generator[Value, None, None]:
    """`function` over `items`, in order, in other processes or on the cluster of a `scheduler`.

    Only `ahead` items a worker are under way, so neither they nor their values pile up in memory.
    """
    place = on_cluster(function, scheduler) if scheduler else _in_pool(function, workers)
    with place as (submit, count):
        futures = map(submit, items)
        pending = deque(islice(futures, ahead * count))
        while pending:
            value = pending.popleft().result()
            pending.extend(islice(futures, 1))
            yield value


@contextmanager
def _in_pool(
    function: Callable[[Item], Value], workers: int
) -> Iterator[tuple[Callable[[Item], Future[Value]], int]]:
    def submit(item: Item) -> Future[Value]:
        futures[:] = [*(each for each in futures if not each.done()), pool.submit(function, item)]
        return futures[-1]

    pool = process_pool(workers)
    try:
        with ending_leftovers(workers) as futures:
            yield submit, workers
    except BrokenExecutor:
        raise InputError(f"{WORKER_DIED}; use fewer rows or `workers`") from None


def _collect(values: Iterable[Value], total: int, title: str | None) -> list[Value]:
    return list(progress(values, title, total=total, leave=False) if title else values)
