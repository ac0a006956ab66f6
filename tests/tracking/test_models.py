"""Logged models, as MLflow's own tools use them."""

import io
import json
import sys
import venv

import mlflow
import pandas as pd
import pytest
from mlflow.pyfunc import scoring_server

from tests.support import QUICK, blobs, call, collect_garbage

SEARCH = ["search", *QUICK, "--study", "s", "--n-trials", 4, "--register-as", "m", "--json"]
LOAD = """
import sys, mlflow, pandas, uvicorn
from mlflow.pyfunc import scoring_server
model = mlflow.pyfunc.load_model(sys.argv[1])
scoring_server.init(model)  # what `mlflow models serve` runs
print(model.predict(pandas.read_csv("table.csv")).to_json())
"""


def labels(cli, model):
    return cli("predict", "--model", model, "--data", "table.csv", "--json").json["labels"]


def only_model(folder):
    (description,) = folder.rglob("MLmodel")
    return description.parent


def test_a_model_predicts_in_an_environment_made_from_its_requirements(cli, table, tmp_path):
    assert cli(*SEARCH).code == 0
    model, python = only_model(table.parent), tmp_path / "fresh/bin/python"
    venv.create(tmp_path / "fresh")
    pip = [sys.executable, "-m", "pip", "--python", python]
    installed = call([*pip, "install", "--no-compile", "-r", model / "requirements.txt"])
    assert installed.returncode == 0, installed.stderr
    loaded = call([python, "-I", "-c", LOAD, model])
    assert loaded.returncode == 0, loaded.stderr
    assert pd.read_json(io.StringIO(loaded.stdout))["label"].tolist() == labels(cli, "s")


def test_whole_numbers_are_taken_and_no_row_is_given_away(cli, folder):
    frame = blobs()
    frame[["w", "x"]] = (100 * frame[["w", "x"]]).round().astype(int)
    frame.to_csv("table.csv", index=False)
    assert cli(*SEARCH).code == 0
    model, expected = mlflow.pyfunc.load_model(only_model(folder)), labels(cli, "s")
    assert model.predict(frame)["label"].tolist() == expected
    assert model.predict(frame.astype({"w": float}))["label"].tolist() == expected
    as_json = json.dumps({"dataframe_split": frame.to_dict("split")})
    for body, kind in [(as_json, "application/json"), (frame.to_csv(index=False), "text/csv")]:
        answer = scoring_server.invocations(body, kind, model, model.metadata.get_input_schema())
        assert [row["label"] for row in json.loads(answer.response)["predictions"]] == expected

    # The input example is made up.
    assert list(model.input_example) == ["w", "x", "y1", "z"]
    assert not model.input_example.to_numpy().any()
    assert len(model.predict(model.input_example)) == 1


@pytest.mark.parametrize("gc", [False, True], ids=["in the bin", "collected"])
def test_a_deleted_model_is_logged_and_registered_anew(cli, client, folder, table, gc):
    first, expected = cli(*SEARCH).json, labels(cli, "s")
    client.delete_logged_model(first["model_uri"].removeprefix("models:/"))
    if gc:
        collect_garbage(folder)
    second = cli(*SEARCH).json
    assert labels(cli, second["model_uri"]) == labels(cli, second["registered_uri"]) == expected
    assert client.get_run(second["run_id"]).data.tags["accentsep.model_uri"] == second["model_uri"]


@pytest.mark.parametrize("gc", [False, True], ids=["in the bin", "collected"])
def test_the_next_best_trial_replaces_a_deleted_one(cli, client, folder, table, gc):
    first = cli(*SEARCH, "--blend", 1).json
    client.delete_run(first["best_run_id"])
    if gc:
        collect_garbage(folder)
    by_name, by_parent = labels(cli, "s"), labels(cli, first["run_id"])
    second = cli(*SEARCH).json
    assert second["best_run_id"] != first["best_run_id"]
    assert by_name == by_parent == labels(cli, second["best_run_id"])
    assert by_name == labels(cli, second["model_uri"])
    parent = client.get_run(second["run_id"])
    assert parent.info.status == "FINISHED"
    assert parent.data.tags["accentsep.best_run_id"] == second["best_run_id"]


def test_a_blend_is_made_anew_without_a_deleted_trial(cli, client, table):
    first = cli(*SEARCH).json
    client.delete_run(deleted := first["blend"][0]["run_id"])
    second = cli(*SEARCH).json
    assert deleted not in [member["run_id"] for member in second["blend"]]
    assert second["model_uri"] != first["model_uri"]
    assert labels(cli, "s") == labels(cli, second["model_uri"])
