"""What runs and models say about themselves."""

import json
import os
import shlex
import tarfile
import threading

import mlflow.data
import pytest
from sqlalchemy import Engine, event

import accentsep
from accentsep.runtime.environment import mlflow_settings
from accentsep.tracking.store import Store
from tests.support import PROJECT, QUICK, all_runs, blobs, course, open_study


def repeat(cli, run):
    program, *words = shlex.split(run.data.tags["accentsep.command_line"])
    assert program == "accentsep"
    return cli(*words, "--json").json


def test_a_run_records_its_table_its_options_and_a_command_that_repeats_it(cli, client, folder):
    blobs().rename(columns={"w": "it's w"}).to_csv("my table.csv", index=False)
    (folder / "c.toml").write_text('scale = "standard"\nna_values = [-999, 7]\n[tag]\nlab = "a=b"')
    first = cli("pca", "--data", "my table.csv", "--drop", "it's w", "--config", "c.toml", "--json")
    run = client.get_run(first.json["run_id"])
    assert run.info.run_name.startswith("pca my table.csv --drop it's w")
    assert run.data.tags["lab"] == "a=b"
    resolved = {"label": "label", "group": "speaker", "missing": "error", "drop": "it's w"}
    assert resolved.items() <= run.data.params.items()
    (used,) = run.inputs.dataset_inputs
    assert mlflow.data.get_source(used).load() == str(folder / "my table.csv")
    assert json.loads(used.dataset.profile)["num_rows"] == 72

    (folder / "c.toml").unlink()
    again = repeat(cli, run)
    assert again | {"run_id": run.info.run_id} == first.json
    assert client.get_run(again["run_id"]).data.to_dictionary() == run.data.to_dictionary()


def test_a_table_in_memory_gives_a_python_call(client):
    run = client.get_run(accentsep.run_pca(data=blobs(), scale="standard", run_name="v").run_id)
    assert run.info.run_name == "v"
    assert run.data.tags["accentsep.command_line"] == (
        "accentsep.run_pca(data=..., run_name='v', scale='standard')"
    )


@pytest.mark.parametrize("tag", ["lab", "=x", "a$=x", "accentsep.study=x", "mlflow.user=x"])
def test_a_bad_tag_is_refused_before_any_work(cli, client, tag):
    refused = cli("pca", "--tag", tag)
    assert (refused.code, refused.err.split()[1]) == (2, "--tag")
    assert not all_runs(client)


def test_the_name_and_source_from_mlflow_run_are_kept(client, monkeypatch):
    launched = client.create_run("0", tags={"mlflow.source.name": "project"}, run_name="mine")
    monkeypatch.setenv("MLFLOW_RUN_ID", launched.info.run_id)
    run = client.get_run(accentsep.run_pca(tag="a=1,2,b=3").run_id)
    assert (run.info.run_name, run.data.tags["mlflow.source.name"]) == ("mine", "project")
    assert (run.data.tags["a"], run.data.tags["b"]) == ("1,2", "3")


def test_a_resumed_study_keeps_its_tags_and_its_whole_command(cli, client, table):
    own = ["--study", "s/1", "--scale", "none", "--tag", "lab=a", "--run-name", "vowels"]
    cli("search", *QUICK, *own, "--n-trials", 2)
    study = cli("search", "--study", "s/1", "--n-trials", 6, "--register-as", "m", "--json").json
    runs, parent = all_runs(client), client.get_run(study["run_id"])
    assert {(run.data.params["study"], run.data.tags["lab"]) for run in runs} == {("s/1", "a")}
    assert len({run.info.run_name for run in runs}) == 7
    assert parent.info.run_name == "vowels"
    assert parent.inputs.dataset_inputs[0].dataset.name == "table.csv"
    assert open_study("s/1", study["storage"]).metric_names == ["cv_brier"]

    model = client.get_logged_model(study["model_uri"].removeprefix("models:/"))
    version = client.get_model_version("m", "1")
    scores = {score.key: score.value for score in model.metrics}
    assert model.name.startswith("s-1-")
    assert version.description == model.tags["mlflow.note.content"]
    assert f"error is {scores['model_cv_error']:.1%}" in version.description
    assert {k: float(v) for k, v in version.tags.items()} == pytest.approx(scores, rel=1e-3)

    command = shlex.split(parent.data.tags["accentsep.command_line"])
    afresh = cli(*["other" if word == "s/1" else word for word in command[1:]], "--json").json
    assert course(afresh) == course(study)


def test_a_released_study_gets_a_view_of_its_old_and_new_trials(cli, folder):
    with tarfile.open(PROJECT / "tests/formats/1/folder.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    stored = json.loads((PROJECT / "tests/formats/1/folder.json").read_text())["studies"]["named"]
    study = cli(*stored["command"].split(), "--n-trials", 5, "--json").json
    client = Store().client
    experiment = client.get_experiment(client.get_run(study["run_id"]).info.experiment_id)
    view = json.loads(
        json.loads(experiment.tags[f"mlflow.sharedViewState.{study['run_id']}"])["state"]
    )
    shown = client.search_runs(
        [experiment.experiment_id], view["searchFilter"], order_by=[view["orderByKey"]]
    )
    assert sorted(run.data.metrics["trial"] for run in shown) == [0, 1, 2, 3, 4]
    assert shown[0].data.metrics["cv_error"] == study["best_value"]


def test_mlflow_s_settings_last_until_every_thread_is_done():
    before, entered, leave = dict(os.environ), threading.Event(), threading.Event()

    def first_in_and_first_out():
        with mlflow_settings():
            entered.set()
            leave.wait()

    (thread := threading.Thread(target=first_in_and_first_out)).start()
    entered.wait()
    with mlflow_settings():
        leave.set()
        thread.join()
        assert os.environ["MLFLOW_HTTP_REQUEST_MAX_RETRIES"] == "2"
    assert os.environ == before


def test_two_commands_may_be_the_first_to_log_a_table(client):
    """MLflow looks for the data set and then inserts it, so another command can come between."""
    done = []

    def come_between(connection, cursor, statement, *details):
        if statement.startswith("INSERT INTO datasets") and not done:
            done.append(None)
            done.append(accentsep.run_pca().run_id)

    event.listen(Engine, "before_cursor_execute", come_between)
    try:
        run_id = accentsep.run_pca().run_id
    finally:
        event.remove(Engine, "before_cursor_execute", come_between)
    for each in (run_id, done[1]):
        assert client.get_run(each).inputs.dataset_inputs[0].dataset.name == "demo"
