"""What researchers take from `evaluate`: predictions, scores, their own splits and rivals."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.model_selection import LeaveOneGroupOut, TimeSeriesSplit, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC

import accentsep
from tests.support import blobs

QUICK = {"models": "accentsep", "n_trials": 3, "folds": 3}


def voices(seed=0, speakers=8):
    """Synthesised vowels: each speaker shifts and stretches the same three classes."""
    random, rows = np.random.default_rng(seed), 12 * speakers
    speaker, y = np.repeat(np.arange(speakers), 12), np.arange(rows) % 3
    X = np.c_[y, y % 2] + 0.15 * random.normal(size=(rows, 2))
    X = (
        X * random.uniform(1, 3, (speakers, 2))[speaker]
        + random.normal(0, 5, (speakers, 2))[speaker]
    )
    names = [f"{seed}-{each}" for each in speaker]
    return pd.DataFrame(X, columns=["F1", "F2"]).assign(speaker=names, label=np.array([*"aiu"])[y])


def test_predictions_keep_the_caller_s_index_and_labels_and_give_scikit_learn_s_scores(client):
    frame = blobs(classes=[7, 10], spread=5).set_axis([f"row {n}" for n in range(48)])
    result = accentsep.run_evaluate(data=frame, split="rows", output="held.csv", **QUICK)
    held, scores = result.predictions.loc[frame.index], result.scores["rows"]["accentsep"]
    assert held["true label"].equals(frame["label"])
    assert held["label"].dtype == frame["label"].dtype
    assert held["speaker"].tolist() == frame["speaker"].tolist()
    y, predicted, p = held["true label"], held["label"], held[["p(7)", "p(10)"]]
    expected = {
        "accuracy": metrics.accuracy_score(y, predicted),
        "macro_f1": metrics.f1_score(y, predicted, average="macro"),
        "auc": metrics.roc_auc_score(y, p["p(10)"]),
        "brier": metrics.brier_score_loss(y, p.to_numpy(), scale_by_half=False),
        "sensitivity": metrics.recall_score(y, predicted, pos_label=10),
        "specificity": metrics.recall_score(y, predicted, pos_label=7),
    }
    for name, value in expected.items():
        assert scores[name] == pytest.approx(value)
        assert scores[f"{name}_interval"][0] < value < scores[f"{name}_interval"][1]
    (pair,) = result.confusions["rows"]
    assert (pair["classes"], pair["rows"]) == (["7", "10"], (y != predicted).sum())
    assert {"roc", "calibration"} <= set(result.plots)
    logged = pd.read_csv(client.download_artifacts(result.run_id, "predictions.csv"))
    assert logged.equals(pd.read_csv("held.csv"))
    assert list(logged)[:7] == ["line", "split", "repeat", "fold", "model", "true label", "label"]


def test_output_replaces_only_held_out_predictions(cli, table):
    command = ["evaluate", "--data", table, "--models", "lda", "--output"]
    assert [cli(*command, name).code for name in ("p.csv", "p.csv", table, "mlflow.db")] == [
        0,
        0,
        2,
        2,
    ]


def test_one_decision_for_each_speaker_in_evaluate_and_predict(folder):
    frame = blobs(spread=4)
    result = accentsep.run_evaluate(data=frame, split="groups", **QUICK)
    means = result.predictions.groupby(["speaker", "true label"])[["p(a)", "p(b)", "p(c)"]].mean()
    right = means.idxmax(axis=1).str[2] == means.index.get_level_values("true label")
    assert result.by_group["groups"]["accentsep"]["accuracy"] == pytest.approx(right.mean())
    assert accentsep.run_evaluate(data=voices(), models="lda").by_group == {}
    model = accentsep.run_gaussian(data=frame, folds=0).run_id
    rows, decided = (
        accentsep.run_predict(model=model, data=frame, by=by) for by in (None, "speaker")
    )
    expected = pd.DataFrame(rows.probabilities).groupby(frame["speaker"]).mean()
    assert decided.probabilities == pytest.approx(expected.loc[decided.groups].to_numpy())
    with pytest.raises(accentsep.InputError, match="no column 'talker'"):
        accentsep.run_predict(model=model, data=frame, by="talker")


def test_own_splits_and_rivals_give_what_scikit_learn_gives(folder):
    frame = voices().assign(fold=np.repeat([1, 2, 3, 4], 24))
    X, y, rival = (
        frame[["F1", "F2"]],
        frame["label"],
        {"models": "majority", "rivals": GaussianNB()},
    )

    def predicted(**options):
        found = accentsep.run_evaluate(**rival, **options).predictions
        return found[found["model"] == "GaussianNB"].sort_index()["label"].tolist()

    for column, own in (
        ("speaker", {"cv": LeaveOneGroupOut()}),
        ("speaker", {"folds_by": "speaker"}),
        ("fold", {"folds_by": "fold"}),
    ):
        theirs = cross_val_predict(GaussianNB(), X, y, groups=frame[column], cv=LeaveOneGroupOut())
        assert predicted(data=frame, **own) == theirs.tolist()
    theirs = GaussianNB().fit(X[:72], y[:72]).predict(X[72:]).tolist()
    assert predicted(data=frame[:72], test_data=frame[72:]) == theirs
    assert predicted(data=frame, cv=TimeSeriesSplit(2, test_size=24))[24:] == theirs
    marked = frame.assign(part=["train"] * 72 + ["Test"] * 24)
    assert predicted(data=marked, label="label", folds_by="part") == theirs
    with pytest.raises(accentsep.InputError, match="`holdout` has no effect with `folds_by`"):
        predicted(data=frame, folds_by="fold", holdout=0.2)


def test_a_rival_that_wins_comes_with_advice(folder):
    options = {"data": blobs(spread=0.5), "split": "rows", "gamma": 1e3, "n_trials": 1, "folds": 3}
    baseline = accentsep.run_evaluate(**options, models=["accentsep", "logistic"])
    assert "search --models gaussian logistic" in repr(baseline)
    own = accentsep.run_evaluate(**options, models="accentsep", rivals={"mine": LinearSVC()})
    assert own.comparisons["rows"]["mine"]["verdict"] == "worse"
    assert "mlflow.sklearn.log_model" in repr(own)


def test_balanced_error_finds_the_small_class_and_compares_by_that_score(folder):
    random = np.random.default_rng(0)
    y = random.permutation(np.arange(300) < 30).astype(int)
    data, options = (
        (random.normal(size=(300, 2)) + 0.8 * y[:, None], y),
        QUICK | {"models": ["accentsep", "majority"]},
    )
    plain, balanced = (
        accentsep.run_evaluate(data=data, objective=each, **options)
        for each in ("brier", "balanced_error")
    )
    assert plain.scores["rows"]["accentsep"]["sensitivity"] < 0.3
    ours, versus = balanced.scores["rows"]["accentsep"], balanced.comparisons["rows"]["majority"]
    assert ours["sensitivity"] > 0.55
    assert versus["difference"] == pytest.approx(ours["balanced_accuracy"] - 0.5)


def test_normalising_speakers_helps_and_the_model_does_it_too(client):
    import mlflow

    options = {"data": voices(), "split": "groups", "models": "lda"}
    plain, normalised = (
        accentsep.run_evaluate(**options, normalise=how) for how in (None, "speaker")
    )
    assert plain.scores["groups"]["lda"]["accuracy"] < 0.6
    assert normalised.scores["groups"]["lda"]["accuracy"] > 0.95
    study = accentsep.run_search(data=voices(), normalise="speaker", n_trials=2, folds=3)
    new = voices(seed=1, speakers=2)
    predicted = accentsep.run_predict(model=study.study, data=new.drop(columns="label"))
    folder = client.get_logged_model(study.model_uri.removeprefix("models:/")).artifact_location
    served = mlflow.pyfunc.load_model(folder).predict(new)["label"].tolist()
    assert predicted.labels == served == new["label"].tolist()
    for rows, named in (
        (new[:3], "has 3 rows"),
        (new.drop(columns="speaker"), "no column 'speaker'"),
    ):
        with pytest.raises(accentsep.InputError, match=named):
            accentsep.run_predict(model=study.study, data=rows)
    with pytest.raises(accentsep.InputError, match="would erase the class"):
        accentsep.run_evaluate(data=blobs(), normalise="speaker")


def test_feature_sets_are_compared_on_the_same_folds(cli):
    noise = np.random.default_rng(1).normal(size=(72, 2))
    blobs().assign(n1=noise[:, 0], n2=noise[:, 1]).to_csv("t.csv", index=False)
    command = [
        "evaluate",
        "--data",
        "t.csv",
        "--models",
        "accentsep",
        "--n-trials",
        4,
        "--split",
        "rows",
    ]
    sets = cli(*command, "--feature-sets", "signal=[w-z]*", "noise=n?", "--json").json[
        "feature_sets"
    ]
    signal, noise = (sets[name]["rows"]["accentsep"] for name in ("signal", "noise"))
    assert signal["accuracy"] > 0.85 > 0.5 > noise["accuracy"]
    assert noise["against_best"]["verdict"] == "worse"
    assert noise["against_best"]["difference"] == pytest.approx(
        noise["accuracy"] - signal["accuracy"]
    )
    only = ["evaluate", "--data", "t.csv", "--models", "lda", "--json"]
    chosen = cli(*only, "--feature-sets", "noise=n?", "signal=[w-z]*").json["scores"]
    assert chosen == cli(*only, "--drop", "n1", "n2").json["scores"]
    assert "'F*' matches none" in cli(*command, "--feature-sets", "formants=F*").err
