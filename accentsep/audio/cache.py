"""Features already measured, kept on disk under a recording's content and the settings."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import diskcache
import platformdirs

from accentsep.errors import InputError

DEFAULT_GB = 5


def location() -> tuple[Path, float]:
    """The cache's folder, and its limit in bytes."""
    home = os.environ.get("ACCENTSEP_CACHE_DIR") or platformdirs.user_cache_dir("accentsep")
    try:
        gigabytes = float(os.environ.get("ACCENTSEP_CACHE_GB") or DEFAULT_GB)
    except ValueError:
        raise InputError("ACCENTSEP_CACHE_GB must be a number; 0 turns the cache off") from None
    return Path(home, "features").expanduser().absolute(), gigabytes * 1e9


@contextmanager
def opened() -> Iterator[Any]:
    """What can `get` and `set` bytes, text or numbers, which diskcache stores without pickle."""
    folder, limit = location()
    if not limit > 0:
        yield SimpleNamespace(get={}.get, set=lambda key, value: None)
        return
    try:
        with diskcache.Cache(str(folder), size_limit=limit, disk_min_file_size=2**20) as cache:
            yield cache
    except (OSError, sqlite3.Error, diskcache.Timeout) as error:
        raise InputError(
            f"Cannot use the cache of features in {folder} ({error}); delete that folder, "
            "set ACCENTSEP_CACHE_DIR to another, or set ACCENTSEP_CACHE_GB=0"
        ) from None
