import inspect
import io
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import sklearn

import accentsep
from accentsep.data import Dataset, load
from accentsep.errors import InputError
from accentsep.separability import analysis
from accentsep.separability.files import whole_certificate
from tests.support import all_runs, blobs

ROOT = Path(__file__).parents[2]


def compute(data, **options):
    """The command without its MLflow run."""
    return inspect.unwrap(accentsep.run_separability)(data=data, **options)


def noise(seed, rows=60, columns=4):
    return dataset(np.random.default_rng(seed).normal(size=(rows, columns)), np.arange(rows) % 2)


def dataset(X, y):
    X, y = np.array(X, dtype=float), np.array(y)
    classes, features = tuple("abcdef"[: y.max() + 1]), tuple(map(str, range(X.shape[1])))
    return Dataset("table", X, y, classes, features, "label", np.arange(len(y)) + 2)


def documented_check(verdict):
    """Run the lines that docs/separability.md gives for checking a certificate."""
    page = (ROOT / "docs" / "separability.md").read_text()
    [code] = re.findall(r"```python\n(import numpy.*?)```", page, re.DOTALL)
    scope = {"path": io.BytesIO(whole_certificate(verdict))}
    exec(code.replace('"certificate.npz"', "path"), scope)
    return "weights" in scope["file"], scope["file"]["features"].shape[1]


@pytest.mark.parametrize("space", ["raw", "pca"])
def test_the_accents_are_not_separable(accent, space):
    result = compute(accent, space=space)
    assert (result.separable, result.min_components) == (False, None)
    assert documented_check(result.answer.verdict) == (False, 12)
    stuck = {"-".join(pair["classes"]) for pair in result.pairs if pair["separable"] is False}
    assert stuck == {"GE-IT", "ES-US", "FR-US", "GE-US", "IT-US", "UK-US"}
    assert sum(pair["separable"] for pair in result.pairs) == 9
    assert list(result.one_vs_rest.values()) == [False] * 6


def test_the_exact_study(accent, folder):
    config = ROOT / "experiments" / "exact-components.toml"
    result = accentsep.run_separability(data=accent, config=config, controls=0)
    assert [row["min_components"] for row in result.by_gamma] == [31, 29, 28, 29, 31, 32, 31]
    assert (result.separable, result.min_components, result.controls) == (True, 28, {})
    assert documented_check(result.answer.verdict) == (True, 28)
    assert documented_check(result.answer.best.fewest.below) == (False, 27)
    assert min(row["perceptron_components"] or 329 for row in result.by_gamma) > 250


def test_controls_say_whether_the_true_labels_do_better():
    """Classes are bands of one feature, but each speaker has a region of its own as well."""
    generator = np.random.default_rng(0)
    speakers = np.repeat(np.arange(4), 15)
    X = np.column_stack([np.eye(4)[speakers] * 9, np.zeros(60)]) + generator.normal(size=(60, 5))
    data = dataset(X, speakers % 2)
    data = replace(data, groups=speakers, group_noun="speakers")
    result = compute(data, gamma=0.01, controls=19)
    assert result.controls["rows"]["true_labels_do_better"]
    assert not result.controls["groups"]["true_labels_do_better"]
    assert any("speakers" in line and "do not clearly" in line for line in result.findings)
    assert compute(data, controls=3).controls == {
        "rows": {"separable": [False] * 3, "p_value": 0.25, "true_labels_do_better": False},
        "groups": {"separable": [True] * 3, "p_value": 1, "true_labels_do_better": False},
    }


@pytest.mark.parametrize(("count", "separable"), [(23, False), (24, True), (60, True)])
def test_a_verdict_at_a_given_count(accent, count, separable):
    result = compute(accent, gamma=0.001, n_components=count, controls=0)
    assert result.separable is separable
    assert documented_check(result.answer.verdict) == (separable, count)


def test_a_capped_search_reports_a_bound(accent, monkeypatch):
    monkeypatch.setattr(analysis, "FULL_KERNEL_ROWS", 100)
    result = compute(accent, gamma=0.001, max_components=10)
    assert (result.separable, result.by_gamma[0]["more_than"]) == (None, 10)
    assert result.summary.files == {}
    assert "--max-components" in result.findings[0]


@pytest.mark.parametrize("gamma", [1e-6, 1e-2, 30, 1e3])
def test_distinct_rows_are_never_inseparable_in_a_kernel_space(gamma):
    X = np.random.default_rng(0).normal(size=(40, 2))
    result = compute(dataset(X, np.arange(40) % 3), gamma=gamma, controls=0)
    assert result.separable is (None if gamma == 1e-6 else True)


def test_wild_scales_do_not_hide_a_principal_component():
    noise, y = np.random.default_rng(0).normal(size=30), np.arange(30) % 2
    assert compute(dataset(np.column_stack([noise * 1e12, y * 1e-12]), y), space="pca").separable


@pytest.mark.parametrize("options", [{}, {"space": "pca"}, {"gamma": 1e-6}, {"gamma": 1e3}])
def test_identical_rows_are_named_by_line(options):
    result = compute(dataset([[0, 1], [4, 2], [7, 7], [0, 1], [3, 9]], [0, 0, 1, 1, 1]), **options)
    assert (result.separable, result.identical_lines) == (False, [[2, 5]])
    assert "lines 2 and 5" in result.findings[0]
    assert documented_check(result.answer.verdict)[0] is False


def test_rows_that_only_a_projection_merges_are_not_called_identical():
    data = dataset([[-5, 1], [-5, -1], [5, 1], [5, -1]], [0, 1, 0, 1])
    result = compute(data, space="pca", n_components=1)
    assert (result.separable, result.identical_lines) == (False, [])


