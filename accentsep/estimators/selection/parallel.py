"""Run jobs in worker processes, once a timed one has shown that this saves time."""

import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from accentsep.runtime.console import progress
from accentsep.runtime.workers import map_processes, worker_count

Job = TypeVar("Job")
Value = TypeVar("Value")

SENDING_SECONDS = 0.005
"""A shorter job is not worth sending to another process."""


def map_jobs(
    function: Callable[[Job], Value],
    jobs: Sequence[Job],
    workers: int | None,
    title: str | None = None,
    later: int = 0,
) -> list[Value]:
    """The results in order. `later` more such jobs are known to follow."""
    start = time.thread_time()
    first, rest = [function(job) for job in jobs[:1]], jobs[1:]
    each = time.thread_time() - start
    # A second worker saves half of the time at best, and nearer a third with jobs this small.
    saving = each * (len(rest) + later) / 3 if each > SENDING_SECONDS else 0
    if (workers := worker_count(workers, 3e8, saving)) > 1:
        return first + map_processes(function, rest, workers, title)
    return first + [
        function(job) for job in (progress(rest, title, leave=False) if title else rest)
    ]
