"""Past the limit of exact kernels, and under a real cap on memory."""

import resource
import sys

import numpy as np
import pytest

import accentsep
from tests.support import ACCENTSEP, all_runs, blobs, call


def test_past_the_limit_searches_approximate_and_say_so_and_verdicts_refuse(folder):
    frame = blobs(rows=2600, spread=0.5)
    options = {"data": frame, "method": "generative", "folds": 3, "n_components": 8, "n_trials": 1}
    study = accentsep.run_search(**options)
    nested = accentsep.run_evaluate(**options, split="rows", models="accentsep", tuning_rows=100)
    assert study.best_value < 0.05
    assert nested.scores["rows"]["accentsep"]["accuracy"] > 0.95
    assert "Nyström" in study.findings[0]
    assert "Nyström" in repr(nested)
    assert "sample of about 100" in repr(nested)
    with pytest.raises(accentsep.InputError, match="at most 5,000 rows"):
        accentsep.run_separability(data=frame, space="kpca")
    with pytest.raises(accentsep.InputError, match="at most 5,000 rows"):
        accentsep.run_search(data=frame, objective="components")


def test_trials_sample_a_large_table_and_the_model_is_fitted_to_all_of_it(client):
    frame = blobs(rows=600, spread=2.0)
    options = {"data": frame, "kernel": "laplace", "folds": 2, "n_trials": 1, "blend": 1}
    study = accentsep.run_search(**options)
    trial, final = (
        np.load(client.download_artifacts(run, "weights.npz"))["kpca.rows"]
        for run in (study.best_run_id, study.run_id)
    )
    assert (len(trial), len(final)) == (3 * (800 // 3), len(frame))
    assert "about 800 of the rows" in study.findings[0]
    served = accentsep.run_predict(model=study.study, data=frame).probabilities
    assert served == pytest.approx(study.model.predict_proba(frame))
    many = study.model.predict_proba(frame.loc[frame.index.repeat(5)])
    assert many[::5] == pytest.approx(served, abs=1e-3)
    assert "kernel_rows" not in accentsep.run_search(**options, kernel_rows=2000).best_params


@pytest.mark.parametrize(
    ("options", "growth"),
    [({"split": "rows"}, 1.5), ({"split": "groups"}, 1), ({"split": "rows", "gamma": 0.3}, 1)],
)
def test_the_last_fit_narrows_a_sampled_kernel_unless_given_or_meant_for_new_speakers(
    client, options, growth
):
    sampled = {"kernel": "rbf", "kernel_rows": 80, "folds": 2, "n_trials": 1, "blend": 1}
    study = accentsep.run_search(data=blobs(rows=60), **sampled, **options)
    trial, final = (
        np.load(client.download_artifacts(run, "weights.npz"))["kpca.gamma"]
        for run in (study.best_run_id, study.run_id)
    )
    assert trial == study.best_params["gamma"]
    assert final == pytest.approx(growth * trial)


@pytest.mark.parametrize("other", [{"ridge": 0}, {"space": "pca"}, {"objective": "components"}])
def test_a_kernel_that_would_have_no_effect_is_refused(other):
    with pytest.raises(accentsep.InputError, match="`kernel` has no effect"):
        accentsep.run_search(kernel="laplace", **other)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces this cap")
def test_what_cannot_fit_is_refused_first_with_the_estimate_and_the_way_out(client):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (3_000_000_000, 3_000_000_000))

    random = np.random.default_rng(0)
    frame = blobs([f"class {index}" for index in range(30)], rows=160).drop(columns="speaker")
    frame.iloc[:, :4] += random.normal(size=(len(frame), 4))
    frame.to_csv("large.csv", index=False)
    refused = call(
        [*ACCENTSEP, "search", "--data", "large.csv", "--n-components", 600, "--ridge", 0],
        preexec_fn=cap,
    )
    assert refused.returncode == 2, refused.stderr
    assert "GB of memory" in refused.stderr
    assert "use fewer rows or components" in refused.stderr
    assert not all_runs(client)
