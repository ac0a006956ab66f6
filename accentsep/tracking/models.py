"""Log, register and fetch models. What is stored is `weights.npz`, never a pickle."""

import json
import re
import tempfile
import zipfile
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, NamedTuple

import mlflow.artifacts
import mlflow.pyfunc
import pandas as pd
from mlflow.entities import Dataset, LoggedModelOutput, LoggedModelStatus, Metric, Run
from mlflow.exceptions import MlflowException
from mlflow.models import Model as ModelFile
from mlflow.models import infer_signature
from mlflow.store.artifact.models_artifact_repo import ModelsArtifactRepository
from mlflow.store.artifact.runs_artifact_repo import RunsArtifactRepository
from mlflow.types.schema import AnyType, ColSpec, Schema

import accentsep
from accentsep.errors import InputError
from accentsep.models import pyfunc
from accentsep.models.model import WEIGHTS, Model
from accentsep.speakers import FEWEST_ROWS
from accentsep.tracking import runs
from accentsep.tracking.store import Store
from accentsep.tracking.study import BLEND_TAG, weights_run_id

_ABOUT_VERSIONS = "Classifiers from accentsep. Each version names its table, classes and scores."
_LOADER = Path(__file__).with_name("accentsep_model.py")
_OLD_NAME = "accentsep"
_STUDY_TAG = "accentsep.study"
_load_pyfunc = pyfunc._load_pyfunc
"""Models that version 0.1.0 logged name this module as their loader."""


class Card(NamedTuple):
    """What MLflow shows of a model."""

    name: str
    description: list[str]
    scores: dict[str, float]
    table: Dataset


def log_model(store: Store, run_id: str, card: Card) -> str:
    """The URI of the MLflow model of a run's weights, which is logged unless it exists."""
    client = store.client
    with store.reporting(), tempfile.TemporaryDirectory() as scratch:
        run = client.get_run(run_id)
        where = f"source_run_id = '{run_id}'"
        for earlier in client.search_logged_models([run.info.experiment_id], where):
            if earlier.name != _OLD_NAME and _STUDY_TAG not in earlier.tags:
                continue  # the user's own
            if earlier.status != LoggedModelStatus.READY:
                client.delete_logged_model(earlier.model_id)  # a kill left it unfinished
            elif earlier.tags.get(BLEND_TAG) == run.data.tags.get(BLEND_TAG):
                return earlier.model_uri
        weights, folder = Path(scratch, WEIGHTS), Path(scratch, "model")
        weights.write_bytes(_weights_of_run(store, run))
        served = _load_pyfunc(str(weights))
        schema = served.model.schema
        made_up = pd.DataFrame(0.0, index=[0], columns=schema.features)
        if schema.normalised_by:
            made_up = made_up.loc[[0] * FEWEST_ROWS].assign(**{schema.normalised_by: "speaker"})
        signature = infer_signature(made_up, served.predict(made_up))
        # MLflow refuses whole numbers for a column of doubles, and has no type that takes both.
        audio = served.audio_requirements()
        either = {*schema.features, pyfunc.AUDIO} if audio else set()
        names = dict.fromkeys([*made_up, *either])
        signature.inputs = Schema([ColSpec(AnyType(), name, name not in either) for name in names])
        inherited = ("mlflow.user", runs.SOURCE_TAG, "accentsep.notice", _STUDY_TAG, BLEND_TAG)
        tags = {key: run.data.tags[key] for key in inherited if key in run.data.tags}
        tags[runs.NOTE_TAG] = runs.markdown(card.description)
        name = re.sub(r"[/:.%\"']", "-", card.name)
        logged = client.create_logged_model(
            run.info.experiment_id, name, run_id, tags, run.data.params
        )
        mlflow.pyfunc.save_model(
            folder,
            loader_module=_LOADER.stem,
            data_path=str(weights),
            code_paths=[str(_LOADER), _zip_package(Path(scratch, "accentsep.zip"))],
            mlflow_model=ModelFile(run_id=run_id, model_id=logged.model_id),
            signature=signature,
            input_example=made_up,
            pip_requirements=[*map(_pinned, [*pyfunc.REQUIREMENTS, *audio])],
        )
        client.log_model_artifacts(logged.model_id, str(folder))
        client.log_outputs(run_id, [LoggedModelOutput(logged.model_id, 0)])
        table: dict[str, Any] = {
            "dataset_name": card.table.name,
            "dataset_digest": card.table.digest,
        }
        scores = [
            Metric(*each, runs.now(), 0, logged.model_id, **table) for each in card.scores.items()
        ]
        client.log_batch(run_id, scores, synchronous=True)
        client.finalize_logged_model(logged.model_id, LoggedModelStatus.READY)
    return logged.model_uri


