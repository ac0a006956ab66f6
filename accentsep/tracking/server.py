"""A light MLflow server on loopback: one worker, and no job runners."""

import atexit
import http.client
import os
import subprocess
import sys
import time
from contextlib import closing, suppress

import psutil

from accentsep.errors import InputError, StoreError
from accentsep.tracking.links import DEFAULT_PORT, HOST, SERVER_LOG, free
from accentsep.tracking.store import Store


def serve(store: Store, port: int | None) -> tuple[str, subprocess.Popen[bytes]]:
    """Start the server, which ends with this process; return its address and its process."""
    chosen = free(port or DEFAULT_PORT) or (None if port else free(0))
    if chosen is None:
        raise InputError(f"port {port} is in use; choose another `port`")
    store.mend()  # or the UI would look for the artifacts of a moved folder at the old place
    log = store.home / SERVER_LOG
    command = [sys.executable, "-m", "mlflow", "server", "--workers", "1", "--host", HOST]
    # The URI is not an argument, because other users can read those, and it may hold a password.
    uri = {"MLFLOW_BACKEND_STORE_URI": store.location.uri}
    with store.reporting(), log.open("wb") as output:
        server = subprocess.Popen(
            [*command, "--port", str(chosen)],
            cwd=store.home.parent,
            env={"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", **os.environ, **uri},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    atexit.register(_stop, psutil.Process(server.pid))
    while not _answers(chosen):
        if server.poll() is not None:
            raise StoreError(f"MLflow's server stopped as it started; {log} says why")
        time.sleep(0.2)
    return f"http://{HOST}:{chosen}", server


def _answers(port: int) -> bool:
    with suppress(OSError), closing(http.client.HTTPConnection(HOST, port, timeout=2)) as probe:
        probe.request("GET", "/health")
        return probe.getresponse().status == 200
    return False


def _stop(server: psutil.Process) -> None:
    with suppress(psutil.Error):
        for process in [*server.children(recursive=True), server]:
            with suppress(psutil.Error):
                process.terminate()
