"""A feature set is one file, and its settings travel with tables and models."""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from accentsep import InputError, run_features
from accentsep.audio import feature_sets
from accentsep.data import load, load_rows
from tests.sounds import save, save_corpus, vowel

TOY = '''
import numpy as np

from accentsep.audio.feature_sets import FeatureSet


class Features(FeatureSet):
    """The share of the spectrum in each of a few bands."""

    sample_rate: int = 6000
    bands: int = 3

    def columns(self):
        return [f"band{number}" for number in range(self.bands)]

    def extract(self, samples):
        sums = [band.sum() for band in np.array_split(abs(np.fft.rfft(samples)), self.bands)]
        return np.array(sums) / sum(sums)
'''


@pytest.fixture
def declare(tmp_path, monkeypatch):
    """Make `toy.py`, with this source, one of the feature sets."""
    home = tmp_path / "sets"
    home.mkdir()
    monkeypatch.setattr(feature_sets, "__path__", [*feature_sets.__path__, str(home)])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def declare(source=TOY):
        sys.modules.pop(f"{feature_sets.__name__}.toy", None)
        (home / "toy.py").write_text(source)

    declare()
    yield declare
    sys.modules.pop(f"{feature_sets.__name__}.toy", None)


@pytest.fixture
def corpus(folder):
    return save_corpus(folder / "corpus", takes=5)


def test_a_toy_feature_set_is_extracted_searched_saved_and_predicted_with(declare, corpus, cli):
    made = cli("features", corpus, "--extract", "toy", "--extract-options", "toy.bands=4", "--json")
    assert made.json["features"] == ["band0", "band1", "band2", "band3"]
    search = ["--data", "features.csv", "--study", "toy", "--n-trials", 2, "--workers", 1]
    assert cli("search", *search, "--space", "raw", "--method", "generative").code == 0
    for name in ("ah", "ee"):
        new = save(corpus.parent / "new.flac", vowel(name, 110), 44100)
        assert cli("predict", "--model", "toy", "--data", new, "--json").json["labels"] == [name]


def test_sets_combine_and_a_model_needs_only_its_own(declare, corpus):
    result = run_features(corpus, extract=["mfcc", "toy"], n_mfcc=2)
    both = load(result.output)
    assert both.features == tuple(result.features)
    assert both.features[3:5] == ("mfcc2_std", "band0")
    assert both.audio == result.audio
    assert (both.audio["format"], both.audio["mfcc.n_mfcc"], both.audio["toy.bands"]) == (2, 2, 3)
    assert np.array_equal(load_rows(corpus, both).X, both.X)
    narrowband = save(corpus.parent / "narrow.wav", vowel("ah"), 6000)  # too low a rate for mfcc
    assert load_rows(narrowband, replace(both, features=("band1",))).X.shape == (1, 1)
    mfcc_only = load(run_features(corpus, n_mfcc=2, output="mfcc.csv").output)
    assert np.array_equal(load_rows(result.output, mfcc_only).X, mfcc_only.X)


def test_the_first_mfccs_keep_the_first_stamp(corpus):
    stamps = pd.read_csv(run_features(corpus).output)["audio_settings"]
    assert set(stamps) == {"sample_rate=8000 n_mfcc=12 silence_db=35"}


def test_tables_and_models_survive_an_added_option(declare, corpus):
    before = load(run_features(corpus, extract="toy").output)
    declare(TOY.replace("bands: int = 3", "bands: int = 3\n    window: str = 'no window'"))
    after = load(run_features(corpus, extract="toy", output="after.csv").output)
    assert after.audio["toy.window"] == "no window"
    for source, schema in ((corpus, before), ("after.csv", before), ("features.csv", after)):
        assert np.array_equal(load_rows(source, schema).X, before.X)
    declare()
    assert load("after.csv").fingerprint == after.fingerprint
    with pytest.raises(InputError, match=r"toy\.window=no window.*does not compute"):
        load_rows(corpus, after)


def test_a_new_version_of_a_set_is_not_mixed_with_the_old(declare, corpus):
    old = load(run_features(corpus, extract="toy").output)
    declare(TOY.replace("bands: int = 3", "bands: int = 3\n    version: int = 2"))
    assert np.array_equal(load_rows("features.csv", old).X, old.X)
    with pytest.raises(InputError, match=r"toy\.version=1.*does not compute"):
        load_rows(corpus, old)
    with pytest.raises(InputError, match=r"made with .*version=2.* but"):
        load_rows(run_features(corpus, extract="toy").output, old)


@pytest.mark.parametrize(
    ("audio", "message"),
    [
        ({"format": 3, "anything": 1}, "from a later accentsep; upgrade"),
        ({"format": 2, "future.version": 1}, "'future' is not one of encoder, mfcc.*upgrade"),
    ],
)
def test_a_later_table_or_model_is_refused(audio, message, corpus):
    data = load(run_features(corpus).output)
    with pytest.raises(InputError, match=message):
        load_rows(corpus, replace(data, audio=audio))
    stamp = " ".join(f"{key}={value}" for key, value in audio.items())
    with pytest.raises(InputError, match=message):
        load(pd.read_csv("features.csv").assign(audio_settings=stamp))


@pytest.mark.parametrize(
    "stamp", ["", "loud", "n_mfcc=12", "format=2", "sample_rate=8000 n_mfcc=99 silence_db=35"]
)
def test_a_stamp_that_accentsep_did_not_write_is_refused(stamp):
    frame = pd.DataFrame({"mfcc1_mean": [0.5, 1.5], "label": ["a", "b"], "audio_settings": stamp})
    with pytest.raises(InputError, match="which accentsep did not write"):
        load(frame)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"extract": "mfc"}, "'mfc' is not one of encoder, mfcc, pitch, praat, toy"),
        ({"extract": []}, "`extract` needs a feature set"),
        ({"extract": "toy", "n_mfcc": 4}, "has the option 'n_mfcc'"),
        ({"extract_options": "toy.bands=2"}, r"has the option 'toy\.bands'"),
        ({"extract": "toy", "extract_options": "toy.bands=many"}, "bands cannot be 'many'"),
    ],
)
def test_a_wrong_set_or_option_is_named(options, message, declare, folder):
    with pytest.raises(InputError, match=message):
        run_features(folder, **options)
