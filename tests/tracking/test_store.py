import sqlite3
from contextlib import closing

import pytest

import accentsep
from accentsep.tracking.store import Store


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
