import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from accentsep.data import load
from accentsep.search.definition import Definition
from accentsep.search.loop import run_trials
from accentsep.search.sampler import BEST, OTHERS, REFRESH, Sampler
from accentsep.search.trials import Outcome, Trial, ranked
from tests.support import blobs


def plan(frame=None, **options):
    return Definition.of(
        {"space": "kpca", "ridge": 0, "objective": "error", **options},
        load(blobs() if frame is None else frame),
    )


def bowl(params, thresholds):
    error = math.log(params["gamma"] / 0.02) ** 2 + (params["n_components"] / 10 - 2) ** 2
    return lambda timeout: (Outcome(metrics={"cv_error": error}), {})


def advance(study, history, budget, workers=1):
    sampler = Sampler(study, history, workers)
    for _ in run_trials(sampler, bowl, budget):
        pass
    return sampler


@pytest.mark.parametrize("workers", [1, 5])
def test_a_long_study_resumes_exactly_and_its_sampler_s_memory_is_bounded(workers):
    study = plan(method="generative", shrinkage=0.1)
    whole = advance(study, [], 215, workers)
    for stop in (3, 149, 152, 203):
        resumed = advance(study, whole.history[:stop], stop + 12, workers)
        assert resumed.history == whole.history[: stop + 12]
    assert len(whole._memory.trials) < BEST + OTHERS + 2 * REFRESH


def test_tpe_learns():
    def late_errors(sampler):
        trials = advance(plan(sampler=sampler, gamma_range=(1e-4, 1)), [], 60).history[40:]
        return sorted(trial.metrics["cv_error"] for trial in trials)[10]

    assert late_errors("tpe") < late_errors("random") / 3


def test_the_default_gamma_follows_the_units_of_each_scaling():
    frame = blobs()
    frame.iloc[:, :4] *= 1000
    trials = advance(plan(frame, sampler="random"), [], 30).history
    for trial in trials:
        assert (trial.params["gamma"] < 1e-5) == (trial.params["scale"] == "none")


@given(st.permutations(range(4)))
def test_of_tied_trials_the_simplest_wins_in_any_order(order):
    models = [(5, "common"), (5, "basic"), (9, "common"), (9, "diagonal")]
    trials = [
        Trial(
            number,
            {"n_components": models[i][0], "covariance": models[i][1]},
            metrics={"cv_error": 0.25},
        )
        for number, i in enumerate(order)
    ]
    assert ranked(trials, "cv_error")[0].params == {"n_components": 5, "covariance": "common"}


def test_importance_goes_to_the_parameters_that_matter():
    shares = advance(plan(gamma_range=(1e-4, 1)), [], 40).importances()
    assert shares["gamma"] + shares["n_components"] > 0.8
