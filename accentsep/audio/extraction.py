"""Measures recordings with feature sets, in parallel, and only where the cache has nothing."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache as once
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from accentsep.audio import cache, clips
from accentsep.audio.clips import Outcome, Stretch, Windows
from accentsep.audio.decoding import decode
from accentsep.audio.feature_sets import FeatureSet
from accentsep.errors import InputError
from accentsep.runtime.workers import LIBRARY_BYTES, map_processes, worker_count

Clip = tuple[Path, Stretch | None]
"""A recording, or a stretch of one."""
Measured = list[tuple[Stretch | None, Outcome]]
"""A clip's windows, or else the clip itself, each with its outcome."""

_BYTES_PER_BYTE = 30
"""Decoded and mixed down, a compressed file takes about this many times its size."""
_BATCH_SECONDS = 0.2


class _File(NamedTuple):
    path: Path
    digest: str
    stretches: list[Stretch | None]


class _NotCached(Exception):
    pass


def measure(
    sources: Sequence[Clip],
    sets: Sequence[FeatureSet],
    workers: int | None = None,
    windows: Windows | None = None,
) -> list[Measured]:
    """What each clip gives. Each file is decoded once at most."""
    stretches: dict[Path, list[Stretch | None]] = {}
    for path, stretch in sources:
        # Workers outlive a job, and keep the working folder that they started in.
        stretches.setdefault(path.absolute(), []).append(stretch)
    files = [_File(path, _digest(path), own) for path, own in stretches.items()]
    job = _Job(list(sets), [len(each.columns()) for each in sets], windows, cache.location())
    done = job.run(files, cached_only=True)
    if pending := [file for file in files if file.path not in done]:
        done |= _in_parallel(job, pending, workers)
    outcomes = {path: iter(measured) for path, measured in done.items()}
    return [next(outcomes[path.absolute()]) for path, _ in sources]


def _digest(path: Path) -> str:
    """Of the file's content. An unreadable file has none, and decoding it then says why."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""


@dataclass
class _Job:
    sets: list[FeatureSet]
    widths: list[int]
    windows: Windows | None
    cache: tuple[Path, float]

    def run(self, files: list[_File], cached_only: bool = False) -> dict[Path, list[Measured]]:
        done = {}
        with cache.opened(*self.cache) as store:
            for file in files:
                try:
                    done[file.path] = self._measure(file, store, cached_only)
                except InputError as error:
                    done[file.path] = [[(None, str(error))]] * len(file.stretches)
                except _NotCached:
                    continue
        return done

    def _measure(self, file: _File, store: Any, cached_only: bool) -> list[Measured]:
        lowest_rate = clips.lowest_rate(self.sets)

        @once
        def sound() -> tuple[np.ndarray, int]:
            if cached_only:
                raise _NotCached
            return decode(file.path, lowest_rate)

        def outcome(features: FeatureSet, width: int, stretch: Stretch) -> Outcome:
            key = f"{file.digest} {stretch[0]:.6f} {stretch[1]:.6f} {features.cache_key()}"
            kept = store.get(key, b"")
            if isinstance(kept, bytes) and len(kept) < 8 * width:
                row = clips.extract(features, *sound(), stretch)
                store[key] = kept = row if isinstance(row, str) else row.tobytes()
            return kept if isinstance(kept, str) else np.frombuffer(kept)[:width]

        def measured(stretch: Stretch | None) -> Measured:
            try:
                parts = clips.cut(seconds, stretch, self.windows)
            except InputError as error:
                return [(stretch, str(error))]
            sets = list(zip(self.sets, self.widths, strict=True))
            return [(part, clips.join([outcome(*each, part) for each in sets])) for part in parts]

        if (seconds := store.get(length := f"{file.digest} seconds from {lowest_rate} Hz")) is None:
            store[length] = seconds = len(sound()[0]) / sound()[1]
        return [measured(stretch) for stretch in file.stretches]


def _in_parallel(job: _Job, files: list[_File], workers: int | None) -> dict[Path, list[Measured]]:
    sizes = [file.path.stat().st_size if file.digest else 0 for file in files]
    memory = LIBRARY_BYTES + sum(each.prepare() for each in job.sets) + max(sizes) * _BYTES_PER_BYTE
    # The first file pays for imports, and the second shows how long the others will take.
    done = job.run(files[:1])
    started = time.perf_counter()
    done |= job.run(files[1:2])
    seconds = (time.perf_counter() - started) * sum(sizes[2:]) / (sum(sizes[1:2]) or 1)
    step = max(1, int(len(files) * _BATCH_SECONDS / max(seconds, _BATCH_SECONDS)))
    batches = [files[start : start + step] for start in range(2, len(files), step)]
    workers = worker_count(workers, memory, seconds)
    for batch in map_processes(job.run, batches, workers, "Batches of recordings"):
        done |= batch
    return done
