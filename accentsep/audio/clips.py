"""Cuts a decoded recording into stretches and windows, and measures one."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from accentsep.audio.decoding import to_mono
from accentsep.audio.feature_sets import FeatureSet
from accentsep.errors import InputError

Stretch = tuple[float, float]
"""Start and end in seconds."""
Outcome = np.ndarray | str
"""The features, or what is wrong."""

_END_TOLERANCE_SECONDS = 0.05


class Windows(NamedTuple):
    length: float
    hop: float


def cut(seconds: float, stretch: Stretch | None, windows: Windows | None) -> list[Stretch]:
    """What to measure of a recording of this length. Less than one window is measured whole."""
    start, end = stretch or (0, seconds)
    if end == -1:  # Kaldi's mark for the end of the recording
        end = seconds
    if end > seconds + _END_TOLERANCE_SECONDS > end - start > seconds - _END_TOLERANCE_SECONDS:
        start, end = 0, seconds  # as in UrbanSound8K, the times say where the file was cut from
    if not 0 <= start < min(end, seconds) or end > seconds + _END_TOLERANCE_SECONDS:
        raise InputError(f"is not a stretch of its {seconds:g} s")
    if not windows or end - start <= windows.length:
        return [(start, end)]
    last = end - windows.length + min(windows.length / 100, _END_TOLERANCE_SECONDS)
    starts = np.arange(start, last, windows.hop).tolist()
    return [(round(at, 6), round(at + windows.length, 6)) for at in starts]


def extract(features: FeatureSet, channels: np.ndarray, rate: int, stretch: Stretch) -> Outcome:
    channels = channels[round(stretch[0] * rate) : round(stretch[1] * rate)]
    if not len(channels):
        return "is silent"
    try:
        row = np.asarray(features.extract(to_mono(channels, rate, features.sample_rate)), float)
    except InputError as error:
        return str(error)
    return row if np.isfinite(row).all() else "gives features that are not finite"


def join(outcomes: list[Outcome]) -> Outcome:
    """Several sets' features as one row, or the first fault."""
    faults = [outcome for outcome in outcomes if isinstance(outcome, str)]
    return faults[0] if faults else np.concatenate(outcomes)


def lowest_rate(sets: Iterable[FeatureSet]) -> int:
    """Recordings made at a lower rate are refused."""
    return max(0 if each.upsamples else each.sample_rate for each in sets)
