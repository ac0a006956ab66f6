"""Certificates that runs log, that `--certificate` writes, and the check of both."""

import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import accentsep
from accentsep.commands import analyze
from accentsep.data import load
from accentsep.errors import InputError
from accentsep.models.families.discriminant import LDA
from accentsep.search import nested
from accentsep.separability import SpaceSpec, check_certificate, controls, verdicts
from tests.support import all_runs, blobs

RELEASED = Path(__file__).parents[1] / "formats" / "1" / "certificate.npz"
"""From version 0.1.0's `separability` on `blobs(rows=8, spread=3)`, which is synthesised."""


def logged(client):
    """The paths of every certificate in the store."""
    return [
        Path(client.download_artifacts(run.info.run_id, file.path))
        for run in all_runs(client)
        for file in client.list_artifacts(run.info.run_id)
        if file.path.startswith("certificate")
    ]


def altered(path, **arrays):
    np.savez("altered.npz", **dict(np.load(path)) | arrays)
    return "altered.npz"


@pytest.fixture
def overlapping(folder):
    blobs(rows=12, spread=3).to_csv("table.csv", index=False)


@pytest.mark.parametrize(
    ("command", "proofs"),
    [
        (["separability"], [False]),
        (["separability", "--space", "pca", "--scale", "whiten", "--max-components", 2], [False]),
        (["separability", "--gamma", 0.01, "--scale", "standard"], [True, False]),
        (["separability", "--gamma", 0.01, "--n-components", 30], [True, False]),
        (["separability", "--gamma", 0.01, "--max-components", 2], [True]),
        (["search", "--objective", "components", "--n-trials", 1], [True, False]),
        (["analyze", "--n-trials", 1, "--workers", 1], [False, False, True, False]),
    ],
)
def test_a_logged_proof_holds_no_rows_and_is_checked_against_the_table(
    cli, client, overlapping, monkeypatch, command, proofs
):
    plan, kept = analyze._plan, ("raw", "pca", "kpca", "ranking", "search", "evaluate")
    monkeypatch.setattr(analyze, "_plan", lambda *of: [s for s in plan(*of) if s.name in kept])
    monkeypatch.setattr(nested, "families", lambda: {"lda": LDA})
    monkeypatch.setattr(controls, "SHUFFLES", 1)
    assert cli(*command, "--data", "table.csv").code == 0
    paths = logged(client)
    for path in paths:
        file = np.load(path)
        assert not {"features", "labels"} & set(file)
        assert not any(array.ndim == 2 and len(array) == 36 for array in file.values())
        assert file["format_version"] == 2
    monkeypatch.delattr(verdicts, "proposals")  # the check needs no solver
    found = [check_certificate(path, "table.csv").separable for path in paths]
    assert sorted(found) == sorted(proofs)


def test_nothing_logged_tells_the_class_of_a_row(cli, client, overlapping):
    run_id = cli("separability", "--data", "table.csv", "--json").json["run_id"]
    blocking = pd.read_csv(client.download_artifacts(run_id, "blocking_rows.csv"))
    assert list(blocking) == ["Line", "Weight"]
    [path] = logged(client)
    assert not np.isin(np.load(path)["cells"], np.arange(36 * 3)).any()
    rows = check_certificate(path, "table.csv").blocking_rows
    assert sorted(blocking["Line"]) == (rows + 2).tolist()


def test_a_proof_is_refused_for_another_table_or_when_altered(cli, client, overlapping):
    cli("separability", "--data", "table.csv", "--gamma", 0.01, "--controls", 0)
    at, below = logged(client)
    edited = pd.read_csv("table.csv")
    edited.iloc[5, 0] += 1e-9
    for options in ({"data": edited}, {"data": "table.csv", "positive": "a"}):
        with pytest.raises(InputError, match="another table"):
            check_certificate(at, **options)
    with pytest.raises(InputError, match="give its table as `data`"):
        check_certificate(at)
    weights, multipliers = np.load(at)["weights"], np.load(below)["multipliers"]
    for path, change in (
        (at, {"weights": weights[::-1]}),
        (at, {"weights": weights[:, 1:]}),
        (below, {"multipliers": np.roll(multipliers, 1)}),
        (below, {"columns": weights.shape[1] - 1}),
    ):
        with pytest.raises(InputError, match="does not hold"):
            check_certificate(altered(path, **change), "table.csv")
    Path("cut.npz").write_bytes(at.read_bytes()[:500])
    for path in ("table.csv", "cut.npz", altered(at, format_version=3)):
        with pytest.raises(InputError, match="not a certificate, or needs a later accentsep"):
            check_certificate(path, "table.csv")


