"""Measures recordings with feature sets, in parallel, and only where the cache has nothing.

Workers only compute. This process reads and writes the cache, and sends a cluster the recordings.
"""

import hashlib
import io
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from accentsep.audio import cache, clips
from accentsep.audio.clips import Outcome, Stretch, Windows
from accentsep.audio.decoding import decode, duration
from accentsep.audio.feature_sets import FeatureSet
from accentsep.errors import InputError
from accentsep.runtime.console import progress
from accentsep.runtime.workers import LIBRARY_BYTES, stream, worker_count

Clip = tuple[Path, Stretch | None]
"""A recording, or a stretch of one."""
Measured = list[tuple[Stretch | None, Outcome]]
"""A clip's windows, or else the clip itself, each with its outcome."""
Entries = dict[str, Any]
"""What the cache keeps of a file: its length, and each set's features of each stretch."""

_BYTES_PER_BYTE = 30
"""Decoded and mixed down, a compressed file takes about this many times its size."""
_DECODING_COST = 0.003
_BATCH_SECONDS = 0.2


@dataclass
class _File:
    path: Path
    stretches: dict[int, Stretch | None] = field(default_factory=dict)
    """By the clip's position among those that were asked for."""
    digest: str = ""
    content: io.BytesIO | None = None
    """For a worker that cannot open the path."""


def measure(
    sources: Sequence[Clip],
    sets: Sequence[FeatureSet],
    workers: int | None = None,
    windows: Windows | None = None,
    scheduler: str | None = None,
) -> Iterator[tuple[int, Measured]]:
    """Each clip's position and what it gives, in any order. Each file is decoded once at most."""
    files: dict[Path, _File] = {}
    for position, (path, stretch) in enumerate(sources):
        # Workers outlive a job, and keep the working folder that they started in.
        files.setdefault(path.absolute(), _File(path.absolute())).stretches[position] = stretch
    job = _Job({each: len(each.columns()) for each in sets}, windows)
    pending, needed = [], set[FeatureSet]()
    with cache.opened() as store:
        for file in files.values():
            try:
                with file.path.open("rb") as content:
                    file.digest = hashlib.file_digest(content, "sha256").hexdigest()
            except OSError as error:
                yield from job.outcomes(file, f"cannot be opened ({error.strerror})")
                continue
            lacking = job.lacking(file, entries := job.cached(file, store))
            if lacking or job.length_key(file) not in entries:
                pending.append(file)
                needed |= lacking
            else:
                yield from job.outcomes(file, entries)
        if not pending:
            return
        with closing(_compute(job, needed, pending, store, workers, scheduler)) as results:
            bar = progress(results, "Recordings", total=len(pending), leave=False)
            for result, file in zip(bar, pending, strict=True):
                for key, value in () if isinstance(result, str) else result.items():
                    store.set(key, value)
                yield from job.outcomes(file, result)


