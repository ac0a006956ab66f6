"""`ui`: open MLflow's runs view on this folder's runs."""

from accentsep.settings.study import UiSettings
from accentsep.tracking.server import serve
from accentsep.tracking.store import Store
from accentsep.workflows.result import Result


def run(settings: UiSettings) -> Result:
    store = Store(create=False)
    address, pid = (store.server, None) if store.server else serve(store, settings.port)
    url = f"{address}/#/experiments/{store.latest_experiment()}/runs?workflowType=machine_learning"
    findings = [f"Open {url}", *(["Ctrl-C stops the server."] if pid else [])]
    return Result("MLflow's UI", findings, {"url": url, "server_pid": pid})
