"""How accentsep wants MLflow to behave. MLflow takes these settings only from the environment."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_MLFLOW = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "15",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
}
_lock = threading.Lock()
_added: set[str] = set()
_open_blocks = 0


@contextmanager
def mlflow_settings() -> Iterator[None]:
    """Set each of the variables that the user has not set, until no thread is in such a block."""
    global _open_blocks
    with _lock:
        _open_blocks += 1
        unset = {name: value for name, value in _MLFLOW.items() if name not in os.environ}
        _added.update(unset)
        os.environ.update(unset)
    try:
        yield
    finally:
        with _lock:
            _open_blocks -= 1
            while _added and not _open_blocks:
                os.environ.pop(_added.pop(), None)