@dataclass
class _Job:
    widths: dict[FeatureSet, int]
    windows: Windows | None

    def cached(self, file: _File, store: Any) -> Entries:
        lengths = (self.length_key(file), _length_key(file, 0))
        entries = {key: seconds for key in lengths if (seconds := store.get(key))}
        for key, features, _ in self._needs(file, entries) if entries else ():
            kept = store.get(key, b"")
            if isinstance(kept, str) or len(kept) >= 8 * self.widths[features]:
                entries[key] = kept
        return entries

    def lacking(self, file: _File, entries: Entries) -> set[FeatureSet]:
        """The sets that still have something to measure in the file."""
        if not entries:
            return set(self.widths)
        return {features for key, features, _ in self._needs(file, entries) if key not in entries}

    def run(self, batch: list[tuple[_File, Entries]]) -> list[Entries | str]:
        """For each file, its entries with the missing ones added, or what is wrong with it."""
        return [self._complete(*each) for each in batch]

    def _complete(self, file: _File, entries: Entries) -> Entries | str:
        for features in self.lacking(file, entries):
            features.prepare()
        try:
            channels, rate = decode(file.content or file.path, clips.lowest_rate(self.widths))
        except InputError as error:
            return str(error)
        lengths = (self.length_key(file), _length_key(file, 0))
        entries = entries | dict.fromkeys(lengths, len(channels) / rate)
        for key, features, stretch in self._needs(file, entries):
            if key not in entries:
                row = clips.extract(features, channels, rate, stretch)
                entries[key] = row if isinstance(row, str) else row.tobytes()
        return entries

    def outcomes(self, file: _File, entries: Entries | str) -> Iterator[tuple[int, Measured]]:
        def row(kept: Entries, part: Stretch) -> Outcome:
            own = [(kept[_key(file, each, part)], width) for each, width in self.widths.items()]
            return clips.join([v if isinstance(v, str) else np.frombuffer(v)[:n] for v, n in own])

        for position, stretch in file.stretches.items():
            if isinstance(entries, str):
                yield position, [(None, entries)]
            elif isinstance(parts := self._cut(file, entries, stretch), str):
                yield position, [(stretch, parts)]
            else:
                yield position, [(part, row(entries, part)) for part in parts]

    def _needs(self, file: _File, entries: Entries) -> Iterator[tuple[str, FeatureSet, Stretch]]:
        for stretch in file.stretches.values():
            if not isinstance(parts := self._cut(file, entries, stretch), str):
                yield from ((_key(file, s, part), s, part) for part in parts for s in self.widths)

    def _cut(self, file: _File, entries: Entries, stretch: Stretch | None) -> list[Stretch] | str:
        seconds = entries.get(self.length_key(file)) or entries[_length_key(file, 0)]
        try:
            return clips.cut(seconds, stretch, self.windows)
        except InputError as error:
            return str(error)

    def length_key(self, file: _File) -> str:
        return _length_key(file, clips.lowest_rate(self.widths))


def _length_key(file: _File, lowest_rate: int) -> str:
    """An entry under it also says that the file was recorded at this rate or above."""
    return f"{file.digest} seconds from {lowest_rate} Hz"


def _key(file: _File, features: FeatureSet, stretch: Stretch) -> str:
    return f"{file.digest} {stretch[0]:.6f} {stretch[1]:.6f} {features.cache_key()}"


def _compute(
    job: _Job,
    sets: set[FeatureSet],
    files: list[_File],
    store: Any,
    requested: int | None,
    scheduler: str | None,
) -> Generator[Entries | str, None, None]:
    """What `job.run` gives for each file: on the cluster, in other processes or in this one."""
    sample = files[:: len(files) // 10 + 1]
    sound = len(files) * np.mean([duration(file.path) for file in sample])
    overlap = job.windows.length / job.windows.hop if job.windows else 1
    seconds = sound * (_DECODING_COST + overlap * sum(each.cost() for each in sets))
    step, workers = max(1, int(len(files) * _BATCH_SECONDS / max(seconds, _BATCH_SECONDS))), 1
    if not scheduler:
        largest = max(file.path.stat().st_size for file in files) * _BYTES_PER_BYTE
        memory = LIBRARY_BYTES + largest + sum(each.memory() for each in sets)
        workers = min(worker_count(requested, memory, seconds), len(files))
    tasks = ((_with_content(f) if scheduler else f, job.cached(f, store)) for f in files)
    if scheduler or workers > 1:
        batches = iter(lambda: list(islice(tasks, step)), [])
        with closing(stream(job.run, batches, workers, scheduler)) as results:
            yield from chain.from_iterable(results)
        return
    for each in sets:
        each.prepare()  # its libraries must be loaded before their threads can be limited
    with threadpool_limits(requested):
        for task in tasks:
            yield from job.run([task])


def _with_content(file: _File) -> _File:
    content = io.BytesIO(file.path.read_bytes())
    content.name = file.path.name  # FFmpeg knows a format without a header by its suffix
    return replace(file, content=content)
