"""What holds for every model family."""

import numpy as np
import pytest
from scipy.special import log_softmax, softmax
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

import accentsep
from accentsep.data import load
from accentsep.models.families import Size, families
from accentsep.models.model import Model
from accentsep.spaces import median_gamma
from tests.support import blobs, course, open_study


@pytest.mark.parametrize("name", families())
def test_a_family_is_searched_saved_without_pickle_and_served(client, name):
    import mlflow

    frame = blobs(spread=2)
    study = accentsep.run_search(data=frame, models=name, n_trials=3, folds=3, blend=1)
    weights = client.download_artifacts(study.best_run_id, "weights.npz")
    assert all(array.dtype != object for array in np.load(weights, allow_pickle=False).values())
    predicted = accentsep.run_predict(model=study.study, data=frame)
    trained = client.get_run(study.best_run_id).data.metrics
    assert 1 - predicted.accuracy == pytest.approx(trained["train_error"])
    assert predicted.log_loss == pytest.approx(trained["train_log_loss"], abs=1e-9)
    folder = client.get_logged_model(study.model_uri.removeprefix("models:/")).artifact_location
    served = mlflow.pyfunc.load_model(folder).predict(frame.iloc[:, :4])
    assert served.iloc[:, 1:].to_numpy() == pytest.approx(predicted.probabilities)


def test_one_study_tries_several_families_and_resumes_exactly(cli, client, table):
    first = [
        "search",
        "--data",
        table,
        "--folds",
        3,
        "--models",
        "svm",
        "knn",
        "gaussian",
        "--json",
    ]
    whole = cli(*first, "--study", "whole", "--n-trials", 20).json
    cli(*first, "--study", "pieces", "--n-trials", 13)
    assert course(cli("search", "--study", "pieces", "--n-trials", 20, "--json").json) == course(
        whole
    )
    own = {"svm": "C", "knn": "k", "gaussian": "covariance"}
    trials = open_study("whole", whole["storage"]).trials
    assert {trial.params["model"] for trial in trials} == set(own)
    for trial in trials:
        assert set(own.values()) & set(trial.params) == {own[trial.params["model"]]}
        assert f"{trial.params['model']}/scale" in trial.params


def stored(name, params, data):
    model = Model.fit(families()[name].build(params | {"scale": "none"}, Size(*data.X.shape)), data)
    return Model.from_bytes(model.to_bytes())


@pytest.mark.parametrize("classes", ["ab", "abcde"])
def test_a_stored_svm_scores_as_scikit_learn_does(classes):
    data, X = load(blobs(list(classes), spread=3)), blobs(seed=1).iloc[:, :4].to_numpy()
    scores = SVC(C=10, gamma=3 * median_gamma(data.X)).fit(data.X, data.y).decision_function(X)
    expected = log_softmax(scores if scores.ndim > 1 else np.c_[-scores, scores], axis=1)
    model = stored("svm", {"C": 10, "gamma_factor": 3}, data)
    assert model.log_proba(X) == pytest.approx(expected, abs=5e-3)  # libsvm's own tolerance


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_stored_neighbours_vote_as_scikit_learn_does(weights):
    data, X = load(blobs(spread=3)), blobs(seed=1).iloc[:, :4].to_numpy()
    votes = KNeighborsClassifier(5, weights=weights).fit(data.X, data.y).predict_proba(X)
    model = stored("knn", {"k": 5, "weights": weights}, data)
    assert np.exp(model.log_proba(X)) == pytest.approx(softmax(votes, axis=1))
