"""A study's model: calibrated trials, blended."""

import numpy as np
import pytest

import accentsep
from accentsep.data import load
from accentsep.models.calibration import Calibration
from accentsep.search.blending import choose_blend
from accentsep.search.objectives import Task, objectives
from accentsep.search.trials import Trial
from tests.support import blobs, course, open_study


def probabilities(model, frame):
    return accentsep.run_predict(model=model, data=frame).probabilities


def test_the_model_is_the_geometric_mean_of_its_trials_however_it_is_named(client):
    import mlflow

    frame = blobs(spread=3)
    frame.iloc[:24, :4] *= 0.3  # no flat boundary suffices
    options = {"data": frame, "n_trials": 12, "folds": 3, "split": "rows"}
    study = accentsep.run_search(**options, study="s", register_as="m")
    assert len(study.blend) > 1
    assert sum(member["weight"] for member in study.blend) == pytest.approx(1)
    mean = np.prod([probabilities(m["run_id"], frame) ** m["weight"] for m in study.blend], axis=0)
    mean /= mean.sum(axis=1, keepdims=True)
    for name in ("s", study.run_id, study.model_uri, study.registered_uri):
        assert probabilities(name, frame) == pytest.approx(mean)
    folder = client.get_logged_model(study.model_uri.removeprefix("models:/")).artifact_location
    assert mlflow.pyfunc.load_model(folder).predict(frame).iloc[:, 1:].to_numpy() == pytest.approx(
        mean
    )

    first = accentsep.run_search(**options | {"n_trials": 2}, study="pieces")
    earlier = probabilities(first.model_uri, frame)
    resumed = accentsep.run_search(**options, study="pieces")
    assert course(resumed) == course(study)
    assert probabilities("pieces", frame) == pytest.approx(mean)
    assert probabilities(resumed.model_uri, frame) == pytest.approx(mean)
    assert probabilities(first.model_uri, frame) == pytest.approx(earlier)


def test_uncalibrated_members_are_averaged_so_that_none_overrules_the_rest(folder):
    frame = blobs(spread=3)
    study = accentsep.run_search(data=frame, n_trials=6, folds=3, split="rows", no_calibration=True)
    mean = sum(each["weight"] * probabilities(each["run_id"], frame) for each in study.blend)
    assert len(study.blend) > 1
    assert probabilities(study.study, frame) == pytest.approx(mean)


@pytest.mark.parametrize("scale", ["local", "rank"])
def test_components_by_class_are_searched_stored_and_described(client, scale):
    frame = blobs(spread=2)
    study = accentsep.run_search(data=frame, basis="class", scale=scale, n_trials=2, folds=3)
    assert "n_components" not in study.trials[0].params
    assert "each class's" in study.findings[0]
    trained = client.get_run(study.best_run_id).data.metrics
    predicted = accentsep.run_predict(model=study.best_run_id, data=frame)
    assert predicted.log_loss == pytest.approx(trained["train_log_loss"], abs=1e-9)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"n_components": 3}, "keeps every component"),
        ({"space": "pca"}, "space='kpca'"),
        ({"ridge": 0}, "without a ridge"),
    ],
)
def test_options_that_components_by_class_would_ignore_are_refused(folder, options, cause):
    with pytest.raises(accentsep.InputError, match=cause):
        accentsep.run_search(data=blobs(), basis="class", **options)


@pytest.mark.parametrize("space", ["pca", ["pca", "raw"]])
def test_principal_components_alone_are_counted_by_the_search(folder, space):
    study = accentsep.run_search(data=blobs(), space=space, n_trials=6, folds=3, blend=1)
    counted = {t.params["space"] for t in study.trials if "n_components" in t.params}
    assert counted == {"pca"}


def test_a_study_starts_from_trials_that_name_no_kernel_or_basis(folder):
    options = {"data": blobs(spread=3), "folds": 3, "n_trials": 3}
    accentsep.run_search(**options, space="kpca", ridge=0, study="plain")
    wide = accentsep.run_search(**options, start_from="plain", study="wide")
    assert {(t.params["kernel"], t.params["basis"]) for t in wide.trials} == {("rbf", "pooled")}


