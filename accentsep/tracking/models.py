"""Log, register and fetch models. What is stored is `weights.npz`, never a pickle."""

import re
import tempfile
from importlib.metadata import version
from pathlib import Path

import mlflow.artifacts
import mlflow.pyfunc
import numpy as np
import pandas as pd
from mlflow.entities import LoggedModelOutput, LoggedModelStatus, Run
from mlflow.exceptions import MlflowException
from mlflow.models import Model as ModelFile
from mlflow.models import infer_signature

import accentsep
from accentsep.errors import InputError
from accentsep.models.model import WEIGHTS, Model
from accentsep.tracking import runs
from accentsep.tracking.store import Store

# accentsep's own code travels with the model, so that it is never fetched from an index.
_REQUIREMENTS = "mlflow numpy scipy pandas scikit-learn pydantic joblib psutil threadpoolctl tqdm"


class _Served:
    def __init__(self, model: Model) -> None:
        self.model = model

    def predict(self, model_input: pd.DataFrame, params: object = None) -> pd.DataFrame:
        X = model_input[self.model.schema.features].to_numpy(dtype=float)
        return self.model.predictions(self.model.log_proba(X))


def _load_pyfunc(path: str) -> _Served:
    """MLflow calls this by name, and stored models name this module."""
    return _Served(Model.from_bytes(Path(path).read_bytes()))


def log_model(store: Store, run_id: str, example: np.ndarray) -> str:
    """The URI of the MLflow model made from a trial's weights, which is logged only once."""
    client = store.client
    with store.reporting(), tempfile.TemporaryDirectory() as scratch:
        run = client.get_run(run_id)
        if run.outputs and run.outputs.model_outputs:
            return f"models:/{run.outputs.model_outputs[0].model_id}"
        _drop_unfinished(store, run)
        weights = Path(scratch, WEIGHTS)
        weights.write_bytes(_weights_of_run(store, run))
        served = _load_pyfunc(str(weights))
        frame = pd.DataFrame(example, columns=served.model.schema.features)
        notice = {"accentsep.notice": text} if (text := served.model.schema.notice) else {}
        logged = client.create_logged_model(
            run.info.experiment_id, "accentsep", run_id, notice, run.data.params
        )
        mlflow.pyfunc.save_model(
            folder := Path(scratch, "model"),
            loader_module=__name__,
            data_path=str(weights),
            code_paths=[str(Path(accentsep.__file__).parent)],
            mlflow_model=ModelFile(run_id=run_id, model_id=logged.model_id),
            signature=infer_signature(frame, served.predict(frame)),
            input_example=frame,
            pip_requirements=[f"{name}=={version(name)}" for name in _REQUIREMENTS.split()],
        )
        client.log_model_artifacts(logged.model_id, str(folder))
        client.finalize_logged_model(logged.model_id, LoggedModelStatus.READY)
        if run.info.lifecycle_stage == "active":
            client.log_outputs(run_id, [LoggedModelOutput(logged.model_id, 0)])
    return f"models:/{logged.model_id}"


def _drop_unfinished(store: Store, run: Run) -> None:
    where = f"source_run_id = '{run.info.run_id}'"
    for model in store.client.search_logged_models([run.info.experiment_id], where):
        if model.status == LoggedModelStatus.PENDING:
            store.client.delete_logged_model(model.model_id)


def register(store: Store, model_uri: str, run_id: str, name: str) -> str:
    """The URI of the model's version under `name`; a model that has one gets no second."""
    client, model_id = store.client, model_uri.removeprefix("models:/")
    with store.reporting():
        try:
            client.create_registered_model(name)
        except MlflowException as error:
            if error.error_code == "INVALID_PARAMETER_VALUE":
                raise InputError(f"--register-as cannot be {name!r}: {error.message}") from None
            if error.error_code != "RESOURCE_ALREADY_EXISTS":
                raise
        versions = [
            v for v in client.search_model_versions(f"run_id = '{run_id}'") if v.name == name
        ]
        found = versions or [
            client.create_model_version(name, model_uri, run_id, model_id=model_id)
        ]
    return f"models:/{name}/{found[0].version}"


def read(path: Path) -> Model | None:
    """The model in an MLflow model's folder or in a weights file, if `path` is either."""
    file = path / "data" / WEIGHTS if (path / "MLmodel").is_file() else path
    return Model.from_bytes(file.read_bytes()) if file.suffix == ".npz" and file.is_file() else None


def fetch(store: Store, reference: str) -> Model | None:
    """The model at a URI or of a run; None if there is none. None of its code is run."""
    with store.reporting():
        try:
            if ":/" in reference:
                return _download(store, reference)
            if re.fullmatch(r"[0-9a-f]{32}", reference):
                return Model.from_bytes(_weights_of_run(store, store.client.get_run(reference)))
        except MlflowException as error:
            if error.error_code not in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
                raise
    return None


def _weights_of_run(store: Store, run: Run) -> bytes:
    runs.require_known_format(run)
    run_id = run.data.tags.get("accentsep.best_run_id", run.info.run_id)
    if (content := runs.read_file(store, run_id, WEIGHTS)) is None:
        raise InputError(
            f"run {run_id} has no {WEIGHTS}; name a complete trial or a `gaussian` run"
        )
    return content


def _download(store: Store, uri: str) -> Model:
    where = {"tracking_uri": store.location.uri, "registry_uri": store.location.uri}
    with tempfile.TemporaryDirectory() as scratch:
        model = read(Path(mlflow.artifacts.download_artifacts(uri, dst_path=scratch, **where)))
    if model is None:
        raise InputError(f"{uri} is not a model that accentsep logged")
    return model