@pytest.mark.parametrize("gamma", [1e-5, 0.001, 0.1])
def test_a_proof_holds_on_components_that_round_differently(client, accent, monkeypatch, gamma):
    """Fitting the rows in reverse order changes the rounding, as another machine would."""
    accentsep.run_separability(data=accent, gamma=gamma, controls=0)
    paths, components = logged(client), SpaceSpec.components
    here = check_certificate(paths[0], accent)

    def in_reverse(space, X):
        found = components(space, X[::-1])
        return replace(found, Z=found.Z[::-1])

    monkeypatch.setattr(SpaceSpec, "components", in_reverse)
    at, below = (check_certificate(path, accent) for path in paths)
    assert (at.separable, below.separable) == (True, False)
    assert not np.array_equal(at.features, here.features)


def test_the_written_certificate_is_whole(cli, overlapping):
    answer = cli("separability", "--data", "table.csv", "--certificate", "p.npz", "--json").json
    file, data = np.load("p.npz"), load("table.csv")
    assert (answer["certificate"], file["format_version"]) == ("p.npz", 1)
    assert list(file) == ["format_version", "features", "labels", "multipliers"]
    assert np.array_equal(file["features"], data.X)
    assert np.array_equal(file["labels"], data.y)
    assert check_certificate("p.npz").separable is False


def test_a_released_certificate_is_checked_and_may_be_replaced(cli, overlapping, capsys):
    frame = blobs(rows=8, spread=3)
    assert check_certificate(RELEASED, frame).separable is False
    assert "columns of its own" not in capsys.readouterr().err
    assert check_certificate(RELEASED, frame.assign(w=frame.w + 1)).separable is False
    assert "columns of its own" in capsys.readouterr().err
    with pytest.raises(InputError, match="another table"):
        check_certificate(RELEASED, "table.csv")
    Path("old.npz").write_bytes(RELEASED.read_bytes())
    assert cli("separability", "--data", "table.csv", "--certificate", "old.npz").code == 0
    assert len(np.load("old.npz")["labels"]) == 36


def test_a_certificate_replaces_no_other_file(cli, client, overlapping):
    perceptron = accentsep.run_perceptron(data="table.csv", repeats=1)
    arrays, buffer = {"features": np.eye(2), "labels": np.arange(2)}, io.BytesIO()
    np.savez(buffer, **arrays)
    for content in (
        Path(client.download_artifacts(perceptron.run_id, "weights.npz")).read_bytes(),
        RELEASED.with_name("weights.npz").read_bytes(),
        buffer.getvalue(),
        b"my notes",
    ):
        Path("mine.npz").write_bytes(content)
        refused = cli("separability", "--data", "table.csv", "--certificate", "mine.npz")
        assert Path("mine.npz").read_bytes() == content
        assert (refused.code, "is not a certificate" in refused.err) == (2, True)
    for name, cause in (("mlflow.db/proof.npz", "cannot write"), ("table.csv", ".npz")):
        refused = cli("separability", "--certificate", name)
        assert (refused.code, cause in refused.err) == (2, True)
    assert len(all_runs(client)) == 1


def test_a_tilde_means_the_home_folder(cli, overlapping, tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    assert cli("separability", "--data", "table.csv", "--certificate=~/proof.npz").code == 0
    assert (tmp_path / "proof.npz").exists()
    assert check_certificate("~/proof.npz", "table.csv").separable is False
