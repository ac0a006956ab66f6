import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from accentsep.data import load
from accentsep.report.class_map import COVERAGE, discriminant_plane, scatter
from accentsep.report.confusions import confusion_plot, overlaps, pillai
from accentsep.report.summary import Table
from accentsep.search.objectives import Task, held_out
from accentsep.validation.splits import make_folds

RANDOM = np.random.default_rng(0)


def test_the_overlap_of_two_gaussians_is_the_area_that_they_share():
    means, y = np.array([0, 1, 9, 0]), np.repeat([0, 1, 2], [20_000, 5000, 100])
    x = RANDOM.normal(means[y])
    found = overlaps(y, norm.logpdf(x[:, None], means))
    assert found[0, 1] == found[1, 0] == pytest.approx(2 * norm.cdf(-0.5), abs=0.02)
    assert found[0, 2] == 0
    assert np.isnan(found[0, 3])


def test_pillai_s_score_is_manova_s_in_any_units():
    first, second = RANDOM.normal(size=(30, 3)), RANDOM.normal(1, size=(20, 3))
    total = 49 * np.cov(np.vstack([first, second]).T)
    between = total - 29 * np.cov(first.T) - 19 * np.cov(second.T)
    units = [1e-9, 1, 1e9]
    expected = np.trace(between @ np.linalg.inv(total))
    assert pillai(first * units, second * units) == pytest.approx(expected)


def test_the_map_finds_the_features_that_part_the_classes_wherever_they_stand():
    y = np.arange(600) % 3
    X = RANDOM.normal(size=(600, 8)) * [50, 50, 1, 1, 1, 1, 1, 1]
    X[:, 6:] += np.array([[0, 0], [9, 0], [0, 5]])[y]
    expected = LinearDiscriminantAnalysis().fit_transform(X, y)
    for ours, theirs in zip(discriminant_plane(X, y).T, expected.T, strict=True):
        assert abs(np.corrcoef(ours, theirs)[0, 1]) > 0.95


def test_the_map_does_not_part_noise_in_many_features():
    y = np.arange(100) % 2
    across = discriminant_plane(RANDOM.normal(size=(100, 500)), y)[:, 0]
    assert abs(np.corrcoef(across, y)[0, 1]) < 0.55


def test_an_ellipse_holds_its_share_of_a_class_and_only_a_sample_is_drawn():
    points = RANDOM.multivariate_normal([3, 0], [[4, 1.5], [1.5, 1]], 8000)
    figure, caption = scatter(points, np.arange(8000) % 2, ("a", "b"), ["F1", "F2"])
    (axes,) = figure.axes
    inside = axes.patches[0].get_path().contains_points(points[::2])
    assert inside.mean() == pytest.approx(COVERAGE, abs=0.03)
    assert sum(len(line.get_xdata()) for line in axes.lines) == 1000
    assert "A random 1,000 rows" in caption


def test_of_many_classes_the_most_confused_are_shown():
    counts = 9 * np.eye(200, dtype=int)
    counts[150, 199] = 3
    plot = confusion_plot(counts, tuple(f"c{code}\x01" for code in range(200)), "Held out")
    assert "25% of 'c150\x01' is taken for 'c199\x01'" in plot.caption
    assert b">c199[1]<" in plot.svg
    assert b">c100[1]<" not in plot.svg


def test_latex_keeps_a_user_s_text_as_text_and_a_small_number_s_digits():
    frame = pd.DataFrame({"a_b": ["[x]", "\\input{f}\n\n~"], "n": [1234.5, 0.0000123]})
    assert Table(frame, "5% <").latex.splitlines()[1:8] == [
        r"\caption{5\% \textless{}}",
        r"\begin{tabular}{lr}",
        r"\hline",
        r"a\_b & n \\",
        r"\hline",
        r"{[}x] & 1,234.500 \\",
        r"\textbackslash{}input\{f\} \textasciitilde{} & 1.23e-05 \\",
    ]


def test_a_trial_draws_its_rows_where_the_classes_part(monkeypatch):
    y, drawn = np.arange(90) % 2, []
    X = RANDOM.normal(size=(90, 5)) + np.outer(y, [0, 0, 0, 0, 8])
    monkeypatch.setattr(held_out, "trial_plots", lambda _, points, *__: drawn.append(points) or {})
    data = load((X, y))
    task = Task(data, make_folds(data, 2, 0), held_out.BRIER)
    task.objective.run(task, {"model": "lda", "scale": "none"}, None)
    assert abs(np.corrcoef(drawn[0][:, 0], y)[0, 1]) > 0.9
