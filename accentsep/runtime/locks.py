"""One command at a time on a study or an analysis. The system drops the lock of a killed one."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from accentsep.runtime.console import note


@contextmanager
def owning(path: Path, what: str) -> Iterator[None]:
    lock = FileLock(path)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        note(f"Waiting for another command to finish with {what}.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
