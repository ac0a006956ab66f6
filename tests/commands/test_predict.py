import json
import sys
import urllib.request

import numpy as np
import pandas as pd
import pytest

import accentsep
from tests.support import (
    MLFLOW,
    QUICK,
    background,
    blobs,
    call,
    course,
    free_port,
    listening,
    open_study,
    wait_until,
)

# With the installed accentsep hidden, only the copy inside the model can load it.
LOAD = """
import sys, mlflow, pandas
sys.path[:] = [p for p in sys.path if p and p != sys.argv[2]]
frame = mlflow.pyfunc.load_model(sys.argv[1]).predict(pandas.read_csv("new.csv"))
assert "code" in sys.modules["accentsep"].__file__ and "numba" not in sys.modules
print(frame.to_json(orient="records", double_precision=15))
"""


@pytest.fixture
def study(cli, table):
    return cli(
        "search",
        *QUICK,
        "--study",
        "s",
        "--n-trials",
        4,
        "--blend",
        1,
        "--register-as",
        "m",
        "--json",
    ).json


def test_every_way_to_name_a_model_gives_the_same_predictions(cli, client, study):
    def predict(model):
        return cli("predict", "--data", "table.csv", "--model", model, "--json").json

    expected = predict("s")
    for key in ("run_id", "best_run_id", "model_uri", "registered_uri"):
        assert predict(study[key]) == expected
    for trial in open_study("s", study["storage"]).trials:
        run = client.get_run(trial.user_attrs["run_id"])
        assert 1 - predict(run.info.run_id)["accuracy"] == pytest.approx(
            run.data.metrics["train_error"]
        )
    assert len(course(study)) == 4


def test_columns_are_matched_by_name_and_a_missing_one_is_named(cli, study):
    frame = pd.read_csv("table.csv")
    frame[["z", "y1", "x", "w"]].assign(extra=1).to_csv("new.csv", index=False)
    labelled = accentsep.run_predict(model="s", data=frame)
    bare = cli("predict", "--model", "s", "--data", "new.csv", "--output", "out.csv", "--json").json
    written = pd.read_csv("out.csv")
    assert bare["labels"] == labelled.labels == written["label"].tolist()
    assert "accuracy" not in bare
    assert written[["p(a)", "p(b)", "p(c)"]].sum(axis=1).to_numpy() == pytest.approx(1)
    with pytest.raises(accentsep.InputError, match="y1"):
        accentsep.run_predict(model="s", data=frame.drop(columns="y1"))
    assert cli("predict", "--model", "s", "--data", "new.csv", "--output", "new.csv").code == 2


def test_a_label_that_the_model_does_not_know_is_an_error_and_named(study):
    result = accentsep.run_predict(model="s", data=blobs(classes=["new"]))
    assert result.accuracy == 0
    assert any("count as errors: new" in finding for finding in result.findings)


def test_mlflow_loads_and_serves_the_model_with_the_same_predictions(cli, folder, study):
    from tests.support import PROJECT

    new = blobs(seed=5).iloc[::6, :4]
    new.to_csv("new.csv", index=False)
    expected = cli("predict", "--model", "s", "--data", "new.csv", "--json").json
    port = free_port()
    serve = ["models", "serve", "-m", study["model_uri"], "--env-manager", "local", "-p", port]
    with background([*MLFLOW, *serve, "-h", "127.0.0.1"]):
        loaded = call([sys.executable, "-c", LOAD, study["registered_uri"], PROJECT])
        assert loaded.returncode == 0, loaded.stderr
        wait_until(lambda: listening(port))
        body = json.dumps({"dataframe_split": new.to_dict("split")}).encode()
        address, headers = (
            f"http://127.0.0.1:{port}/invocations",
            {"Content-Type": "application/json"},
        )
        with urllib.request.urlopen(urllib.request.Request(address, body, headers)) as response:
            served = json.load(response)["predictions"]
    for frame in map(pd.DataFrame, (served, json.loads(loaded.stdout))):
        assert frame.pop("label").tolist() == expected["labels"]
        assert frame.to_numpy() == pytest.approx(np.array(expected["probabilities"]), abs=1e-9)
    (model,) = folder.rglob("MLmodel")
    assert "signature" in model.read_text()
    assert {"input_example.json", "requirements.txt"} <= {p.name for p in model.parent.iterdir()}
    assert not list(model.parent.rglob("*.pkl"))


def test_recordings_end_to_end_and_only_for_a_model_trained_on_them(cli, shared, study):
    manifest = shared("fsdd") / "manifest.csv"
    assert (
        cli("features", manifest, "--label", "accent", "--output", "f.csv", "--json").json["rows"]
        == 180
    )
    options = ["--study", "audio", "--split", "rows", "--method", "generative", "--n-trials", 4]
    assert cli("search", "--data", "f.csv", *options).code == 0
    from_table = cli("predict", "--model", "audio", "--data", "f.csv", "--json").json
    from_audio = cli("predict", "--model", "audio", "--data", manifest, "--json").json
    assert from_audio["labels"] == from_table["labels"]
    assert from_table["accuracy"] > 0.8
    refused = cli("predict", "--model", "s", "--data", manifest.with_name("0_george_0.wav"))
    assert refused.code == 2
    assert "recording" in refused.err
