"""The tables that have names: two demos ship in the package, and uci-accent is fetched once."""

import hashlib
import io
import os
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa

from accentsep.audio.settings import from_text
from accentsep.data import stamp
from accentsep.data.sheet import Column, Sheet
from accentsep.errors import InputError
from accentsep.runtime import console
from accentsep.runtime.files import write_whole

DEMO = "demo"
DEMO_PATH = Path(__file__).with_name("demo.csv")
SENTENCES = "demo-sentences"
SENTENCES_PATH = Path(__file__).with_name("demo_sentences.npz")
NOTICES = {
    DEMO: "The demo table is synthesised speech, not real speakers. "
    "Use --data uci-accent for the real table.",
    SENTENCES: "The demo-sentences table is synthesised speech, not real speakers. "
    "Give --data a folder of your own recordings.",
}

ACCENT = "uci-accent"
ACCENT_FILE = "accent-mfcc-data-1.csv"
ACCENT_SHA256 = "f23ce6ae82578895e7e6a5d3cbe49b2d27423782f568b3d5ff11bdd66cf27b60"
ACCENT_PAGE = "https://archive.ics.uci.edu/dataset/518/speaker+accent+recognition"
ACCENT_URL = "https://archive.ics.uci.edu/static/public/518/speaker+accent+recognition.zip"
ACCENT_ROWS = 329
# CRC-32 of each feature column in single precision, which survives any format's rounding.
_ACCENT_COLUMNS = {
    0x5819535E, 0x238B263F, 0x434FE609, 0x6195EBB5, 0xD904DD30, 0xC366BDBC,
    0x0396A9AB, 0x61B024E9, 0x80147FDC, 0xEE32D828, 0x1C149EB9, 0xEECBDBDD,
}  # fmt: skip
_TIMEOUT_SECONDS = (4, 30)
"""To connect, and between bytes."""


def sentences() -> Sheet:
    """The table of sentences, as `features` would write it. Each number is stored in one byte."""
    with np.load(SENTENCES_PATH, allow_pickle=False) as file:
        stored = dict(file)
    X = stored["lowest"] + stored["step"].astype(float) * stored["codes"]
    settings = stored["settings"].item()
    features = [name for each in from_text(settings, SENTENCES) for name in each.columns()]
    texts = {name: stored[name].tolist() for name in ("accent", "speaker")}
    texts[stamp.COLUMN] = [settings] * len(X)
    columns = [Column(name, pa.array(cells, pa.large_string())) for name, cells in texts.items()]
    columns += [Column(name, pa.array(values)) for name, values in zip(features, X.T, strict=True)]
    return Sheet(SENTENCES, columns, np.arange(len(X)) + 1, "row")


def accent_path() -> Path:
    """The checked accent table in the data folder, downloaded first if it is absent."""
    path = _data_folder() / ACCENT_FILE
    if not path.exists():
        _download(path)
    elif not _is_published(path.read_bytes()):
        raise InputError(
            f"{path} is not the published accent table (its SHA-256 differs); "
            "delete it to download it again, or give its path to `data` to read it as it is"
        )
    return path


def inferred_speakers(columns: Iterable[np.ndarray]) -> np.ndarray | None:
    """Each row's speaker, if a column shows these to be the accent table's rows in their order.

    The table names no speakers. Its paper reports 22 of them saying 15 words each, and its rows
    fall into one block of 14 and 21 blocks of 15, each of one accent.
    """
    for values in columns:
        if len(values) != ACCENT_ROWS:
            break
        with np.errstate(over="ignore"):
            if zlib.crc32(values.astype("<f4").tobytes()) in _ACCENT_COLUMNS:
                return (np.arange(ACCENT_ROWS) + 1) // 15
    return None


def _data_folder() -> Path:
    if folder := os.environ.get("ACCENTSEP_DATA_DIR"):
        return Path(folder).expanduser()
    import pooch

    return Path(pooch.os_cache("accentsep"))


def _is_published(content: bytes) -> bool:
    return hashlib.sha256(content).hexdigest() == ACCENT_SHA256


def _download(path: Path) -> None:
    import pooch

    def failure(cause: str) -> InputError:
        return InputError(
            f"The accent table could not be downloaded ({cause}); "
            f"get {ACCENT_FILE} from {ACCENT_PAGE} and put it at {path}"
        )

    archive = io.BytesIO()
    try:
        pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)(ACCENT_URL, archive, None)
        with zipfile.ZipFile(archive) as members:
            names = [name for name in members.namelist() if Path(name).name == ACCENT_FILE]
            content = members.read(names[0]) if names else b""
    except OSError as error:
        response = getattr(error, "response", None)
        cause = "no connection" if response is None else f"HTTP status {response.status_code}"
        raise failure(cause) from None
    except (zipfile.BadZipFile, zlib.error):
        raise failure("the reply is not a zip archive") from None
    if not _is_published(content):
        raise failure("the archive holds no file with the published SHA-256")
    try:
        write_whole(path, content)
    except OSError as error:
        raise InputError(
            f"Cannot write {path} ({error.strerror}); set ACCENTSEP_DATA_DIR to a writable folder"
        ) from None
    console.note(f"Downloaded the accent table (Ma and Fokoué 2014, UCI) to {path}.")
