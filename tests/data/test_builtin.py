import hashlib
import io
import socket
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pandas as pd
import pytest

from accentsep import InputError
from accentsep.data import builtin, load

STAND_IN = b"language,X1\nES,1.5\nES,2.5\nUS,3.5\nUS,4.5\n"


def archive(content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as members:
        members.writestr(f"folder/{builtin.ACCENT_FILE}", content)
    return buffer.getvalue()


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty data folder, with a small stand-in as the published table."""
    monkeypatch.setenv("ACCENTSEP_DATA_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(builtin, "ACCENT_SHA256", hashlib.sha256(STAND_IN).hexdigest())
    return tmp_path / "cache" / builtin.ACCENT_FILE


@pytest.fixture
def replies(monkeypatch):
    """The (status, body) pairs that a loopback server has yet to send."""
    waiting = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body = waiting.pop(0)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        monkeypatch.setattr(builtin, "ACCENT_URL", f"http://127.0.0.1:{server.server_port}/a.zip")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield waiting
        server.shutdown()


def test_the_table_is_downloaded_once(cache, replies):
    replies += [(200, archive(STAND_IN)), (500, b"")]
    for _ in range(2):
        assert load("uci-accent").name == "uci-accent"
    assert list(cache.parent.iterdir()) == [cache]
    assert (cache.read_bytes(), len(replies)) == (STAND_IN, 1)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((200, archive(STAND_IN + b"US,5\n")), "SHA-256"),
        ((200, b"<html>Sign in</html>"), "not a zip archive"),
        ((404, b""), "HTTP status 404"),
    ],
)
def test_a_wrong_download_is_not_kept(reply, cause, cache, replies):
    replies.append(reply)
    with pytest.raises(InputError, match=cause):
        load("uci-accent")
    assert not cache.exists()


def test_offline_it_says_where_to_put_the_file(cache, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setattr(builtin, "ACCENT_URL", f"http://127.0.0.1:{closed.getsockname()[1]}/")
        with pytest.raises(InputError, match="no connection") as raised:
            load("uci-accent")
    assert str(raised.value).endswith(f"put it at {cache}")


def test_an_altered_copy_is_refused_and_left_alone(cache, replies):
    cache.parent.mkdir()
    cache.write_bytes(b"mine")
    with pytest.raises(InputError, match="not the published accent table"):
        load("uci-accent")
    assert cache.read_bytes() == b"mine"


def test_the_accent_table_carries_its_inferred_speakers_in_any_form(accent, shared, read, replies):
    assert np.bincount(accent.groups).tolist() == [14] + [15] * 21
    assert len(set(zip(accent.groups, accent.y, strict=True))) == 22
    assert accent.group_noun == "inferred speakers"
    frame = pd.read_csv(shared(builtin.ACCENT_FILE), dtype=str)
    assert load("uci-accent").fingerprint == accent.fingerprint
    assert read(frame.to_csv(sep=";").replace(".", ",")).fingerprint == accent.fingerprint
    assert read(frame, group="none").groups is None
    assert read(frame[::-1]).groups is None
    frame.iloc[20, 1] = ""
    assert np.array_equal(read(frame, missing="drop").groups, np.delete(accent.groups, 20))


def test_the_demo_is_six_accents_of_four_voices_and_says_what_it_is():
    data = load()
    assert data.X.shape == (360, 12)
    assert np.bincount(data.y).tolist() == [60] * 6
    assert np.bincount(data.groups).tolist() == [15] * 24
    assert "synthesised" in data.notice
    assert "--data uci-accent" in data.notice
    assert len(data.notice) < 130
    assert data.audio is None
