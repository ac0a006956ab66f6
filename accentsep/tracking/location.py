"""Where runs and studies are kept, and what to say when that place cannot be used."""

import hashlib
import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import mlflow
import platformdirs
from mlflow.exceptions import MlflowException
from mlflow.utils.workspace_context import get_request_workspace
from sqlalchemy.exc import SQLAlchemyError

from accentsep.errors import StoreError
from accentsep.runtime.environment import mlflow_settings
from accentsep.runtime.passwords import redact
from accentsep.tracking.database import sqlite_uri

_FAILURES = (OSError, sqlite3.Error, SQLAlchemyError)


@dataclass(frozen=True)
class Location:
    uri: str
    home: Path
    """Holds studies and reports; for a local database, the artifacts too."""
    database: Path | None = None
    workspace: str | None = None

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Use MLflow with accentsep's settings, and turn a failure of the store into one line."""
        try:
            with mlflow_settings():
                yield
        except (MlflowException, *_FAILURES) as error:
            raise self.failure(_explain(error)) from None  # the original may show a password

    def failure(self, reason: str) -> StoreError:
        reason = " ".join(redact(reason, self.uri).split())[:900]
        return StoreError(f"cannot use the tracking store {redact(self.uri)}: {reason}")


def _explain(error: BaseException) -> str:
    """The system's innermost reason if there is one, and otherwise MLflow's own words."""
    chain = [error]
    while inner := chain[-1].__cause__ or chain[-1].__context__:
        chain.append(inner)
    if any(isinstance(each, _FAILURES) for each in chain):
        cause = str(chain[-1]).strip().partition("\n")[0] or type(chain[-1]).__name__
        return (
            f"{cause}; check that it is reachable, writable and not full, then repeat the command"
        )
    if getattr(error, "error_code", "") in ("UNAUTHENTICATED", "CUSTOMER_UNAUTHORIZED"):
        return (
            f"{str(error)[:300]}; set MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD, "
            "or MLFLOW_TRACKING_TOKEN"
        )
    return str(error)


def locate() -> Location:
    """The store that bare `mlflow ui` and `mlflow run` would use in this folder."""
    uri = mlflow.get_tracking_uri() if mlflow.is_tracking_uri_set() else "sqlite:///mlflow.db"
    if uri.startswith("sqlite:///"):
        file = Path(unquote(uri.removeprefix("sqlite:///").partition("?")[0])).resolve()
        return Location(uri if "?" in uri else sqlite_uri(file), file.parent / "mlruns", file)
    loopback = r"(?<=[/@])(localhost|127\.0\.0\.1)(?=[:/]|$)"
    spellings = [uri, *(re.sub(loopback, host, uri) for host in ("127.0.0.1", "localhost"))]
    homes = [_server_home(each) for each in spellings]
    home = next((each for each in homes if any(each.rglob("*.journal"))), homes[1])
    if (workspace := get_request_workspace()) in (None, "default"):
        return Location(uri, home)
    return Location(uri, home / f"workspace-{digest(workspace)}", workspace=workspace)


def _server_home(uri: str) -> Path:
    """Users' studies are in folders with these names, so the way they are made must not change."""
    address = re.sub(r"(?i)[?&](password|token)=[^&\s]*", "", re.sub(r"(?<=://)[^/\s]*@", "", uri))
    return platformdirs.user_data_path("accentsep") / digest(address.rstrip("/"))


def digest(text: str, length: int = 12) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:length]
