"""Refusing work that would not fit in memory, before it starts."""

from contextlib import suppress
from pathlib import Path

from accentsep.errors import InputError

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def available_memory() -> int:
    """Bytes this process may still take: the least that machine, container and ulimit allow."""
    import psutil  # a served model imports this module, and need not have psutil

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
