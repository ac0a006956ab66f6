"""Start worker processes only for work that will repay their start."""

import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from accentsep.runtime.console import progress
from accentsep.runtime.workers import map_processes, worker_count

Job = TypeVar("Job")
Value = TypeVar("Value")

EVIDENCE = 0.5
"""Processor seconds of work to time before judging."""
WORTH_STARTING = 10.0
"""Seconds that the remaining work must promise to take."""
WORTH_SENDING = 0.005
"""Seconds that one job must take."""


class Pace:
    """Runs jobs in this process, timing them, until it is clear that more processes will pay."""

    def __init__(self, workers: int | None) -> None:
        self.workers = worker_count(workers, bytes_each=3e8)
        self.spent = self.each = 0.0
        self.started = False

    def map(
        self,
        function: Callable[[Job], Value],
        jobs: Sequence[Job],
        later: int = 0,
        title: str | None = None,
    ) -> list[Value]:
        """The results in order. `later` more such jobs are known to follow."""
        values: list[Value] = []
        for job in progress(jobs, title, leave=False) if title else jobs:
            if values and self._pays(len(jobs) - len(values) + later):
                break
            start = time.thread_time()
            values.append(function(job))
            seconds = time.thread_time() - start
            self.spent += seconds
            self.each += (seconds - self.each) / len(values)
        if len(values) < len(jobs):
            self.started = True
            values += map_processes(function, jobs[len(values) :], self.workers, title)
        return values

    def _pays(self, jobs: int) -> bool:
        worth = self.started or (self.spent > EVIDENCE and self.each * jobs > WORTH_STARTING)
        return self.workers > 1 and self.each > WORTH_SENDING and worth