def test_scaling_makes_no_component_of_rounding_noise():
    x = np.array([0.1, 0.7, 1.3, 2.9]) + 1e6
    data = dataset(np.column_stack([x, x / 3, x / 7, x / 11]), [0, 1, 0, 1])
    assert compute(data, space="pca", scale="standard").separable is False


def test_exact_kernel_verdicts_refuse_a_large_table():
    with pytest.raises(InputError, match="at most 5,000 rows"):
        compute(dataset(np.arange(5001)[:, None], np.arange(5001) % 2), space="kpca")


def test_the_documented_check_of_a_logged_certificate(folder, table):
    result = accentsep.run_separability(data="table.csv", gamma=0.01, controls=0)
    page = (ROOT / "docs" / "separability.md").read_text()
    [code] = re.findall(r"```python\n(from mlflow.*?)```", page, re.DOTALL)
    scope = {"run_id": result.run_id}
    exec(code, scope)
    assert (scope["verdict"].separable, scope["verdict"].margin) == (True, result.margin)


@pytest.mark.parametrize("space", ["raw", "pca", "kpca"])
@pytest.mark.parametrize(
    ("controls", "p_value"), [(None, 0.01), (19, 0.05), (18, 1 / 19), (5, 1 / 6)]
)
def test_beating_chance_is_claimed_only_with_enough_shuffles(space, controls, p_value):
    gamma = 0.01 if space == "kpca" else ()
    data = load(blobs(rows=12, spread=0.3).drop(columns="speaker"))
    result = compute(data, space=space, gamma=gamma, controls=controls)
    assert ("The true labels beat chance over rows" in repr(result)) is (p_value <= 0.05)
    assert ("at least --controls 19" in repr(result)) is (p_value > 0.05)
    assert f"(p = {p_value:.3g})" in repr(result)
    assert result.summary.metrics["p_value_rows"] == p_value


def test_the_p_value_is_printed_and_logged(cli, client):
    blobs(rows=12, spread=0.3).drop(columns="speaker").to_csv("apart.csv", index=False)
    assert "(p = 0.05)" in cli("separability", "--data", "apart.csv", "--controls", 19).out
    [run] = all_runs(client)
    assert run.data.metrics["p_value_rows"] == 0.05


def test_noise_seldom_beats_chance(monkeypatch):
    """At 5%, more than 5 false alarms in 40 tables would happen about once in 70 tries."""
    monkeypatch.setattr("accentsep.separability.controls.COUNTED_ROW_SHUFFLES", 1)
    controls = [compute(noise(seed, rows=40), gamma=0.1).controls["rows"] for seed in range(40)]
    assert sum(control["true_labels_do_better"] for control in controls) <= 5
    for control in controls:
        rivals = sum(verdict is not False for verdict in control["separable"])
        assert control["p_value"] == (1 + rivals) / (1 + len(control["separable"]))
        assert control["true_labels_do_better"] is (control["p_value"] <= 0.05)
        assert len(control["separable"]) == 99 or rivals >= 5
    assert np.median([len(control["separable"]) for control in controls]) == 20


@pytest.mark.parametrize(("options", "p_value"), [({"space": "pca"}, 0.01), ({"gamma": 0.1}, 1)])
def test_a_verdict_on_every_component_has_a_p_value_too(options, p_value):
    data = noise(0)
    data = replace(data, X=data.X * [9, 9, 9, 0.01] + np.outer(data.y, [0, 0, 0, 1]))
    result = compute(data, max_components=1, **options)
    assert (result.separable, result.min_components) == (True, None)
    assert result.controls["rows"]["p_value"] == p_value


@pytest.mark.parametrize(
    ("command", "options"),
    [
        ("separability", {"gamma": 0.01, "controls": 2}),
        ("separability", {"space": "pca"}),
        ("perceptron", {"gamma": 0.01, "repeats": 2}),
        ("sweep", {"gamma": 0.01, "n_components": 5}),
        ("sweep", {"space": "pca-full", "n_components": 5}),
        ("pca", {}),
    ],
)
def test_scikit_learn_may_be_set_to_return_frames(table, command, options):
    run, options = getattr(accentsep, f"run_{command}"), {**options, "scale": "standard"}
    with sklearn.config_context(transform_output="pandas"):
        with_frames = run(data=table, **options)
    assert with_frames.findings == inspect.unwrap(run)(data=table, **options).findings


@pytest.mark.parametrize(
    ("command", "options", "cause"),
    [
        ("perceptron", {"space": "pca", "gamma": 0.1}, "no effect"),
        ("perceptron", {"n_components": 3}, "no effect"),
        ("separability", {"space": "raw", "gamma_rule": "variance"}, "no effect"),
        ("separability", {"max_components": 3}, "no effect"),
        ("separability", {"gamma": 1, "gamma_rule": "median"}, "only one of them"),
        ("sweep", {"space": "raw", "projection": "unit"}, "no effect"),
        ("sweep", {"min_components": 5, "n_components": 4}, "lower it"),
        ("sweep", {"space": "pca-full", "projection": "eigenvalue"}, "drop `projection`"),
    ],
)
def test_options_that_conflict_are_refused(command, options, cause):
    with pytest.raises(InputError, match=cause):
        inspect.unwrap(getattr(accentsep, f"run_{command}"))(data=noise(0), **options)


def test_each_shuffle_gets_its_best_gamma_as_the_true_labels_do(accent):
    def counts(*gammas):
        return compute(accent, gamma=gammas, controls=2).controls["groups"]["min_components"]

    apart = counts(0.001), counts(0.04)
    assert apart[0] != apart[1]
    assert counts(0.001, 0.04) == np.min(apart, axis=0).tolist()
