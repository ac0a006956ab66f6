"""Open MLflow's runs view on this folder's runs."""

from dataclasses import dataclass
from subprocess import Popen
from typing import TYPE_CHECKING, Annotated, Unpack

from pydantic import Field

from accentsep.api import command
from accentsep.errors import InputError
from accentsep.options import Options, Storage
from accentsep.result import Result, detail

if TYPE_CHECKING:
    from accentsep.report.summary import Summary
    from accentsep.tracking.store import Store


@dataclass(kw_only=True, repr=False, eq=False)
class UiResult(Result):
    url: str
    server_pid: int | None
    """None if a server already shows these runs."""
    server: Popen[bytes] | None = detail()

    def summarise(self) -> "Summary":
        from accentsep.report.summary import Summary

        stop = ["Ctrl-C stops the server."] if self.server else []
        return Summary("MLflow's UI", [f"Open {self.url}", *stop])

    def wait(self) -> None:
        """Block until the server stops. It also stops when this process ends."""
        if self.server:
            self.server.wait()


@command
def run_ui(
    *,
    study: str | None = None,
    port: Annotated[int, Field(ge=1, le=65535)] | None = None,
    storage: Storage = None,
    **options: Unpack[Options],
) -> UiResult:
    """Serve MLflow's UI for these runs on this machine.

    Args:
        study: Link to this study's trials, best first (default: to all runs).
        port: The port on 127.0.0.1 (default: 5000, or any free one).
    """
    from accentsep.tracking import links
    from accentsep.tracking.server import serve
    from accentsep.tracking.store import Store

    store = Store(create=False)
    page = (
        _study_page(store, study, storage)
        if study
        else links.page(store, store.latest_experiment())
    )
    running = links.served_at(store)
    if running and (store.server or not port or running.endswith(f":{port}")):
        return UiResult(url=f"{running}/{page}", server_pid=None, server=None)
    address, server = serve(store, port)
    return UiResult(url=f"{address}/{page}", server_pid=server.pid, server=server)


def _study_page(store: "Store", name: str, storage: str | None) -> str:
    from accentsep.search.storage import find_study
    from accentsep.tracking.study import find_parent, show_trials

    study = find_study(name, store.home, storage)
    if not study or not (parent := find_parent(store, study)):
        raise InputError(f"`study` names no study here: {name!r}; see accentsep studies")
    return show_trials(store, study, parent)
