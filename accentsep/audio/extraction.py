"""Measures recordings, or stretches of them, with feature sets, in parallel."""

import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from accentsep.audio.decoding import decode, to_mono
from accentsep.audio.feature_sets import FeatureSet
from accentsep.errors import InputError
from accentsep.runtime.workers import map_processes, worker_count

Stretch = tuple[float, float] | None
"""Start and end in seconds, or None for the whole recording."""
Outcome = np.ndarray | str
"""The features, or what is wrong."""

_BYTES_PER_BYTE = 30
"""Decoded and mixed down, a compressed file takes about this many times its size."""
_WORKER_BYTES = 200_000_000
_BATCH_SECONDS = 0.2
_END_TOLERANCE_SECONDS = 0.05


def measure(
    clips: Sequence[tuple[Path, Stretch]], sets: Sequence[FeatureSet], workers: int | None = None
) -> list[Outcome]:
    """An outcome for each clip. Each file is decoded once."""
    stretches: dict[Path, list[Stretch]] = {}
    for path, stretch in clips:
        # Workers outlive a job, and keep the working folder that they started in.
        stretches.setdefault(path.absolute(), []).append(stretch)
    files, work = list(stretches.items()), partial(_measure_files, sets)
    sizes = [path.stat().st_size if path.is_file() else 0 for path in stretches]

    # The first file pays for imports, and the second shows how long the others will take.
    done = work(files[:1])
    started = time.perf_counter()
    done += work(files[1:2])
    seconds = (time.perf_counter() - started) * sum(sizes[2:]) / (sum(sizes[1:2]) or 1)
    step = max(1, int(len(files) * _BATCH_SECONDS / max(seconds, _BATCH_SECONDS)))
    batches = [files[start : start + step] for start in range(2, len(files), step)]
    workers = worker_count(workers, _WORKER_BYTES + max(sizes) * _BYTES_PER_BYTE, seconds)
    for batch in map_processes(work, batches, workers, "Batches of recordings"):
        done += batch
    outcomes = dict(zip(stretches, map(iter, done), strict=True))
    return [next(outcomes[path.absolute()]) for path, _ in clips]


def _measure_files(
    sets: Sequence[FeatureSet], files: list[tuple[Path, list[Stretch]]]
) -> list[list[Outcome]]:
    lowest_rate = max(0 if each.upsamples else each.sample_rate for each in sets)
    outcomes: list[list[Outcome]] = []
    for path, stretches in files:
        try:
            channels, rate = decode(path, lowest_rate)
        except InputError as error:
            outcomes.append([str(error)] * len(stretches))
        else:
            outcomes.append([_extract(sets, channels, rate, stretch) for stretch in stretches])
    return outcomes


def _extract(
    sets: Sequence[FeatureSet], channels: np.ndarray, rate: int, stretch: Stretch
) -> Outcome:
    length = len(channels) / rate
    start, end = stretch or (0, length)
    where = f"from {start:g} to {end:g} s " if stretch else ""
    channels = channels[round(start * rate) : round(end * rate)]
    if start < 0 or end > length + _END_TOLERANCE_SECONDS or end <= start or not len(channels):
        return f"{where}is not a stretch of its {length:g} s"
    try:
        parts = [each.extract(to_mono(channels, rate, each.sample_rate)) for each in sets]
    except InputError as error:
        return f"{where}{error}"
    row = np.concatenate(parts, dtype=float)
    return row if np.isfinite(row).all() else f"{where}gives features that are not finite"
