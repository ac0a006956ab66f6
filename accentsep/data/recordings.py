"""Finds recordings in a folder or a manifest, and measures them in parallel."""

import os
import re
from collections import Counter
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from accentsep.data import formats, names, stamp
from accentsep.data.roles import why_not_feature
from accentsep.data.sheet import Column, Sheet, quote
from accentsep.errors import InputError
from accentsep.runtime import console
from accentsep.runtime.console import listing
from accentsep.runtime.workers import map_processes, worker_count
from accentsep.settings.data import AudioOptions

# The last five cannot be read. They are listed so that such files are named, not passed over.
_SUFFIX = r"\.(wave?|flac|og[ga]|opus|mp3|aiff?|m4a|aac|wma|webm|amr)$"
_LEVELS = ("label", "speaker")
_BYTES_PER_BYTE = 30
"""Decoded and mixed down, a compressed file takes about this many times its size."""
_WORKER_BYTES = 200_000_000
_FILE_OVERHEAD_BYTES = 50_000
"""Opening a file and setting up its filter bank cost as much as this many bytes of sound."""
_BATCH_BYTES = 5_000_000
_BATCHES_WORTH_PROCESSES = 60


class Recordings(NamedTuple):
    paths: list[Path]
    sheet: Sheet
    """A row for each path: the manifest, or the names of the folders above the file."""
    files: Column
    """The sheet's column of paths, as written."""


def is_audio(path: Path) -> bool:
    """Whether the path is a recording or a folder, rather than a table."""
    return os.path.isdir(path) or _has_audio_suffix(path.name)  # noqa: PTH112 (never raises)


def is_manifest(sheet: Sheet) -> bool:
    """Whether a table lists recordings and has no measurements of them."""
    if stamp.column(sheet) or _path_column(sheet) is None:
        return False
    numeric = [column for column in sheet.columns if column.is_numeric]
    numeric = [column for column in numeric if not names.is_about_recording(column.name)]
    return len(numeric) <= 3 and all(
        why_not_feature(sheet, column) or (column.is_whole and column.distinct <= 10)
        for column in numeric
    )


def find(source: Path) -> Recordings:
    """The recordings in a folder or a manifest, or the single one at `source`."""
    if not os.path.exists(source):  # noqa: PTH110 (never raises)
        raise InputError(f"{source} does not exist; give a folder or a manifest of recordings")
    if not is_audio(source):
        return from_manifest(formats.read_file(source, manifest=True), source)
    root, paths = (source, _walk(source)) if source.is_dir() else (source.parent, [source])
    if not paths:
        raise InputError(f"{source} holds no WAV, FLAC, Ogg or MP3 files; check the path")
    parts = [path.relative_to(root).parts for path in paths]
    columns = [_text("file", ["/".join(part) for part in parts])]
    depths = {len(part) - 1 for part in parts}
    if len(depths) == 1 and max(depths) <= len(_LEVELS):
        columns += [_text(_LEVELS[at], [part[at] for part in parts]) for at in range(max(depths))]
    lines = np.arange(len(paths)) + 1
    sheet = Sheet(source.resolve().name, columns, lines, "file", in_memory=True)
    return Recordings(paths, sheet, columns[0])


def from_manifest(sheet: Sheet, path: Path) -> Recordings:
    """Paths are relative to the manifest's folder, with either kind of slash."""
    files = _path_column(sheet) or next((c for c in sheet.columns if names.is_file(c.name)), None)
    if files is None or _has_audio_suffix(files.name):
        raise InputError(
            f"{sheet.name} has no named column of recordings; give a folder, or a manifest whose "
            "header names a path column"
        )
    written = files.text.to_pylist()
    if twice := [quote(cell) for cell, times in Counter(written).items() if cell and times > 1]:
        raise InputError(
            f"{sheet.name} lists {listing(twice, 3)} more than once; "
            "each recording is measured whole, so give it one row"
        )
    return Recordings([path.parent / cell.replace("\\", "/") for cell in written], sheet, files)


def measure(
    found: Recordings,
    options: AudioOptions,
    missing: str,
    workers: int | None = None,
    needed: tuple[Column, ...] = (),
) -> tuple[np.ndarray, np.ndarray]:
    """The features of the usable recordings, and the mask that picks those from `found`.

    A recording is usable if it can be read, is not silent and has text in the `needed` columns.
    """
    usable = found.sheet.usable_rows([], [found.files, *needed], missing)
    paths = [path for path, kept in zip(found.paths, usable, strict=True) if kept]
    sizes = np.array([path.stat().st_size if path.is_file() else 0 for path in paths])
    # The filter bank holds the interpreter lock, so only processes help, and only with long work.
    batch_of = np.cumsum(sizes + _FILE_OVERHEAD_BYTES) // _BATCH_BYTES
    edges = [0, *np.flatnonzero(np.diff(batch_of)) + 1, len(paths)]
    batches = [paths[start:end] for start, end in pairwise(edges)]
    workers = worker_count(workers, _WORKER_BYTES + int(sizes.max()) * _BYTES_PER_BYTE)
    workers = workers if batch_of[-1] >= _BATCHES_WORTH_PROCESSES else 1
    done = map_processes(partial(_attempt, options), batches, workers, "Batches of recordings")
    results = [result for batch in done for result in batch]
    faults = [result for result in results if isinstance(result, str)]
    if len(faults) == len(results):
        raise InputError(f"No recording can be used: {listing(faults, 3)}; check the files")
    if faults and missing != "drop":
        raise InputError(
            f"{listing(faults, 5)}; mend or remove {'them' if faults[1:] else 'it'}, "
            "or leave such files out with --missing drop"
        )
    if faults:
        found.sheet.notes.append(
            f"Left out {console.count(len(faults), 'recording')}: {listing(faults, 20)}."
        )
    usable[usable] = [not isinstance(result, str) for result in results]
    return np.array([result for result in results if not isinstance(result, str)]), usable


def _attempt(options: AudioOptions, paths: list[Path]) -> list[np.ndarray | str]:
    """Each recording's features, or what is wrong with it."""
    from accentsep.data.mfcc import statistics

    results: list[np.ndarray | str] = []
    for path in paths:
        try:
            results.append(statistics(path, options))
        except InputError as error:
            results.append(f"{path} {error}")
    return results


def _has_audio_suffix(name: str) -> bool:
    return re.search(_SUFFIX, name, re.IGNORECASE) is not None


def _walk(folder: Path) -> list[Path]:
    """Recordings at any depth, through links too, without hidden files and folders."""

    def refuse(error: OSError) -> None:
        raise InputError(f"Cannot list {error.filename} ({error.strerror}); check its permissions")

    paths = []
    for here, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        above = {Path(here).resolve(), *(parent.resolve() for parent in Path(here).parents)}
        folders[:] = [
            name
            for name in folders
            if not name.startswith((".", "__MACOSX")) and Path(here, name).resolve() not in above
        ]
        paths += [Path(here, name) for name in files if name[0] != "." and _has_audio_suffix(name)]
    return sorted(paths)


def _text(name: str, cells: list[str]) -> Column:
    printable = [os.fsencode(cell).decode(errors="replace") for cell in cells]
    return Column(name, pa.array(printable, pa.large_string()), nominal=True)


def _path_column(sheet: Sheet) -> Column | None:
    for column in sheet.columns:
        if not column.is_numeric:
            top = column.text[:100]
            if 2 * pc.match_substring_regex(top, _SUFFIX, ignore_case=True).true_count > len(top):
                return column
    return None
