import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr
from scipy.signal import lfilter

from accentsep import InputError
from accentsep.data import load, load_rows, mfcc, recordings
from accentsep.settings.data import AudioOptions, FeaturesSettings
from accentsep.workflows.features import run

RATE = 48000
FORMANTS = {"ah": (730, 1090, 2440), "ee": (270, 2290, 3010)}


def vowel(name, pitch=120):
    """Half a second of a pulse train through three resonances."""
    sound = (np.arange(RATE // 2) % (RATE // pitch) == 0).astype(float)
    for hertz in FORMANTS[name]:
        radius = np.exp(-np.pi * 100 / RATE)
        sound = lfilter([1], [1, -2 * radius * np.cos(2 * np.pi * hertz / RATE), radius**2], sound)
    sound = np.diff(sound) * np.hanning(len(sound) - 1)
    return 0.5 * sound / abs(sound).max()


def save(path, sound, rate=16000):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, soxr.resample(sound, RATE, rate), rate)
    return path


@pytest.fixture
def corpus(tmp_path):
    for name in FORMANTS:
        for speaker, pitch in (("low", 100), ("high", 200)):
            for take in range(2):
                save(tmp_path / f"corpus/{name}/{speaker}/{take}.wav", vowel(name, pitch + take))
    return tmp_path / "corpus"


@pytest.fixture
def table(tmp_path):
    """Run the job, then load what it wrote."""

    def table(source, **options):
        result = run(FeaturesSettings(source=source, output=tmp_path / "out.csv", **options))
        data = load(result.output)
        assert result.rows == len(data.y)
        return data

    return table


def manifest(corpus, **columns):
    paths = [str(path.relative_to(corpus)) for path in sorted(corpus.rglob("*.wav"))]
    pd.DataFrame({"path": paths, **columns}).to_csv(corpus / "list.csv", index=False)
    return corpus / "list.csv"


@pytest.mark.parametrize(
    ("name", "rate", "change"),
    [
        ("a.wav", 8000, None),
        ("a.wav", 44100, None),
        ("a.flac", 22050, None),
        ("a.ogg", 44100, None),
        ("a.mp3", 44100, None),
        ("quiet.wav", 16000, lambda sound: sound / 20),
        ("offset.wav", 16000, lambda sound: sound + 0.2),
        ("padded.wav", 16000, lambda sound: np.pad(sound, (12345, RATE))),
        ("one-sided.wav", 48000, lambda sound: np.c_[0 * sound, sound]),
        ("antiphase.wav", 48000, lambda sound: np.c_[sound, -sound]),
    ],
)
def test_features_depend_on_the_sound_not_on_how_it_was_saved(name, rate, change, tmp_path):
    def measure(*arguments):
        return mfcc.statistics(save(*arguments), AudioOptions())

    ah, ee = (measure(tmp_path / "reference.wav", vowel(name)) for name in FORMANTS)
    other = measure(tmp_path / name, change(vowel("ah")) if change else vowel("ah"), rate)
    assert np.linalg.norm(other - ah) < 0.05 * np.linalg.norm(ee - ah)


def test_the_cepstra_are_kaldis(monkeypatch):
    monkeypatch.setattr(mfcc, "FLOOR_DB", 300)
    noise = np.random.default_rng(0).choice([-1.0, 1.0], 4000).astype("float32")
    options = mfcc.kaldi.MfccOptions()
    options.frame_opts.samp_freq, options.frame_opts.dither = 8000, 0
    options.mel_opts.low_freq, options.mel_opts.high_freq = 60, 3600
    reference = mfcc.kaldi.OnlineMfcc(options)
    reference.accept_waveform(8000, noise.tolist())
    expected = [reference.get_frame(frame)[1:] for frame in range(reference.num_frames_ready)]
    np.testing.assert_allclose(mfcc.cepstra(noise, AudioOptions()), expected, atol=1e-3)


def test_folders_give_labels_and_speakers(corpus, table):
    (corpus / "ah/low/._0.wav").write_bytes(b"resource fork")
    (corpus / "notes.txt").write_text("not a recording")
    (corpus / "ah/loop").symlink_to(corpus)
    data = table(corpus)
    assert (data.X.shape, data.classes, data.group_noun) == ((8, 24), ("ah", "ee"), "speakers")
    assert data.groups.tolist() == [0, 0, 1, 1] * 2
    assert data.audio == AudioOptions().model_dump()
    shallow = table(corpus / "ee")
    assert (shallow.classes, shallow.groups) == (("high", "low"), None)


def test_worker_processes_give_the_same_table(corpus, table, monkeypatch):
    alone = table(corpus, workers=1)
    monkeypatch.setattr(recordings, "_BATCH_BYTES", 1000)
    assert table(corpus, workers=2).fingerprint == alone.fingerprint


def test_mixed_depths_are_refused(corpus, table):
    save(corpus / "ah/stray.wav", vowel("ah"))
    with pytest.raises(InputError, match=r"not laid out.*ah/stray\.wav"):
        table(corpus)


def test_a_manifest_chooses_label_and_group(corpus, table):
    source = manifest(corpus, accent=list("aaaabbbb"), room=[1, 2] * 4, loudness=np.arange(8) / 3)
    everything = table(source)
    assert (everything.label, len(everything.features), everything.groups) == ("accent", 24, None)
    assert table(source, label="room").classes == ("1", "2")
    assert table(source, label="accent", group="room").groups.tolist() == [0, 1] * 4


def test_text_is_inert_in_the_file_and_reads_back_as_written(corpus, table, tmp_path):
    labels = ["=1+1", "-ing", "NA", "007"]
    assert set(table(manifest(corpus, label=labels * 2)).classes) == set(labels)
    assert ",'=1+1," in (tmp_path / "out.csv").read_text()


def test_settings_survive_a_spreadsheet(corpus, table, tmp_path):
    audio = table(corpus, n_mfcc=5, sample_rate=16000).audio
    frame = pd.read_csv(tmp_path / "out.csv")[::-1]
    frame.to_excel(tmp_path / "renamed.xlsx", index=False)
    assert load(tmp_path / "renamed.xlsx").audio == audio
    assert audio == {"sample_rate": 16000, "n_mfcc": 5, "silence_db": 35}
    frame.loc[0, "audio_settings"] = "sample_rate=8000 n_mfcc=5 silence_db=35"
    with pytest.raises(InputError, match="different settings"):
        load(frame)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.write_bytes(b"RIFF junk"), "cannot be read"),
        (lambda path: save(path, np.zeros(RATE)), "is silent"),
        (lambda path: save(path, np.zeros(0)), "is silent"),
        (lambda path: save(path, vowel("ah")[9000:9500]), "has under 40 ms"),
        (lambda path: save(path, vowel("ah"), 6000), "is sampled at 6000 Hz"),
        (lambda path: path.unlink(), "cannot be opened"),
    ],
)
def test_an_unusable_recording_is_named(spoil, cause, corpus, table, tmp_path):
    source = manifest(corpus, label=list("aaaabbbb"))
    spoil(corpus / "ah/low/1.wav")
    with pytest.raises(InputError, match=rf"ah/low/1\.wav {cause}"):
        table(source)
    assert not (tmp_path / "out.csv").exists()
    assert table(source, missing="drop").labels.tolist() == list("aaabbbb")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("ah/low/0.wav,a\nee/low/0.wav,b\n", "no named column of recordings"),
        ("path,label\nah/low/0.wav,a\nah/low/0.wav,b\n", "more than once"),
    ],
)
def test_a_misleading_manifest_is_refused(content, message, corpus, table):
    (corpus / "list.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        table(corpus / "list.csv")


def test_only_an_earlier_table_is_overwritten(corpus):
    source = manifest(corpus, label=list("aaaabbbb"))
    (corpus / "mine.csv").write_text("a,b\n")
    for output in (source, corpus / "mine.csv", corpus / "ah/low/0.wav"):
        before = output.read_bytes()
        with pytest.raises(InputError, match="give another --output"):
            run(FeaturesSettings(source=source, output=output))
        assert output.read_bytes() == before


def test_new_recordings_get_the_tables_features(corpus, table):
    data = table(corpus, n_mfcc=6, silence_db=25)

    def rows(source, audio=data.audio):
        return load_rows(source, replace(data, features=data.features[::-1], audio=audio))

    for source in (corpus, manifest(corpus, label=data.labels)):
        assert np.array_equal(rows(source).X, data.X[:, ::-1])
        assert np.array_equal(rows(source).labels, data.labels)
        with pytest.raises(InputError, match="not fitted on a table from accentsep features"):
            rows(source, audio=None)
        with pytest.raises(InputError, match="accentsep features"):
            load(source)
    single = rows(corpus / "ah/high/0.wav")
    assert np.array_equal(single.X, data.X[:1, ::-1])
    assert (single.names, single.labels) == ([str(corpus / "ah/high/0.wav")], None)
    table(corpus, n_mfcc=6)
    with pytest.raises(InputError, match=r"made with .*silence_db=35 but"):
        rows(corpus.parent / "out.csv")


def test_without_the_extra_the_error_says_how_to_get_it(corpus, table, monkeypatch):
    monkeypatch.delitem(sys.modules, "accentsep.data.mfcc")
    monkeypatch.setitem(sys.modules, "soxr", None)
    with pytest.raises(InputError, match="audio extra"):
        table(corpus)


def test_spoken_digits_are_recognised_from_the_table(shared, table):
    data = table(shared("fsdd/manifest.csv"), label="digit")
    assert (data.X.shape, len(data.classes), len(set(data.groups))) == ((180, 24), 10, 6)
    distances = np.linalg.norm(data.X[:, None] - data.X, axis=2) + np.diag([np.inf] * 180)
    assert np.mean(data.y[distances.argmin(axis=1)] == data.y) > 0.8
