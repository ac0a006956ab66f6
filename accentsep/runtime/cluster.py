"""Work on a Dask cluster. Its workers only compute: they need no store and none of the files."""

import operator
import pkgutil
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from typing import Any

import accentsep
from accentsep.errors import InputError, StoreError
from accentsep.runtime.console import note
from accentsep.runtime.passwords import redact

_LARGE_TASKS = {"distributed.admin.large-graph-warning-threshold": "1 TB"}
"""Tables and recordings travel inside tasks, so that the scheduler can send them again."""


@contextmanager
def on_cluster(
    function: Callable[..., Any], address: str
) -> Iterator[tuple[Callable[..., Any], int]]:
    """What starts a call of `function` and returns its future, and the cluster's thread count.

    The function is sent once, with whatever table it holds.
    """
    try:
        import dask.config
        from distributed import Client, KilledWorker
        from distributed.client import ClosedClientError
        from distributed.comm import CommClosedError
    except ImportError:
        raise InputError("`scheduler` needs the extra dask: pip install '.[dask]'") from None
    where = redact(address)
    try:
        client = Client(address, timeout=5, set_as_default=False)
    except (OSError, ValueError) as error:
        raise StoreError(
            f"no Dask scheduler answers at {where} ({redact(str(error))}); "
            "start one with: dask scheduler"
        ) from None
    with client, dask.config.set(_LARGE_TASKS):
        _require_accentsep(client.run_on_scheduler, f"the Dask scheduler at {where}")
        if not client.nthreads():
            note(f"Waiting for a worker; start one with: dask worker {where}")
            client.wait_for_workers(1)
        _require_accentsep(client.run, "a Dask worker")
        shared = client.submit(partial, function, pure=False)
        threads = sum(client.nthreads().values())
        try:
            yield partial(client.submit, operator.call, shared, pure=False), threads
        except KilledWorker:
            raise InputError(
                "a task ended each Dask worker that ran it; give the workers more memory"
            ) from None
        except (CancelledError, ClosedClientError, CommClosedError):
            raise StoreError(
                f"the Dask scheduler at {where} went away; start it again and repeat the command"
            ) from None


def _require_accentsep(run: Any, where: str) -> None:
    try:
        found = run(pkgutil.resolve_name, "accentsep:__version__")
    except ImportError:
        found = None
    if set(found.values() if isinstance(found, dict) else [found]) != {accentsep.__version__}:
        raise StoreError(
            f"{where} lacks accentsep {accentsep.__version__}; install it, with the extra dask, "
            "wherever the scheduler and the workers run"
        )
