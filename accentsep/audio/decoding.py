"""Audio files to samples, through FFmpeg. A file's content gives its format.

The InputError for an unusable file says what is wrong, and leaves naming the file to the caller.
"""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from accentsep.errors import InputError

try:
    import av
    import soxr
except ImportError as error:
    raise InputError(
        f"Recordings need the audio extra ({error}); "
        "install it with pip install '.[audio]' in accentsep's source folder"
    ) from None

LONGEST_MINUTES = 600
MOST_BYTES = 4e9
"""Of decoded samples: nearly three hours of stereo at 48 kHz."""
_DAMAGED = "cannot be read as audio: it is damaged"
_DAMAGED_SHARE = 0.01
_LONGEST_VORBIS_BLOCK = 8192
_LAME_DELAY = 1105
"""Samples that the usual MP3 encoder and the decoder put before the sound."""


def is_recording(path: Path) -> bool:
    """Whether a file holds audio, or is named as if it did and so counts as a broken recording."""
    if _is_audio_suffix(path.suffix):
        return True
    if path.is_file():
        with suppress(InputError), _audio_stream(path):
            return True
    return False


@cache
def _is_audio_suffix(suffix: str) -> bool:
    """Whether FFmpeg would write audio into a single file with this suffix."""
    buffer = io.BytesIO()
    buffer.name = f"sound{suffix}"
    with suppress(ValueError), av.open(buffer, "w") as container:
        return container.default_audio_codec != "none" and not container.format.no_file
    return False


@contextmanager
def _audio_stream(source: Path | io.BytesIO) -> Iterator[Any]:
    # FFmpeg gets an open file and no protocols, so it cannot open what a playlist names.
    closed = {"protocol_whitelist": "none"}
    try:
        with (
            source.open("rb") if isinstance(source, Path) else source as file,
            av.open(file, "r", container_options=closed) as container,
        ):
            if not container.streams.audio or not container.streams.audio[0].codec_context:
                raise InputError("has no audio track that can be decoded")
            yield container.streams.audio[0]
    except av.FFmpegError:
        raise InputError("cannot be read as audio") from None
    except OSError as error:
        raise InputError(f"cannot be opened ({error.strerror})") from None


def header(path: Path) -> tuple[int, str]:
    """The rate in Hz at which a file was recorded, and its codec; 0 and "" if it is unreadable."""
    with suppress(InputError), _audio_stream(path) as stream:
        return _decoder(stream)[1], stream.codec_context.codec.canonical_name
    return 0, ""


def duration(path: Path) -> float:
    """The seconds that a file's header states, or 0."""
    with suppress(InputError), _audio_stream(path) as stream:
        return (stream.container.duration or 0) / av.time_base
    return 0


def decode(source: Path | io.BytesIO, lowest_rate: int = 0) -> tuple[np.ndarray, int]:
    """(samples, channels) float32, and their rate in Hz, from a file or its content."""
    pcm, first, to_float = bytearray(), None, av.AudioResampler("flt")
    packet_sizes: list[int] = []
    with _audio_stream(source) as stream:
        decoder, recorded_rate = _decoder(stream)
        if 0 < recorded_rate < lowest_rate:
            raise InputError(f"is sampled at {recorded_rate} Hz, below `sample_rate={lowest_rate}`")
        for frame in _frames(stream, decoder, packet_sizes):
            rate, width = frame.sample_rate, frame.layout.nb_channels
            first = first or frame
            if _kind(frame) != _kind(first):
                raise InputError("changes its sample rate or channels midway")
            pcm += b"".join(part.to_ndarray().tobytes() for part in to_float.resample(frame))
            if len(pcm) > 4 * rate * width * 60 * LONGEST_MINUTES:
                raise InputError(f"is longer than {LONGEST_MINUTES} minutes")
            if len(pcm) > MOST_BYTES:
                raise InputError(f"holds over {MOST_BYTES / 1e9:g} GB of samples")
        if first is None:
            raise InputError("is silent" if recorded_rate else "cannot be read as audio")
        channels = np.frombuffer(pcm, np.float32).reshape(-1, width)
        # FFmpeg skips the damaged parts of these two formats, which leaves a gap in the timestamps.
        numbered = stream.container.format.name in ("flac", "ogg")
        if numbered and (frame.pts or 0) - (first.pts or 0) > len(channels) * (1 + _DAMAGED_SHARE):
            raise InputError(_DAMAGED)
        if not np.isfinite(channels).all():
            raise InputError("holds samples that are not finite")
        return _without_padding(channels, stream, packet_sizes), rate


def _kind(frame: Any) -> tuple[int, str, str]:
    return frame.sample_rate, frame.layout.name, frame.format.name


def _frames(stream: Any, decoder: Any, packet_sizes: list[int]) -> Iterator[Any]:
    """The decoded frames. Undecodable packets at the end are padding or tags, not damage."""
    undecodable = lost = 0
    for packet in stream.container.demux(stream):
        packet_sizes.append(packet.size)
        try:
            yield from decoder.decode(packet)
        except av.FFmpegError:
            undecodable += packet.size
        else:
            lost = undecodable if packet.size else lost
    if lost > _DAMAGED_SHARE * sum(packet_sizes) or 0 < undecodable == sum(packet_sizes):
        raise InputError(_DAMAGED)


def _without_padding(channels: np.ndarray, stream: Any, packet_sizes: list[int]) -> np.ndarray:
    """Remove an encoder's padding in the two cases where FFmpeg leaves it."""
    kind = (stream.container.format.name, stream.codec_context.codec.canonical_name)
    excess = len(channels) - (stream.duration or len(channels))
    if kind == ("ogg", "vorbis") and 0 < excess < _LONGEST_VORBIS_BLOCK:
        return channels[:-excess]  # a file of one Ogg page
    if kind == ("mp3", "mp3") and not stream.start_time and len(set(packet_sizes)) > 4:
        return channels[_LAME_DELAY:]  # a variable bit rate, written to a pipe without its header
    return channels


def _decoder(stream: Any) -> tuple[Any, int]:
    """The stream's decoder, and the rate at which it was recorded."""
    own = stream.codec_context
    if own.name != "opus" or not own.extradata:
        return own, own.sample_rate
    # FFmpeg's own decoder moves narrowband speech's MFCCs away from the reference decoder's.
    reference: Any = av.CodecContext.create("libopus", "r")
    reference.extradata, reference.layout = own.extradata, own.layout
    reference.options = {"request_sample_fmt": "flt"}
    # Opus always decodes at 48 kHz. Its header has the rate before encoding.
    return reference, int.from_bytes(own.extradata[12:16], "little")


def to_mono(channels: np.ndarray, own_rate: int, rate: int) -> np.ndarray:
    """The channels' mean, without its offset, resampled to `rate`."""
    # A channel wired in opposite phase would cancel the others in a plain mean.
    products = channels.T @ channels
    signs = np.copysign(np.float32(1), products[products.diagonal().argmax()])
    mono = channels @ signs / len(signs)
    return soxr.resample(mono - np.median(mono), own_rate, rate)
