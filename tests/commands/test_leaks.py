"""Tables of noise that flatter a score. Every value in them is invented."""

import numpy as np
import pandas as pd
import pytest

import accentsep
from accentsep.audit import reading
from accentsep.audit.decisions import Decisions
from accentsep.data import load
from accentsep.search.sources import Source
from accentsep.validation.scores import out_of_fold
from accentsep.validation.splits import make_folds
from tests.support import blobs

NEAREST = ["--models", "knn", "--neighbours", 1]
SAME_SPEAKERS = "for new rows from the same speakers"


@pytest.fixture
def case(shared):
    return lambda name: shared(f"../cases/{name}")


@pytest.mark.parametrize(
    ("name", "drop", "split"),
    [
        ("label_twice.csv", [], "rows"),
        ("times_as_features.tsv", [], "groups"),
        ("timestamp.csv", [], "rows"),
        ("actor_column.csv", [], "groups"),
        ("noise_reader.csv", [], "groups"),
        ("repeated_id.csv", [], "groups"),
        ("smile_frames.csv", [], "groups"),
        ("segments_in_name.csv", [], "groups"),
        ("near_dup.csv", [], "rows"),
        ("noise_reader.csv", ["reader"], "groups"),
    ],
)
def test_noise_headlines_a_score_near_chance(name, drop, split, case, folder):
    result = accentsep.run_evaluate(data=case(name), drop=drop, models="knn", neighbours=1)
    accuracy = result.scores[split]["knn"]["accuracy"]
    assert accuracy < 1 / len(result.evaluation.data.classes) + 0.2
    assert f"{accuracy:.1%}" in result.findings[0]


def test_related_neighbours_lead_every_command_to_stretches(case, cli):
    table = ["--data", case("noise_reader.csv"), "--drop", "reader"]
    assert cli("evaluate", *table, *NEAREST).out.startswith("Unbroken stretches held out")
    assert "with stretches held out" in cli("search", *table, "--n-trials", 1).out
    assert "whole stretches held out" in cli("gaussian", *table, "--method", "generative").out
    assert cli("describe", *table, "--json").json["split"] == "stretches"


@pytest.mark.parametrize(
    "command",
    [["evaluate", *NEAREST], ["search", "--n-trials", 1], ["gaussian", "--method", "generative"]],
)
def test_without_speakers_a_score_says_whom_it_holds_for(command, table, cli):
    lines = cli(*command, "--data", table, "--drop", "speaker").out.splitlines()
    assert "%" in next(line for line in lines if SAME_SPEAKERS in line)


def test_describe_lists_every_feature_and_decision(case, cli):
    frame = pd.read_csv(case("noise_reader.csv"))
    frame.assign(n=frame["label"].factorize()[0]).to_csv("t.csv", index=False)
    out = cli("describe", "--data", "t.csv").out
    assert "f0, f1, f2, f3, f4, f5." in out
    assert "Set aside 'n': recodes the label" in out
    assert "Took 'reader' as 20 groups to hold out whole: each falls in one class" in out


@pytest.mark.parametrize("name", ["segments_in_name.csv", "near_dup.csv"])
def test_a_study_keeps_its_roles_when_the_audit_changes(name, case, folder, monkeypatch):
    options = {"data": case(name), "folds": 3, "models": "lda"}
    first = accentsep.run_search(study="s", n_trials=1, **options)
    monkeypatch.setattr(reading, "audit", lambda table: Decisions())
    resumed = accentsep.run_search(study="s", n_trials=2)
    assert resumed.task.data.fingerprint == first.task.data.fingerprint
    assert all(map(np.array_equal, sum(resumed.task.folds, ()), sum(first.task.folds, ())))


@pytest.mark.parametrize(
    ("name", "options", "fingerprint"),
    [
        ("voice_column.csv", {}, "e4b2255f7ee49866"),
        ("label_twice.csv", {"label": "kind"}, "8d03c141823864f3"),
        ("noise_reader.csv", {}, "244adb1ee9b67919"),
        ("near_dup.csv", {}, ""),
    ],
)
def test_a_study_of_release_0_1_0_is_read_without_the_audit(
    name, options, fingerprint, case, folder
):
    text = case(name).read_text().replace("emotion,emotion_num", "kind,class_code")
    (folder / name).write_text(text)
    data = Source(name, options).load({"budget": 2, "source": {"data": name}}, {})
    assert data.fingerprint.startswith(fingerprint)
    assert (data.ties, data.stretches) == (None, None)


def test_medians_come_from_each_folds_training_rows():
    frame = blobs()
    frame.loc[::3, "w"] = np.nan
    data, seen = load(frame, missing="impute"), []

    def remember(train, X):
        seen.append(X[:, 0])
        return np.zeros((len(X), 3))

    folds = make_folds(data, 3, 0)
    out_of_fold(remember, data, folds)
    for (train, test), values in zip(folds, seen, strict=True):
        assert values == pytest.approx(frame["w"][test].fillna(frame["w"][train].median()))


def test_a_model_fills_new_rows_with_its_own_medians(table, cli):
    frame = blobs()
    frame.assign(w=frame["w"].mask(frame.index % 4 == 0)).to_csv("gaps.csv", index=False)
    cli("search", "--data", "gaps.csv", "--missing", "impute", "--study", "s", "--n-trials", 3)
    frame.assign(w=pd.read_csv("gaps.csv")["w"].median()).to_csv("filled.csv", index=False)
    frame.assign(w=-1).to_csv("marked.csv", index=False)
    expected = cli("predict", "--model", "s", "--data", "filled.csv", "--json").json
    found = cli("predict", "--model", "s", "--data", "marked.csv", "--na-values", -1, "--json")
    assert "Filled 72 missing cells" in found.err
    assert np.allclose(found.json["probabilities"], expected["probabilities"])
    tested = ["--data", table, "--test-data", "gaps.csv", "--missing", "impute"]
    assert cli("evaluate", *tested, *NEAREST).code == 0
    plain = cli("gaussian", "--data", table, "--method", "generative", "--json").json["run_id"]
    refused = cli("predict", "--model", plain, "--data", "gaps.csv", "--missing", "impute")
    assert "train it with --missing impute" in refused.err
