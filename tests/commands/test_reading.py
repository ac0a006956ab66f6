"""Tables whose misreading would change a command's answer without a word."""

import numpy as np
import pandas as pd
import pytest

from tests.support import blobs


@pytest.fixture
def bands(folder):
    return blobs(classes=(0, 1, 2), spread=0.3).drop(columns="speaker")


def fit(cli, frame, *options):
    frame.to_csv("train.csv", index=False)
    words = ["--data", "train.csv", "--method", "generative", *options, "--json"]
    return cli("gaussian", *words).json["run_id"]


def predict(cli, model, frame):
    frame.to_csv("new.csv", index=False)
    return cli("predict", "--model", model, "--data", "new.csv", "--json")


def test_columns_named_by_numbers_are_matched_by_name(bands, cli):
    bands.columns = ["125", "250", "500", "1000", "label"]
    found = predict(cli, fit(cli, bands), bands[["1000", "500", "250", "125"]]).json
    assert found["labels"] == bands["label"].astype(str).tolist()


@pytest.mark.parametrize("options", [[], ["--positive", 2]])
def test_labels_saved_as_floats_are_the_same_classes(options, bands, cli):
    assert predict(cli, fit(cli, bands, *options), bands.astype(float)).json["accuracy"] == 1


def test_labels_that_would_hide_in_the_rest_are_named(bands, cli):
    renamed = bands.assign(label=bands["label"].map({0: "zero", 1: "one", 2: "two"}))
    note = "No row has the label '2'. Labels counted as 'not 2': 'one', 'two', 'zero'."
    assert note in predict(cli, fit(cli, bands, "--positive", 2), renamed).err


@pytest.mark.parametrize("repeats", [0, 1])
def test_a_group_for_each_row_is_never_called_unseen(repeats, bands, cli):
    bands.assign(name=np.arange(len(bands)).clip(repeats) * 7 % 73).to_csv("t.csv", index=False)
    table = ["--data", "t.csv", "--group", "name"]
    found = cli("describe", *table, "--json").json
    assert (found["groups"], found["features"]) == (None, ["w", "x", "y1", "z"])
    assert found["set_aside"] == {"name": "a group for nearly every row"}
    scored = cli(
        "evaluate",
        *table,
        "--method",
        "generative",
        "--n-trials",
        1,
        "--folds",
        2,
        "--models",
        "accentsep",
    )
    assert scored.code == 0
    assert "Unseen" not in scored.out
    assert "'name', so it holds nothing out" in scored.err


def test_such_a_table_keeps_the_fingerprint_that_release_0_1_0_stored(cli):
    frame = pd.DataFrame({"x": np.arange(8) / 4, "label": list("ab" * 4), "name": list("stuvwxyz")})
    frame.to_csv("t.csv", index=False)
    found = cli("describe", "--data", "t.csv", "--group", "name", "--json").json
    assert (
        found["fingerprint"] == "ffade3707e15101a2dc0fc67834cbc9352002b32da17cc9903f09e8df9eb0004"
    )


def test_a_study_split_by_such_groups_resumes_and_says_that_it_holds_out_rows(bands, cli):
    bands.assign(name=[f"clip{row}" for row in bands.index]).to_csv("t.csv", index=False)
    words = ["search", "--data", "t.csv", "--group", "name", "--study", "old"]
    first = cli(*words, "--split", "groups", "--n-trials", 1, "--json").json
    resumed = cli(*words, "--n-trials", 2)
    assert first["study"] in resumed.out
    assert "with rows held out" in resumed.out
