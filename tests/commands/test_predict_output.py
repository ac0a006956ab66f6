"""`predict --output` replaces earlier predictions, and nothing else."""

from pathlib import Path

import pytest

from tests.support import ACCENTSEP, QUICK, call


@pytest.fixture
def predict(cli, client, table):
    best = cli("search", *QUICK, "--n-trials", 1, "--json").json["best_run_id"]
    Path("weights.npz").write_bytes(
        Path(client.download_artifacts(best, "weights.npz")).read_bytes()
    )
    return ["predict", "--model", "weights.npz"]


def test_no_other_file_is_replaced(cli, folder, predict, monkeypatch):
    monkeypatch.setenv("HOME", str(folder))
    Path("speech.wav").write_bytes(b"RIFF\0\0\0\0WAVE\xff")
    Path("other.csv").write_text("line,label,comment,score\n1,a,mine,2\n")
    Path("link.csv").symlink_to("table.csv")
    for target in ("weights.npz", "mlflow.db", "speech.wav", "other.csv", "table.csv", "link.csv"):
        before = Path(target).read_bytes()
        refused = cli(*predict, "--data=~/table.csv", "--output", target)
        assert refused.code == 2
        assert target in refused.err
        assert Path(target).read_bytes() == before


def test_earlier_predictions_are_replaced_and_the_home_folder_is_expanded(
    cli, folder, predict, monkeypatch
):
    monkeypatch.setenv("HOME", str(folder))
    Path("few.csv").write_text("".join(Path("table.csv").read_text().splitlines(True)[:6]))
    for source, rows in (("table.csv", 72), ("few.csv", 5)):
        command = ["predict", "--model=~/weights.npz", "--data", source, "--output=~/out.csv"]
        assert cli(*command).code == 0
        assert len(Path("out.csv").read_text().splitlines()) == rows + 1
    assert not Path("~").exists()


def test_standard_output_that_is_appended_to_a_file_keeps_what_it_had(predict):
    Path("all.csv").write_text("kept\n")
    command = [*ACCENTSEP, *predict, "--data", "table.csv", "--output", "/dev/stdout"]
    assert call(["sh", "-c", '"$@" >> all.csv', "sh", *command]).returncode == 0
    kept, header, *rows = Path("all.csv").read_text().splitlines()
    assert (kept, header[:10], len(rows)) == ("kept", "line,label", 72)
