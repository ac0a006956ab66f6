"""Pages of MLflow's UI, and the address at which they open."""

import json
import socket
from contextlib import suppress
from urllib.parse import urlencode

import psutil
from mlflow.entities import Run

from accentsep.tracking.store import Store

HOST, DEFAULT_PORT = "127.0.0.1", 5000
SERVER_LOG = "ui.log"


def served_at(store: Store) -> str | None:
    """The address of the tracking server, or of a UI that this machine is serving for the store."""
    if store.server:
        return store.server
    own = {str(store.location.database), str(store.home / SERVER_LOG)}
    for process in psutil.process_iter():
        with suppress(psutil.Error, ValueError):
            if "mlflow.server.fastapi_app:app" in (words := process.cmdline()):
                family = filter(None, [process, process.parent()])
                if own & {file.path for member in family for file in member.open_files()}:
                    return f"http://{HOST}:{words[words.index('--port') + 1]}"
    return None


def address(store: Store) -> str | None:
    """Where the UI is, or will be once it is started. None if something else has that port."""
    return served_at(store) or (f"http://{HOST}:{DEFAULT_PORT}" if free(DEFAULT_PORT) else None)


def free(port: int) -> int | None:
    """The port if nothing listens on it; for 0, any such port."""
    with suppress(OSError), socket.create_server((HOST, port)) as probe:
        return probe.getsockname()[1]
    return None


def page(store: Store, experiment_id: str, run_id: str = "", **query: str) -> str:
    """A run's page, or the table of runs. In a description, this is a link as it stands."""
    query["workflowType"] = "machine_learning"  # or a new browser gets the view for language models
    if store.location.workspace:
        query["workspace"] = store.location.workspace
    return f"#/experiments/{experiment_id}/runs{run_id and '/'}{run_id}?{urlencode(query)}"


def study_page(store: Store, experiment_id: str, parent_id: str) -> str:
    return page(store, experiment_id, viewStateShareKey=parent_id)


def save_study_view(
    store: Store, parent: Run, name: str, scores: list[str], choices: list[str], numbers: list[str]
) -> None:
    """Save what `study_page` shows: the parent's children alone, by the first of `scores`.

    The searched `numbers` are shown from the metrics, which sort by size, and each gets a chart.
    """
    columns = [f"metrics.`{key}`" for key in scores] + [f"params.`{key}`" for key in choices]
    columns += [f"metrics.`{key}`" for key in numbers if key not in scores]
    charts = [
        {
            "uuid": key,
            "type": "SCATTER",
            "metricSectionId": "searched",
            "xaxis": {"type": "METRIC", "key": "log10_gamma" if key == "gamma" else key},
            "yaxis": {"type": "METRIC", "key": scores[0]},
        }
        for key in numbers
    ]
    state = {
        "searchFilter": f"tags.`mlflow.parentRunId` = '{parent.info.run_id}'",
        "orderByKey": columns[0],
        "orderByAsc": True,
        "selectedColumns": columns,
        "columnOrder": columns,
        "columnWidths": dict.fromkeys(columns, 90),
        "runsHiddenMode": "SHOW_ALL",
        "compareRunCharts": charts,
        "compareRunSections": [{"uuid": "searched", "name": "What was searched", "display": True}],
    }
    view = {"name": name, "createdAt": parent.info.start_time, "state": json.dumps(state)}
    experiment_id, key = parent.info.experiment_id, f"mlflow.sharedViewState.{parent.info.run_id}"
    with store.reporting():
        if (
            key not in store.client.get_experiment(experiment_id).tags
        ):  # the user may have edited it
            store.client.set_experiment_tag(experiment_id, key, json.dumps(view))
