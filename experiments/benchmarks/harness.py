"""What a benchmark reports, and how it times."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import psutil

_TABLES = Path(os.environ.get("ACCENTSEP_DATA_DIR", ".")).resolve()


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
    path = _TABLES / name
    if not path.exists():
        raise SystemExit(f"{name} is not in ACCENTSEP_DATA_DIR; see docs/development.md")
    return path


class Finished(NamedTuple):
    seconds: float
    peak: int
    """The most memory that the process and its children held at once, in bytes."""
    output: str
    code: int


def watch(
    words: list, sample: Callable[[psutil.Process], None] | None = None, **options: Any
) -> Finished:
    """Run a program, calling `sample` a few times a second."""
    start, peak = time.perf_counter(), 0
    with subprocess.Popen([str(word) for word in words], text=True, **options) as process:
        root = psutil.Process(process.pid)
        while True:
            with suppress(psutil.Error):
                family = [root, *root.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
                if sample:
                    sample(root)
            with suppress(subprocess.TimeoutExpired):
                output, _ = process.communicate(timeout=0.3)
                return Finished(time.perf_counter() - start, peak, output, process.returncode)


def command(*arguments: Any, module: str = "accentsep", sample: Any = None) -> Finished:
    """Run `python -m accentsep`, or another module, which must succeed."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    words = [sys.executable, "-m", module, *arguments]
    finished = watch(words, sample, env={**os.environ, "PATH": path}, **pipes)
    if finished.code:
        raise SystemExit(f"This failed: {module} {' '.join(map(str, arguments))}")
    return finished


@contextmanager
def scratch_folder() -> Iterator[None]:
    """Work in a folder, and so a tracking store, that is thrown away."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        yield
