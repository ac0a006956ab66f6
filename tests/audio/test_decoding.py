"""Every format gives its whole sound, and nothing but the file itself is opened."""

import io
import socket
from pathlib import Path

import av
import numpy as np
import pandas as pd
import pytest
import soundfile

from accentsep import InputError, run_features
from accentsep.audio import decoding
from tests.sounds import RATE, save, vowel

RELEASED = Path(__file__).with_name("released")
SPEECH = np.concatenate([vowel("ah"), np.zeros(RATE // 4), vowel("ee"), vowel("ah", 200)])


class Pipe(io.BytesIO):
    """An encoder cannot go back in a pipe to write the length into the header."""

    def seekable(self):
        return False


def encode(path, codec, sound=SPEECH, piped=False, **options):
    target = Pipe() if piped else io.BytesIO()
    target.name = path.name
    frame = av.AudioFrame.from_ndarray(sound[None].astype("float32"), "flt", "mono")
    frame.sample_rate = RATE
    with av.open(target, "w") as container:
        stream = container.add_stream(codec, RATE, options, layout="mono")
        container.mux([*stream.encode(frame), *stream.encode(None)])
    path.write_bytes(target.getvalue())
    return path


def features(path):
    output = path.with_name("features.csv")
    run_features(source=path, output=output)
    return pd.read_csv(output).filter(like="mfcc").to_numpy()[0]


def test_recordings_give_the_features_that_release_0_1_0_measured(tmp_path):
    """`features.csv` is that release's table of the synthesised sounds beside it."""
    run_features(RELEASED, output=tmp_path / "now.csv")
    then, now = pd.read_csv(RELEASED / "features.csv"), pd.read_csv(tmp_path / "now.csv")
    assert len(then) == 15
    pd.testing.assert_frame_equal(now, then, rtol=0, atol=0.01)


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mp3", "libmp3lame", {"flags": "+qscale", "global_quality": "500"}),
        ("a.flac", "flac", {}),
    ],
)
def test_a_stream_without_its_length_is_read_whole(name, codec, options, tmp_path):
    # A loud start has a high bit rate, from which the length is underestimated.
    sound = np.append(np.random.default_rng(0).uniform(-0.5, 0.5, RATE // 4), SPEECH)
    whole = features(encode(tmp_path / name, codec, sound, **options))
    piped = encode(tmp_path / name, codec, sound, piped=True, **options)
    if codec == "flac":  # The header's count of samples is zero when it is unknown.
        piped.write_bytes((content := piped.read_bytes())[:22] + bytes(4) + content[26:])
    np.testing.assert_allclose(features(piped), whole, atol=0.01)


@pytest.mark.parametrize(
    "write",
    [
        lambda folder: encode(folder / "a.m4a", "aac"),
        lambda folder: encode(folder / "a.webm", "libopus"),
        lambda folder: save(folder / "gsm.wav", SPEECH, 8000, subtype="GSM610"),
        lambda folder: save(folder / "a.sph", SPEECH, 8000, format="NIST", subtype="ULAW"),
        lambda folder: save(folder / "nine.wav", np.tile(SPEECH[:, None], 9)),
    ],
)
def test_other_formats_are_read(write, tmp_path):
    plain, other = features(save(tmp_path / "a.wav", SPEECH)), features(write(tmp_path))
    assert np.linalg.norm(other - plain) < 0.25 * np.linalg.norm(plain)


def test_opus_keeps_the_rate_it_was_recorded_at(tmp_path):
    path = save(tmp_path / "a.opus", SPEECH, 8000, format="OGG", subtype="OPUS")
    with pytest.raises(InputError, match="sampled at 8000 Hz, below `sample_rate=16000`"):
        run_features(path, output=tmp_path / "a.csv", sample_rate=16000)


def test_the_limit_on_length_goes_by_what_is_decoded(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "LONGEST_MINUTES", 0.01)
    with pytest.raises(InputError, match=r"longer than 0\.01 minutes"):
        features(encode(tmp_path / "a.flac", "flac", piped=True))


@pytest.mark.parametrize("name", ["a.flac", "a.mp3", "a.ogg"])
def test_a_file_damaged_in_the_middle_is_refused(name, tmp_path):
    content = save(tmp_path / name, np.tile(SPEECH, 4), RATE).read_bytes()
    third = len(content) // 3
    (tmp_path / name).write_bytes(content[:third] + bytes(third) + content[2 * third :])
    with pytest.raises(InputError, match="damaged"):
        features(tmp_path / name)


def test_files_of_two_rates_joined_end_to_end_are_refused(tmp_path):
    parts = [save(tmp_path / "a.mp3", SPEECH, rate).read_bytes() for rate in (16000, 44100)]
    (tmp_path / "a.mp3").write_bytes(b"".join(parts))
    with pytest.raises(InputError, match="changes its sample rate"):
        features(tmp_path / "a.mp3")


def test_samples_that_are_not_finite_are_refused(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.append(SPEECH, np.nan), RATE, "FLOAT")
    with pytest.raises(InputError, match="not finite"):
        features(tmp_path / "a.wav")


@pytest.mark.parametrize("name", ["list.m3u8", "list.ffconcat", "list.wav"])
@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile {}\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{}\n#EXT-X-ENDLIST\n",
    ],
)
def test_what_a_playlist_names_is_never_opened(playlist, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    save(tmp_path / "other.mp3", SPEECH)
    Path("list.csv").write_text(f"path,label\n{name},a\n")
    with socket.create_server(("127.0.0.1", 0)) as server:
        for target in ("other.mp3", f"http://127.0.0.1:{server.getsockname()[1]}/other.mp3"):
            Path(name).write_text(playlist.format(target))
            with pytest.raises(InputError, match="cannot be read as audio"):
                run_features("list.csv")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_tag_that_is_not_utf_8_does_not_stop_the_decoding(tmp_path):
    path = tmp_path / "a.wav"
    with soundfile.SoundFile(path, "w", RATE, 1) as file:
        file.artist = "Jos?"
        file.write(SPEECH)
    path.write_bytes(path.read_bytes().replace(b"Jos?", "José".encode("latin-1")))
    assert len(decoding.decode(path)[0]) == len(SPEECH)
