"""Recordings given to an MLflow model. This uses no cache and no workers, and so needs neither."""

import base64
import binascii
import io
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from accentsep.audio import clips, settings
from accentsep.audio.decoding import decode
from accentsep.errors import InputError


def measure(
    recordings: Iterable[Any], audio: Mapping[str, Any], features: Sequence[str]
) -> list[np.ndarray]:
    """For each recording, the model's features: one row, or a row for each of its windows."""
    sets, positions = settings.needed_by(audio, features)
    windows = clips.Windows(audio["window"], audio["window"]) if "window" in audio else None
    for each in sets:
        each.prepare()
    tables = []
    for number, recording in enumerate(recordings, 1):
        try:
            channels, rate = decode(_content(recording), clips.lowest_rate(sets))
            outcomes = [
                clips.join([clips.extract(each, channels, rate, stretch) for each in sets])
                for stretch in clips.cut(len(channels) / rate, None, windows)
            ]
            if not (rows := [row for row in outcomes if not isinstance(row, str)]):
                raise InputError(outcomes[0])
        except InputError as error:
            raise InputError(f"Recording {number} {error}") from None
        tables.append(np.array(rows)[:, positions])
    return tables


def _content(recording: Any) -> Path | io.BytesIO:
    # Text is never taken as a path, or a request could make a server open its own files.
    if isinstance(recording, os.PathLike):
        return Path(recording)
    if isinstance(recording, bytes | bytearray):
        return io.BytesIO(recording)
    try:
        return io.BytesIO(base64.b64decode("".join(str(recording).split()), validate=True))
    except (binascii.Error, ValueError):
        raise InputError(
            "is not a file's content; give bytes, their base64 text, or a pathlib.Path"
        ) from None
