import io
from pathlib import Path

import numpy as np
import pytest

from accentsep import run_pca, run_perceptron, run_sweep
from accentsep.errors import InputError
from accentsep.estimators import perceptron_grid
from accentsep.spaces import KernelSpace, kernel

EXPERIMENTS = Path(__file__).parents[2] / "experiments"
pytestmark = pytest.mark.usefixtures("folder")


def test_pca_reports_the_published_variance(accent):
    result = run_pca(data=accent)
    assert sum(result.explained_variance_ratio[:2]) == pytest.approx(0.6816284673318)
    assert "68.2%" in result.findings[0]


def test_mean_accuracy_is_the_published_one(accent):
    """One run's standard deviation is 0.07, so 0.021 is three standard errors."""
    result = run_perceptron(data=accent)
    assert result.accuracy_mean == pytest.approx(0.635, abs=0.021)
    assert np.std(result.accuracies) == pytest.approx(0.07, abs=0.02)
    assert (result.accuracy_min, result.accuracy_max) == pytest.approx((0.43, 0.75), abs=0.1)


def test_the_weights_file_repeats_the_best_run(accent):
    options = {"gamma": 0.01, "n_components": 40, "repeats": 5}
    result = run_perceptron(data=accent, **options)
    file = np.load(io.BytesIO(result.summary.files["weights.npz"]))
    space = KernelSpace.from_arrays({key: file[f"space.{key}"] for key in KernelSpace.stored})
    scores = space.transform(accent.X) @ file["weights"][:, :-1].T + file["weights"][:, -1]
    assert file["format_version"] == 1
    assert np.mean(file["classes"][scores.argmax(axis=1)] == accent.labels) == result.accuracy_max


def test_the_published_grid(accent):
    """The first error-free cell has ranged from 271 to 294 components over seeds."""
    result = run_sweep(data=accent, config=EXPERIMENTS / "published-grid.toml")
    errors, first = np.array(result.errors), result.first_error_free
    assert errors.shape == (7, 317)
    assert result.components == list(range(12, 329))
    assert 265 <= first["n_components"] <= 300
    assert errors[result.gammas.index(first["gamma"]), first["n_components"] - 12] == 0
    assert errors[:, : first["n_components"] - 12].all()
    assert set(result.plots) == {"errors", "grid"}


def test_pca_full_fits_shuffled_labels_too(accent):
    options = {"space": "pca-full", "min_components": 2, "no_bias": True}
    result = run_sweep(data=accent, **options)
    assert result.components == list(range(2, 330))
    assert result.first_error_free["n_components"] == pytest.approx(300, abs=25)
    assert result.shuffled_errors[-1] == 0
    assert "Only the first 12" in result.findings[1]


def test_a_sweep_of_pca_stops_at_the_rank(accent):
    result = run_sweep(data=accent, space="pca", n_components=99)
    assert (result.components[-1], result.first_error_free) == (12, None)
    with pytest.raises(InputError, match="lower `min_components`"):
        run_sweep(data=accent, space="pca", min_components=13)


def test_a_sweep_says_which_counts_it_left_out(table, monkeypatch):
    monkeypatch.setattr(perceptron_grid, "GRID_WORK", 6e5)
    monkeypatch.setattr("accentsep.spaces.default_components", lambda rows: 40)
    result = run_sweep(data=table, gamma=0.1)
    assert result.components == [*range(1, 40, 3), 40]
    assert "go up by 3" in result.findings[2]
    assert "stop at 40" in result.findings[3]
    assert len(run_sweep(data=table, gamma=0.1, step=5, n_components=20).findings) == 2


def test_an_approximation_is_declared(accent, monkeypatch):
    monkeypatch.setattr(kernel, "EXACT_ROWS", 100)
    monkeypatch.setattr(kernel, "LANDMARKS", 30)
    result = run_sweep(data=accent, gamma=0.01)
    assert result.components[-1] == 30
    assert "Nyström" in result.findings[-1]


@pytest.mark.parametrize(
    ("arguments", "metric", "file"),
    [
        (["pca"], "top_two_variance", "components.png"),
        (["perceptron", "--repeats", 3, "--no-bias"], "accuracy_mean", "weights.npz"),
        (["sweep", "--gamma", 0.001, 0.002, "--n-components", 9], "fewest_errors", "grid.png"),
    ],
)
def test_each_command_is_a_tracked_run(cli, client, arguments, metric, file):
    run_id = cli(*arguments, "--json").json["run_id"]
    assert metric in client.get_run(run_id).data.metrics
    assert file in [artifact.path for artifact in client.list_artifacts(run_id)]
