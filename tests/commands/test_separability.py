import io
import re
from pathlib import Path

import numpy as np
import pytest

from accentsep.data import Dataset
from accentsep.errors import InputError
from accentsep.settings import build
from accentsep.workflows import separability

ROOT = Path(__file__).parents[2]


def compute(data, config=None, **options):
    return separability.compute(build("separability", options, config), data)


def table(X, y):
    X, y = np.array(X, dtype=float), np.array(y)
    classes, features = tuple("abcdef"[: y.max() + 1]), tuple(map(str, range(X.shape[1])))
    return Dataset("table", X, y, classes, features, "label", np.arange(len(y)) + 2)


def documented_check(content):
    """Run the lines that docs/separability.md gives for checking a certificate."""
    page = (ROOT / "docs" / "separability.md").read_text()
    [code] = re.findall(r"```python\n(import numpy.*?)```", page, re.DOTALL)
    scope = {"path": io.BytesIO(content)}
    exec(code.replace('"certificate.npz"', "path"), scope)
    return "weights" in scope["file"], scope["file"]["features"].shape[1]


@pytest.mark.parametrize("space", ["raw", "pca"])
def test_the_accents_are_not_separable(accent, space):
    result = compute(accent, space=space)
    assert (result.separable, result.min_components) == (False, None)
    assert documented_check(result.files["certificate.npz"]) == (False, 12)
    stuck = {"-".join(pair["classes"]) for pair in result.pairs if pair["separable"] is False}
    assert stuck == {"GE-IT", "ES-US", "FR-US", "GE-US", "IT-US", "UK-US"}
    assert sum(pair["separable"] for pair in result.pairs) == 9
    assert list(result.one_vs_rest.values()) == [False] * 6


def test_the_exact_study(accent):
    result = compute(accent, ROOT / "experiments" / "exact-components.toml", controls=0)
    assert [row["min_components"] for row in result.by_gamma] == [31, 29, 28, 29, 31, 32, 31]
    assert (result.separable, result.min_components, result.controls) == (True, 28, {})
    assert documented_check(result.files["certificate.npz"]) == (True, 28)
    assert documented_check(result.files["certificate_below.npz"]) == (False, 27)
    assert min(row["perceptron_components"] or 329 for row in result.by_gamma) > 250


def test_controls_say_whether_the_true_labels_do_better():
    """Classes are bands of one feature, but each speaker has a region of its own as well."""
    generator = np.random.default_rng(0)
    speakers = np.repeat(np.arange(4), 15)
    X = np.column_stack([np.eye(4)[speakers] * 9, np.zeros(60)]) + generator.normal(size=(60, 5))
    data = table(X, speakers % 2)
    data = Dataset(**{**vars(data), "groups": speakers, "group_noun": "speakers"})
    result = compute(data, gamma=0.01, controls=9)
    assert result.controls["rows"]["true_labels_do_better"]
    assert not result.controls["groups"]["true_labels_do_better"]
    assert any("speakers" in line and "do not clearly" in line for line in result.findings)
    assert compute(data, controls=3).controls == {
        "rows": {"separable": [False] * 3},
        "groups": {"separable": [True] * 3},
    }


@pytest.mark.parametrize(("count", "separable"), [(23, False), (24, True), (60, True)])
def test_a_verdict_at_a_given_count(accent, count, separable):
    result = compute(accent, gamma=0.001, n_components=count, controls=0)
    assert result.separable is separable
    assert documented_check(result.files["certificate.npz"]) == (separable, count)


def test_a_capped_search_reports_a_bound(accent, monkeypatch):
    monkeypatch.setattr(separability, "FULL_KERNEL_ROWS", 100)
    result = compute(accent, gamma=0.001, max_components=10)
    assert (result.separable, result.by_gamma[0]["more_than"], result.files) == (None, 10, {})
    assert "--max-components" in result.findings[0]


@pytest.mark.parametrize("gamma", [1e-6, 1e-2, 30, 1e3])
def test_distinct_rows_are_never_inseparable_in_a_kernel_space(gamma):
    X = np.random.default_rng(0).normal(size=(40, 2))
    result = compute(table(X, np.arange(40) % 3), gamma=gamma, controls=0)
    assert result.separable is (None if gamma == 1e-6 else True)


def test_wild_scales_do_not_hide_a_principal_component():
    noise, y = np.random.default_rng(0).normal(size=30), np.arange(30) % 2
    assert compute(table(np.column_stack([noise * 1e12, y * 1e-12]), y), space="pca").separable


@pytest.mark.parametrize("options", [{}, {"space": "pca"}, {"gamma": 1e-6}, {"gamma": 1e3}])
def test_identical_rows_are_named_by_line(options):
    result = compute(table([[0, 1], [4, 2], [7, 7], [0, 1], [3, 9]], [0, 0, 1, 1, 1]), **options)
    assert (result.separable, result.identical_lines) == (False, [[2, 5]])
    assert "lines 2 and 5" in result.findings[0]
    assert documented_check(result.files["certificate.npz"])[0] is False


def test_rows_that_only_a_projection_merges_are_not_called_identical():
    data = table([[-5, 1], [-5, -1], [5, 1], [5, -1]], [0, 1, 0, 1])
    result = compute(data, space="pca", n_components=1)
    assert (result.separable, result.identical_lines) == (False, [])


def test_scaling_makes_no_component_of_rounding_noise():
    x = np.array([0.1, 0.7, 1.3, 2.9]) + 1e6
    data = table(np.column_stack([x, x / 3, x / 7, x / 11]), [0, 1, 0, 1])
    assert compute(data, space="pca", scale="standard").separable is False


def test_exact_kernel_verdicts_refuse_a_large_table():
    with pytest.raises(InputError, match="at most 5,000 rows"):
        compute(table(np.arange(5001)[:, None], np.arange(5001) % 2), space="kpca")


def test_the_certificate_is_saved_and_logged(cli, client, folder):
    answer = cli("separability", "--certificate", "proof.npz", "--json").json
    assert documented_check((folder / "proof.npz").read_bytes())[0] is answer["separable"]
    assert "certificate.npz" in [file.path for file in client.list_artifacts(answer["run_id"])]
    for name, cause in (("mlflow.db/proof.npz", "cannot write"), ("table.csv", ".npz")):
        refused = cli("separability", "--certificate", name)
        assert (refused.code, cause in refused.err) == (2, True)


def test_each_shuffle_gets_its_best_gamma_as_the_true_labels_do(accent):
    def counts(*gammas):
        return compute(accent, gamma=gammas, controls=4).controls["groups"]["min_components"]

    apart = counts(0.001), counts(0.04)
    assert apart[0] != apart[1]
    assert counts(0.001, 0.04) == np.min(apart, axis=0).tolist()