def _zip_package(target: Path) -> str:
    """Without compiled files, and without the demo's recordings, which outweigh all the rest."""
    package = Path(accentsep.__file__).parent
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for file in package.rglob("*.*"):
            if file.parent.name != "__pycache__" and file.suffix != ".npz":
                archive.write(file, file.relative_to(package.parent))
    return str(target)


def _pinned(name: str) -> str:
    """Without a build's suffix, such as torch's +cpu, which no index has."""
    try:
        return f"{name}=={version(name).partition('+')[0]}"
    except PackageNotFoundError:  # the features were measured elsewhere
        return name


def register(store: Store, model_uri: str, name: str) -> str:
    """The URI of the model's version under `name`; a model that has one gets no second."""
    client, model_id = store.client, model_uri.removeprefix("models:/")
    with store.reporting():
        try:
            client.create_registered_model(name, description=_ABOUT_VERSIONS)
        except MlflowException as error:
            if error.error_code == "INVALID_PARAMETER_VALUE":
                raise InputError(f"`register_as` cannot be {name!r}: {error.message}") from None
            if error.error_code != "RESOURCE_ALREADY_EXISTS":
                raise
        model = client.get_logged_model(model_id)
        run_id, description = model.source_run_id, model.tags.get(runs.NOTE_TAG)
        tags = {score.key: f"{score.value:.4g}" for score in model.metrics or ()}
        versions = client.search_model_versions(f"run_id = '{run_id}'")
        same = [each for each in versions if each.source == model_uri]
        if not (found := next((each for each in same if each.name == name), None)):
            found = client.create_model_version(
                name, model_uri, run_id, tags, description=description, model_id=model_id
            )
            # Or the model's own page would say "Not registered".
            listed = [{"name": each.name, "version": each.version} for each in (*same, found)]
            client.set_logged_model_tags(model_id, {"mlflow.modelVersions": json.dumps(listed)})
    return f"models:/{name}/{found.version}"


def read(path: Path) -> Model | None:
    """The model in an MLflow model's folder or in a weights file, if `path` is either."""
    file = path / "data" / WEIGHTS if (path / "MLmodel").is_file() else path
    is_weights = file.suffix == ".npz" and file.is_file()
    return Model.from_bytes(file.read_bytes(), file) if is_weights else None


def fetch(store: Store, reference: str) -> Model | None:
    """The model at a URI or of a run; None if there is none. None of its code is run."""
    with store.reporting():
        try:
            if ":/" in reference:
                return _download(store, reference)
            if re.fullmatch(r"[0-9a-f]{32}", reference):
                weights = _weights_of_run(store, store.client.get_run(reference))
                return Model.from_bytes(weights, f"{WEIGHTS} of run {reference}")
        except MlflowException as error:
            if error.error_code not in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
                raise
    return None


def _weights_of_run(store: Store, run: Run) -> bytes:
    runs.require_known_format(run)
    run_id = weights_run_id(store, run)
    if (content := runs.read_file(store, run_id, WEIGHTS)) is None:
        raise InputError(
            f"run {run_id} has no {WEIGHTS}; name a complete trial or a run of the command gaussian"
        )
    return content


def _download(store: Store, uri: str) -> Model:
    source, tracking = uri, store.location.uri
    if store.move and uri.startswith("runs:/"):
        source = store.move.apply(RunsArtifactRepository.get_underlying_uri(uri, tracking))
    elif store.move and uri.startswith("models:/"):
        source = store.move.apply(ModelsArtifactRepository.get_underlying_uri(uri))
    with tempfile.TemporaryDirectory() as scratch:
        path = mlflow.artifacts.download_artifacts(source, dst_path=scratch, tracking_uri=tracking)
        model = read(Path(path))
    if model is None:
        raise InputError(f"{uri} is not a model that accentsep logged")
    return model
