"""Models fitted on recordings: `analyze`, `predict`, and MLflow's loaded and served model."""

import base64
import json
import sys
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from mlflow.pyfunc import scoring_server

from accentsep import InputError
from accentsep.data import load
from accentsep.report.analyze import command_line
from accentsep.validation.narrowing import narrowed
from tests.sounds import save, save_corpus, save_encoder, vowel

SEARCH = ["search", "--data", "corpus", "--study", "s", "--n-trials", 3, "--workers", 1, "--json"]


def logged_model(folder):
    (description,) = folder.rglob("MLmodel")
    requirements = (description.parent / "requirements.txt").read_text().split()
    return mlflow.pyfunc.load_model(description.parent), dict(r.split("==") for r in requirements)


def test_a_logged_model_takes_recordings_or_features(cli, folder):
    save_corpus(folder / "corpus", takes=5)
    assert cli(*SEARCH, "--extract", "encoder", "--encoder", save_encoder(folder)).code == 0
    model, requirements = logged_model(folder)
    assert "+" not in requirements["torch"]
    assert "av" in requirements
    assert "kaldi-native-fbank" not in requirements

    paths = [save(folder / f"new/{name}.flac", vowel(name, 110), 44100) for name in ("ah", "ee")]
    expected = cli("predict", "--model", "s", "--data", "new", "--json").json["probabilities"]
    encoded = [base64.encodebytes(path.read_bytes()).decode() for path in paths]
    for audio in (paths, [path.read_bytes() for path in paths], encoded):
        answer = model.predict(pd.DataFrame({"audio": audio}))
        np.testing.assert_allclose(answer[["p(ah)", "p(ee)"]], expected, atol=1e-3)
    body = json.dumps({"dataframe_records": [{"audio": text} for text in encoded]})
    schema = model.metadata.get_input_schema()
    served = json.loads(
        scoring_server.invocations(body, "application/json", model, schema).response
    )
    np.testing.assert_allclose([row["p(ah)"] for row in served["predictions"]], answer["p(ah)"])

    assert cli("features", "new", "--encoder", "encoder").code == 0
    answer = model.predict(pd.read_csv("features.csv"))
    np.testing.assert_allclose(answer[["p(ah)", "p(ee)"]], expected, atol=1e-3)
    for column, remedy in (("audio", "or a pathlib.Path"), ("path", "in the column 'audio'")):
        with pytest.raises(InputError, match=remedy):
            model.predict(pd.DataFrame({column: [str(paths[0])]}))


def test_a_model_of_windows_gives_a_timeline_or_one_decision(cli, folder):
    save_corpus(folder / "corpus", takes=5)
    assert cli(*SEARCH, "--extract", "mfcc", "--window", 0.25).code == 0
    parts = [np.append(vowel(name, 104), 0) for name in ("ah", "ah", "ee", "ah")]
    save(folder / "long.wav", np.concatenate(parts))
    predict = ["predict", "--model", "s", "--data", "long.wav"]
    for words, windows in (([], 8), (["--window", 0.5], 4)):
        result = cli(*predict, *words, "--json", "--output", "labels.csv").json
        spans = [(span["start"], span["end"], span["label"]) for span in result["timeline"]]
        assert spans == [(0, 1, "ah"), (1, 1.5, "ee"), (1.5, 2, "ah")]
        assert len(result["labels"]) == len(pd.read_csv("labels.csv")["start"]) == windows
    overlapping = pd.DataFrame(cli(*predict, "--hop", 0.1, "--json").json["timeline"])
    assert overlapping["start"].tolist() == [0, *overlapping["end"][:-1]]
    assert "1.000 1.500    ee" in cli(*predict).out

    whole = cli(*predict, "--by", "path", "--json").json
    model, requirements = logged_model(folder)
    answer = model.predict(pd.DataFrame({"audio": [Path("long.wav")]}))
    assert answer["label"].tolist() == whole["labels"] == ["ah"]
    np.testing.assert_allclose(answer[["p(ah)", "p(ee)"]], whole["probabilities"])
    assert "torch" not in requirements


def test_the_exact_stages_of_an_analysis_take_one_small_set(monkeypatch):
    with monkeypatch.context() as patch:  # the demo needs no encoder
        for module in ("torch", "accentsep.audio.network", "accentsep.audio.devices"):
            patch.setitem(sys.modules, module, None)
        data = load("demo-sentences")
    assert data.X.shape == (192, 24 + 6 * 1024)
    assert "synthesised" in data.notice
    plotted, separated, scope = narrowed(data)
    assert (len(plotted.features), separated.features) == (1024, data.features[:24])
    assert "the ranking use mfcc" in scope
    _, separated, scope = narrowed(data.select("encoder.layer5"))
    assert separated.X.shape == (192, 24)
    assert "24 principal components" in scope


def test_a_reports_command_shows_options_that_are_paths():
    line = command_line("list.csv", {"audio_dir": Path("clips")})
    assert line == "accentsep analyze --data list.csv --audio-dir clips"