def test_a_wider_study_starts_from_an_earlier_one_s_best_trials(folder):
    options = {"data": blobs(spread=3), "folds": 3, "n_trials": 4}
    narrow = accentsep.run_search(**options, space="raw", sampler="random", study="narrow")
    wide = accentsep.run_search(**options, start_from="narrow", study="wide")
    assert wide.trials[0].params == narrow.best_params
    assert wide.best_value == narrow.best_value
    with pytest.raises(accentsep.InputError, match="names no study"):
        accentsep.run_search(**options, start_from="absent")


def test_a_study_chooses_among_feature_sets_and_its_model_needs_only_those_it_uses(folder):
    frame = blobs(spread=0.7).assign(n1=np.random.default_rng(1).normal(size=72))
    sets = ["noise=n*", "signal=w,x,y1,z"]
    study = accentsep.run_search(data=frame, feature_sets=sets, n_trials=6, folds=3, study="s")
    trials = open_study("s", study.storage).trials
    assert [trial.params["feature_set"] for trial in trials] == ["noise", "signal"] * 3
    assert study.best_params["feature_set"] == "signal"
    assert accentsep.run_predict(model="s", data=frame.drop(columns="n1")).accuracy > 0.9
    assert accentsep.run_search(data=frame, study="s", n_trials=7).finished_trials == 7


@pytest.mark.parametrize("shape", [(40, 4000), (12, 1), (60, 101)])
def test_the_default_search_suits_any_width(folder, shape):
    random, y = np.random.default_rng(0), np.arange(shape[0]) % 2
    X = random.normal(size=shape) + y[:, None] * max(0.4, 8 / shape[1] ** 0.5)
    study = accentsep.run_search(data=(X, y), n_trials=7, folds=3)
    assert (study.failed_trials, study.best_value < 0.1) == (0, True)


def test_calibration_recovers_a_temperature_and_falls_back_on_the_frequencies():
    random = np.random.default_rng(0)
    scores = random.normal(size=(4000, 3))
    y = (scores + random.gumbel(size=scores.shape)).argmax(axis=1)
    assert Calibration.fit(y, 20 * scores, False, False).temperature == pytest.approx(20, rel=0.15)
    useless = (random.random(4000) < 0.1).astype(int), 50 * scores[:, :2]
    found = np.exp(Calibration.fit(*useless, True, False).apply(useless[1]))
    assert found.mean(axis=0) == pytest.approx([0.9, 0.1], abs=0.02)
    assert np.exp(Calibration.fit(*useless, True, True).apply(useless[1])).mean() == pytest.approx(
        0.5
    )


@pytest.mark.parametrize(("speakers", "heaviest"), [(12, "raw"), (5000, "kpca")])
def test_with_few_speakers_a_small_gain_does_not_pay_for_curved_boundaries(speakers, heaviest):
    data = load(blobs(classes=["a", "b"]))
    task = Task(data, [], objectives()["brier"], units=speakers)
    right = {"raw": 0.70, "kpca": 0.71}
    trials = [
        Trial(n, {"space": space, "covariance": "common"}, metrics={"cv_brier": 2 * (1 - p) ** 2})
        for n, (space, p) in enumerate(right.items())
    ]

    def held_out(trial):
        return np.where(
            np.eye(2)[data.y], right[trial.params["space"]], 1 - right[trial.params["space"]]
        )

    first = choose_blend(task, trials, 15, held_out)[0]
    assert first.trial.params["space"] == heaviest
    assert first.weight > 0.8


def test_curved_models_that_score_alike_share_the_weight():
    data = load(blobs(classes=["a", "b"]))
    task, right = Task(data, [], objectives()["brier"], units=30), [0.700, 0.701, 0.55]
    trials = [
        Trial(n, {"space": "kpca", "covariance": "common"}, metrics={"cv_brier": 2 * (1 - p) ** 2})
        for n, p in enumerate(right)
    ]
    members = choose_blend(
        task,
        trials,
        10,
        lambda t: np.where(np.eye(2)[data.y], right[t.number], 1 - right[t.number]),
    )
    assert {each.trial.number: each.weight for each in members} == {0: 0.5, 1: 0.5}
