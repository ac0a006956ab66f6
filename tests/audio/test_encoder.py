"""The encoder, with whisper-tiny and with small untrained models, and the cache of features."""

import json
import sys
from dataclasses import replace

import numpy as np
import pytest
import soxr

from accentsep import InputError, run_features
from accentsep.audio import extraction
from accentsep.audio.feature_sets import encoder
from accentsep.data import load, load_rows
from tests.sounds import RATE, save, save_corpus, save_encoder, vowel

SOUND = soxr.resample(vowel("ah"), RATE, 16000).astype("float32")


@pytest.fixture
def corpus(folder):
    return save_corpus(folder / "corpus")


def features(model, **options):
    return encoder.Features(encoder=str(model), **options).resolved([])


@pytest.mark.parametrize("family", ["whisper", "wav2vec2", "hubert", "wavlm"])
def test_each_layer_is_that_of_transformers_own_pass(family, tmp_path):
    import torch
    from transformers import AutoFeatureExtractor, AutoModel

    home = save_encoder(tmp_path, family)
    sound = np.resize(SOUND, 30 * 16000 if family == "whisper" else 16000)
    level = sound * 0.1 / np.sqrt(np.mean(sound**2))
    inputs = AutoFeatureExtractor.from_pretrained(home)(
        level, sampling_rate=16000, return_tensors="pt"
    )
    model = AutoModel.from_pretrained(home)
    network = model.encoder if family == "whisper" else model
    states = network(**inputs, output_hidden_states=True).hidden_states[1:]
    frames = torch.layer_norm(torch.cat(states), [8]).detach().numpy()
    expected = np.hstack([frames.mean(axis=1), frames.std(axis=1)]).ravel()
    np.testing.assert_allclose(features(home).extract(sound), expected, atol=2e-3)
    np.testing.assert_allclose(features(home, layers=2).extract(sound), expected[:32], atol=2e-3)


def test_a_long_recording_is_measured_to_its_end_and_its_gain_is_not(tmp_path):
    measure = features(save_encoder(tmp_path)).extract
    first = np.resize(SOUND, 20 * 16000)
    second = np.random.default_rng(0).normal(0, first.std(), len(first)).astype("float32")
    means = [measure(sound)[:8] for sound in (first, second, np.r_[first, second] / 10)]
    assert np.abs(means[0] - means[1]).max() > 0.01
    np.testing.assert_allclose(means[2], np.mean(means[:2], axis=0), atol=1e-3)


def test_a_model_from_the_hub_is_pinned_and_knows_a_sentence_in_any_voice(shared, folder):
    paths = [path for text in "124" for path in sorted(shared("emodb").glob(f"*a0{text}N*"))[:4]]
    (folder / "list.csv").write_text(
        "path,label\n" + "".join(f"{p},{p.name[2:5]}\n" for p in paths)
    )
    data = load("list.csv", encoder="openai/whisper-tiny")
    assert list(data.feature_sets) == ["mfcc", *(f"encoder.layer{n}" for n in (1, 2, 3, 4))]
    assert len(data.audio["encoder.revision"]) == 40
    X = data.X[:, data.feature_sets["encoder.layer4"]]
    distances = np.linalg.norm(X[:, None] - X, axis=2) + 1e9 * np.eye(len(X))
    assert np.array_equal(data.y[distances.argmin(axis=1)], data.y)


def test_the_encoder_keeps_to_the_band_that_all_recordings_share(corpus, tmp_path):
    home = save_encoder(tmp_path)
    assert load(corpus, encoder=home).audio["encoder.sample_rate"] == 16000
    save(corpus / "ah/low/phone.wav", vowel("ah"), 8000)
    assert load(corpus, encoder=home).audio["encoder.sample_rate"] == 8000
    wide = load(corpus, encoder=home, extract_options="encoder.sample_rate=16000")
    assert wide.audio["encoder.sample_rate"] == 16000


