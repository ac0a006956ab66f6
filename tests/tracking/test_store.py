import os
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import PureWindowsPath

import mlflow
import pytest
import sqlalchemy

import accentsep
from accentsep.tracking.store import Store
from tests.support import QUICK, all_runs, call, dump, free_port


def test_mlflow_run_works_in_a_database_that_mlflow_ui_made(client, monkeypatch):
    with closing(sqlite3.connect("mlflow.db")) as connection, connection:
        connection.execute("UPDATE experiments SET artifact_location = 'mlflow-artifacts:/0'")
    launched = client.create_run("0").info.run_id
    monkeypatch.setenv("MLFLOW_RUN_ID", launched)
    assert accentsep.run_pca().run_id == launched
    assert "variance.png" in {file.path for file in client.list_artifacts(launched)}


def test_studies_stay_beside_the_database_whatever_the_working_folder(
    folder, tmp_path, monkeypatch
):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{folder}/mlflow.db")
    monkeypatch.chdir(tmp_path)
    assert Store().home == folder / "mlruns"
    assert not (tmp_path / "mlruns").exists()


def test_the_experiment_comes_from_the_option_or_mlflow_s_variable(client, monkeypatch):
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "from the environment")
    names = [client.get_experiment(Store(given).experiment_id()).name for given in (None, "given")]
    assert names == ["from the environment", "given"]


def test_reading_commands_make_no_store_in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert accentsep.run_studies().studies == []
    with pytest.raises(accentsep.InputError, match="there are no runs in"):
        accentsep.run_predict(model="s")
    assert not list(tmp_path.iterdir())


def test_a_database_copied_without_its_artifacts_keeps_its_paths(cli, folder, table, monkeypatch):
    study = cli("search", *QUICK, "--n-trials", 1, "--json").json
    (other := folder.with_name("other")).mkdir()
    with closing(sqlite3.connect("mlflow.db")) as connection:
        connection.execute("VACUUM INTO ?", [str(other / "mlflow.db")])
    monkeypatch.chdir(other)
    before = dump("mlflow.db")
    predict = ["predict", "--model", study["best_run_id"], "--data", table]
    assert cli(*predict).code == 0
    assert dump("mlflow.db") == before
    assert not (other / "mlruns").exists()
    assert cli("pca").code == 0
    assert cli(*predict).code == 0


def test_a_folder_that_came_from_windows_is_mended(cli, client, folder, table):
    study = cli("search", *QUICK, "--n-trials", 1, "--json").json
    client.set_experiment_tag("0", "accentsep.home", "C:\\Users\\Zoë B\\mlruns")
    with closing(sqlite3.connect("mlflow.db")) as connection, connection:
        connection.execute(
            "UPDATE runs SET artifact_uri = replace(artifact_uri, ?, ?)",
            [(folder / "mlruns").as_uri(), "file:///C:/Users/Zo%C3%AB%20B/mlruns"],
        )
    assert cli("predict", "--model", study["study"], "--data", table).code == 0
    assert cli("pca").code == 0
    assert client.list_artifacts(study["best_run_id"])


def test_a_path_with_a_drive_letter_makes_a_uri_that_names_it():
    from accentsep.tracking.database import sqlite_uri

    uri = sqlite_uri(PureWindowsPath(r"C:\100% sure\mlflow.db"))
    assert sqlalchemy.make_url(uri).database == "C:/100% sure/mlflow.db"


def test_a_folder_with_a_percent_sign_gets_one_database(cli, tmp_path, monkeypatch):
    (place := tmp_path / "odd" / "a%20b 100%").mkdir(parents=True)
    monkeypatch.chdir(place)
    assert Store().client.list_artifacts(cli("pca", "--json").json["run_id"])
    assert list(place.parent.rglob("*.db")) == [place / "mlflow.db"]


def test_a_study_is_found_among_more_than_a_thousand_experiments(cli, table):
    first = cli("search", *QUICK, "--n-trials", 1, "--json").json
    with closing(sqlite3.connect("mlflow.db")) as connection, connection:
        connection.executemany(
            "INSERT INTO experiments (name, lifecycle_stage, creation_time, workspace) "
            "VALUES (?, 'active', 4e12, 'default')",
            [[f"newer {number}"] for number in range(1001)],
        )
    assert cli("search", *QUICK, "--n-trials", 2, "--json").json["run_id"] == first["run_id"]


def test_models_go_to_the_registry_of_mlflow_s_variable(cli, table, empty_database, monkeypatch):
    registry = f"sqlite:///{shutil.copy(empty_database, table.with_name('registry.db'))}"
    monkeypatch.setenv("MLFLOW_REGISTRY_URI", registry)
    assert cli("search", *QUICK, "--n-trials", 1, "--register-as", "m").code == 0
    assert [m.name for m in mlflow.MlflowClient(registry, registry).search_model_versions()] == [
        "m"
    ]
    assert cli("predict", "--model", "models:/m/1", "--data", table).code == 0


CALLER = """
import logging, os, sklearn
before = dict(os.environ)
import accentsep.tracking.models, accentsep.models.pyfunc
assert os.environ == before
names = ["mlflow.store.db.utils", "mlflow.pyfunc", "urllib3.connectionpool"]
assert not any(logging.getLogger(name).level for name in names)

import accentsep, mlflow, mlflow.telemetry
assert mlflow.telemetry.get_telemetry_client() is None
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
mlflow.sklearn.autolog()
before = dict(os.environ)
accentsep.run_gaussian(data="table.csv", method="generative", space="pca")
accentsep.run_evaluate(data="table.csv", method="generative", n_trials=1, folds=2, split="rows")
assert os.environ == before
with mlflow.start_run(run_name="mine"):
    accentsep.run_pca(data="table.csv")
    accentsep.run_search(data="table.csv", method="generative", n_trials=3, study="s")
"""


def test_a_python_caller_s_process_autologging_and_active_run_are_respected(client, table):
    bare = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    done = call([sys.executable, "-c", CALLER], env=bare | {"HOME": str(table.parent)})
    assert done.returncode == 0, done.stderr
    runs = all_runs(client)
    (mine,) = (run for run in runs if "accentsep.command" not in run.data.tags)
    assert not mine.data.params
    inside = [r for r in runs if r.data.tags.get("mlflow.parentRunId") == mine.info.run_id]
    assert sorted(run.data.tags["accentsep.command"] for run in inside) == ["pca", "search"]


@pytest.mark.parametrize(
    "storage",
    [
        "postgresql+psycopg2://me:hush/hush@127.0.0.1:{}/db",
        "postgresql+psycopg2://me:hush hush?#@127.0.0.1:{}/db",
        "postgresql+psycopg2://127.0.0.1:{}/db?sslmode=require&sslpassword=hush/hush",
        "nonsense://me:hush@hush/hush@127.0.0.1:{}/db",
    ],
)
def test_the_password_of_a_study_storage_is_never_shown_or_stored(cli, folder, table, storage):
    done = cli("search", *QUICK, "--storage", storage.format(free_port()))
    assert done.code == 2
    assert "127.0.0.1" in done.err
    assert "hush" not in done.out + done.err
    assert not [p for p in folder.rglob("*") if p.is_file() and b"hush" in p.read_bytes()]
