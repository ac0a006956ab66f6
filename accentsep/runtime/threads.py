"""Hold BLAS to one thread while training, and while threads of our own predict.

NumPy and SciPy each bring a BLAS with its own threads. Training alternates small calls to both,
and the idle threads of one then spin against the busy threads of the other.
"""

import math
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

CHUNK_ROWS = 8192

_lock = threading.Lock()
_limit = ExitStack()
_users = 0


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_thread() -> Iterator[None]:
    """The limit is the whole process's, so the last thread to leave is the one to lift it."""
    global _users
    with _lock:
        if not _users:
            _limit.enter_context(_blas().limit(limits=1))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limit.close()


def in_chunks(
    fill: Callable[[np.ndarray, np.ndarray], None], X: np.ndarray, width: int
) -> np.ndarray:
    """(rows, width), which `fill(rows, out)` writes in chunks, on the threads that BLAS may use."""
    out = np.empty((len(X), width))
    if len(X) <= CHUNK_ROWS:
        fill(X, out)
        return out
    chunks = 2 * math.ceil(len(X) / (2 * CHUNK_ROWS))  # even, so that two threads end together
    threads = min((each["num_threads"] for each in _blas().info()), default=1)
    with one_thread(), ThreadPoolExecutor(threads) as pool:
        list(pool.map(fill, np.array_split(X, chunks), np.array_split(out, chunks)))
    return out