def test_a_model_runs_only_the_layers_it_needs_and_the_same_weights(corpus, tmp_path, monkeypatch):
    from accentsep.audio import network

    home = save_encoder(tmp_path)
    data = load(run_features(corpus, encoder=str(home)).output)
    columns = data.feature_sets["encoder.layer2"]
    model = replace(data, features=tuple(data.features[at] for at in columns))
    monkeypatch.setenv("ACCENTSEP_CACHE_GB", "0")
    monkeypatch.setitem(sys.modules, "kaldi_native_fbank", None)
    ran = []
    for number, layer in enumerate(
        network.load(str(home), data.audio["encoder.revision"], "auto")[1].layers
    ):
        layer.register_forward_hook(lambda *_, number=number: ran.append(number))
    np.testing.assert_allclose(load_rows(corpus, model, workers=1).X, data.X[:, columns], atol=1e-4)
    assert set(ran) == {0, 1}
    encoder._look_up.cache_clear()
    save_encoder(tmp_path, seed=1)
    with pytest.raises(InputError, match="has changed"):
        load_rows(corpus, model)


@pytest.mark.parametrize(
    ("words", "remedy"),
    [
        (["--encoder", "./nowhere"], "give --encoder a folder"),
        (["--encoder", "bert"], "of the type 'bert'"),
        (["--encoder", "encoder", "--device", "cuda:99"], "give --device cpu"),
        (["--encoder", "encoder", "--extract-options", "encoder.layers=4"], "has 3 layers"),
    ],
)
def test_an_unusable_encoder_gets_one_line(words, remedy, cli, corpus, folder):
    save_encoder(folder)
    (folder / "bert").mkdir()
    (folder / "bert/config.json").write_text(json.dumps({"model_type": "bert"}))
    (line,) = cli("describe", "--data", corpus, *words).err.splitlines()
    assert remedy in line


def test_without_the_extra_one_line_says_what_to_do(cli, corpus, monkeypatch):
    for module in ("accentsep.audio.network", "accentsep.audio.devices"):
        monkeypatch.delitem(sys.modules, module, raising=False)
        monkeypatch.delattr(module, raising=False)
    monkeypatch.setitem(sys.modules, "torch", None)
    (line,) = cli("describe", "--data", corpus).err.splitlines()
    assert "'.[encoders]'" in line
    assert "--extract mfcc" in line


def test_a_model_that_is_not_to_be_had_gets_one_line(cli, corpus, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "empty"))
    (line,) = cli("describe", "--data", corpus, "--encoder", "a/b").err.splitlines()
    assert "the connection to Hugging Face" in line


@pytest.fixture
def decoded(monkeypatch):
    """The names of the files that have been decoded for measuring."""
    names, decode = [], extraction.decode

    def counting(path, rate):
        if len(names) == counting.limit:
            raise KeyboardInterrupt
        names.append(path.name)
        return decode(path, rate)

    counting.limit, counting.names = None, names
    monkeypatch.setattr(extraction, "decode", counting)
    return counting


def test_an_interrupted_extraction_resumes_and_nothing_is_measured_twice(corpus, decoded):
    decoded.limit = 5
    with pytest.raises(KeyboardInterrupt):
        run_features(corpus, workers=1)
    decoded.limit = None
    first = load(run_features(corpus, workers=1).output)
    moved = corpus.rename("moved")
    assert load(moved, extract="mfcc").fingerprint == first.fingerprint
    assert len(decoded.names) == 8
    save(moved / "ah/low/0.wav", vowel("ee", 150))
    assert (load(moved, extract="mfcc").X != first.X).any(axis=1).sum() == 1
    assert len(decoded.names) == 9
    run_features(moved, silence_db=20, workers=1)
    assert len(decoded.names) == 17


def test_a_cached_set_is_not_measured_again_beside_other_sets(corpus, tmp_path, monkeypatch):
    home = save_encoder(tmp_path)
    alone = load(corpus, extract="encoder", encoder=home)
    for step in ("prepare", "extract"):
        monkeypatch.setattr(encoder.Features, step, None)
    assert np.array_equal(load(corpus, encoder=home).X[:, 24:], alone.X)
    save(corpus / "ah/low/phone.wav", vowel("ah"), 8000)
    run_features(corpus)
    with pytest.raises(InputError, match="is sampled at 8000 Hz"):
        run_features(corpus, sample_rate=16000)


def test_the_cache_keeps_to_its_size_and_names_itself_when_damaged(
    cli, corpus, decoded, feature_cache, monkeypatch
):
    monkeypatch.setenv("ACCENTSEP_CACHE_GB", "1e-6")
    for _ in range(2):
        run_features(corpus, workers=1)
    assert len(decoded.names) == 16
    (feature_cache / "features/cache.db").write_bytes(b"not a database" * 100)
    assert f"in {feature_cache / 'features'}" in cli("features", corpus).err
