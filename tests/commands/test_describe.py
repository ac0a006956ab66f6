import numpy as np
import pandas as pd
import pytest

from accentsep import run_describe


def test_the_accent_table(shared):
    result = run_describe(data=shared("accent-mfcc-data-1.csv"))
    assert (result.rows, result.label, result.groups) == (329, "language", 22)
    assert result.features == [f"X{number}" for number in range(1, 13)]
    assert result.classes == {"ES": 29, "FR": 30, "GE": 30, "IT": 30, "UK": 45, "US": 165}
    assert result.tables["classes"].frame["Inferred speakers"].tolist() == [2, 2, 2, 2, 3, 11]
    assert "Always answering US is right for 50.2%" in str(result)


def test_the_demo_says_that_it_is_synthesised():
    result = run_describe()
    assert "synthesised" in result.notice
    assert result.findings[-1] == result.notice


def test_duplicates_are_counted(shared):
    assert run_describe(data=shared("letter-recognition.data")).duplicate_rows == 1332


@pytest.mark.parametrize(
    "words",
    [
        "come again in 1 row, 1 with another class",
        "only with shrinkage: b.",
        "never vary: flat.",
        "wide spreads",
        "tested on a new one: b.",
    ],
)
def test_cautions(words):
    X = np.random.default_rng(0).normal(size=(12, 3)) * [1, 1e4, 0]
    X[-1] = X[0]
    frame = pd.DataFrame(X, columns=["narrow", "wide", "flat"])
    frame = frame.assign(label=list("aaaaaaaaabbb"), speaker=np.arange(12) // 3)
    assert words in str(run_describe(data=frame))


def test_the_command_prints_one_json_object_and_tracks_nothing(cli, folder):
    finished = cli("describe", "--json", "--group", "none")
    assert (finished.json["rows"], finished.json["groups"]) == (360, None)
    assert finished.err.startswith("Read demo: 360 rows")
    assert not (folder / "mlruns").exists()
