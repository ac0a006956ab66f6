"""Open MLflow's runs view on this folder's runs."""

from dataclasses import dataclass
from subprocess import Popen
from typing import Annotated, Unpack

from pydantic import Field

from accentsep.api import command
from accentsep.options import Options
from accentsep.result import Result, detail


@dataclass(kw_only=True, repr=False, eq=False)
class UiResult(Result):
    url: str
    server_pid: int | None
    """None if the runs are on a tracking server, which has its own UI."""
    server: Popen[bytes] | None = detail()

    @property
    def findings(self) -> list[str]:
        return [f"Open {self.url}", *(["Ctrl-C stops the server."] if self.server else [])]

    def wait(self) -> None:
        """Block until the server stops. It also stops when this process ends."""
        if self.server:
            self.server.wait()


@command
def run_ui(
    *, port: Annotated[int, Field(ge=1, le=65535)] | None = None, **options: Unpack[Options]
) -> UiResult:
    """Serve MLflow's UI for these runs on this machine.

    Args:
        port: The port on 127.0.0.1 (default: 5000, or any free one).
    """
    from accentsep.tracking.server import serve
    from accentsep.tracking.store import Store

    store = Store(create=False)
    address, server = (store.server, None) if store.server else serve(store, port)
    url = f"{address}/#/experiments/{store.latest_experiment()}/runs?workflowType=machine_learning"
    return UiResult(url=url, server_pid=server.pid if server else None, server=server)
