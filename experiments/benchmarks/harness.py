"""What a benchmark reports, and how it times."""

import os
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil


@dataclass
class Row:
    """One comparison. The ratio is `peer / ours`, both in seconds."""

    work: str
    against: str
    ours: float
    peer: float
    must: float | None = None
    goal: float | None = None
    remark: str = ""


def timed(work: Callable[[], Any], repeats: int = 3, warm_up: bool = True) -> tuple[float, Any]:
    """The shortest of `repeats` runs, in seconds, and what the last one returned."""
    if warm_up:
        work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        value = work()
        times.append(time.perf_counter() - start)
    return min(times), value


def same_work(holds: bool, what: str) -> None:
    """Stop the benchmark unless both sides reached the same answer."""
    if not holds:
        raise SystemExit(f"The two sides did not do the same work: {what}")


def table(name: str) -> Path:
    path = Path(os.environ.get("ACCENTSEP_DATA_DIR", ".")).resolve() / name
    if not path.exists():
        raise SystemExit(f"{name} is not in ACCENTSEP_DATA_DIR; see docs/development.md")
    return path


def watch(process: subprocess.Popen, every: float = 0.1) -> int:
    """Wait for a process; the most memory that it and its children held at once, in bytes."""
    root, peak = psutil.Process(process.pid), 0
    while True:
        with suppress(psutil.Error):
            family = [root, *root.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        with suppress(subprocess.TimeoutExpired):
            process.wait(every)
            return peak
