"""Recordings as a table with a row for each: a user's manifest, or one made from a folder."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from accentsep.audio.feature_sets import FeatureSet
from accentsep.audit import names
from accentsep.audit.columns import why_not_feature
from accentsep.data import formats, stamp
from accentsep.data.sheet import Column, Sheet, quote
from accentsep.errors import InputError, as_flags
from accentsep.runtime.console import count, listing

_LEVELS = ("label", "speaker")


class Manifest(NamedTuple):
    sheet: Sheet
    files: Column
    """The sheet's column of paths, as written."""
    paths: list[Path]
    times: Sequence[Column] = ()
    """The columns of starts and ends, if the rows are stretches of recordings."""
    passed_over: int = 0
    """How many of a folder's files are not audio."""

    def stretch(self, row: int) -> tuple[float, float] | None:
        """The row's start and end in seconds, if it has them."""
        times = [c.values[row] / (1000 if names.is_milliseconds(c.name) else 1) for c in self.times]
        return (times[0], times[1]) if times else None

    def locate(self, row: int) -> str:
        """The row's path, with its stretch as a media fragment: talk.wav#t=0.5,1.0."""
        stretch = self.stretch(row)
        return f"{self.paths[row]}" + (f"#t={stretch[0]},{stretch[1]}" if stretch else "")


def is_audio(path: Path) -> bool:
    """Whether the path is a recording or a folder, rather than a table."""
    if os.path.isfile(path) and not formats.starts_like_table(path):  # noqa: PTH113 (never raises)
        return _is_recording(path)
    return os.path.isdir(path)  # noqa: PTH112


def is_manifest(sheet: Sheet, path: Path) -> bool:
    """Whether a table lists recordings and has no measurements of them."""
    numeric = [c for c in sheet.columns if c.is_numeric and not names.is_about_recording(c.name)]
    return (
        not stamp.column(sheet)
        and len(numeric) <= 3
        and all(why_not_feature(sheet, c) or (c.is_whole and c.distinct <= 10) for c in numeric)
        and path_column(sheet, path) is not None
    )


def path_column(sheet: Sheet, path: Path) -> Column | None:
    """The first column that names a recording which exists, in its first rows."""
    for column in sheet.columns:
        cells = [] if column.is_numeric else column.text[:100].to_pylist()
        if any(_is_recording(_beside(path, cell)) for cell in cells):
            return column
    return None


def find(source: Path) -> Manifest:
    """The recordings in a folder or a manifest, or the single one at `source`."""
    from accentsep.audio.folders import find_recordings

    if not os.path.exists(source):  # noqa: PTH110 (never raises)
        raise InputError(f"{source} does not exist; give a folder or a manifest of recordings")
    if not is_audio(source):
        return from_table(formats.read_file(source, manifest=True), source)
    root = source if source.is_dir() else source.parent
    paths, others = find_recordings(source) if source.is_dir() else ([source], [])
    passed = listing((path.relative_to(root).as_posix() for path in others), 5)
    if not paths:
        raise InputError(f"{source} holds no recordings ({passed or 'no files'}); check the path")
    parts = [path.relative_to(root).parts for path in paths]
    columns = [_text("file", ["/".join(part) for part in parts])]
    depths = {len(part) - 1 for part in parts}
    if len(depths) == 1 and max(depths) <= len(_LEVELS):
        columns += [_text(_LEVELS[at], [part[at] for part in parts]) for at in range(max(depths))]
    sheet = Sheet(source.resolve().name, columns, np.arange(len(paths)) + 1, "file", in_memory=True)
    if others:
        sheet.notes.append(f"Passed over {count(len(others), 'file')} without audio: {passed}.")
    return Manifest(sheet, columns[0], paths, passed_over=len(others))


def from_table(sheet: Sheet, path: Path) -> Manifest:
    named = (column for column in sheet.columns if names.is_file(column.name))
    files = path_column(sheet, path) or next(named, None)
    if files is None or _is_recording(_beside(path, files.name)):
        raise InputError(
            f"{sheet.name} has no named column of recordings; give a folder, or a manifest whose "
            "header names a column of paths, absolute or relative to the manifest"
        )
    times = [c for test in (names.is_start, names.is_end) for c in sheet.columns if test(c.name)]
    if len(times) == 1 and not times[0].is_numeric:
        times = []
    if times and [names.is_start(column.name) for column in times] != [True, False]:
        raise InputError(
            f"{sheet.name} has {listing(times)}, but a stretch needs one start and one end; "
            "give both, or rename the columns to measure whole recordings"
        )
    rows = Counter(zip(*(column.text.to_pylist() for column in (files, *times)), strict=True))
    if twice := [quote(row[0]) for row, seen in rows.items() if row[0] and seen > 1]:
        raise InputError(
            f"{sheet.name} lists {listing(twice, 3)} more than once; give each recording one row, "
            "or each row its own stretch in the columns start and end"
        )
    return Manifest(sheet, files, [_beside(path, cell) for cell in files.text.to_pylist()], times)


def measure(
    manifest: Manifest,
    sets: Sequence[FeatureSet],
    missing: str,
    workers: int | None = None,
    needed: Sequence[Column] = (),
) -> tuple[np.ndarray, np.ndarray]:
    """The features of the usable rows, and the mask that picks those from the manifest.

    A row is usable if its sound can be measured and it has text in the `needed` columns.
    """
    from accentsep.audio import extraction

    usable = manifest.sheet.usable_rows(manifest.times, [manifest.files, *needed], missing)
    clips = [
        (manifest.paths[row], manifest.stretch(row)) for row in np.flatnonzero(usable).tolist()
    ]
    results = extraction.measure(clips, sets, workers)
    outcomes = zip(clips, results, strict=True)
    faults = [f"{path} {result}" for (path, _), result in outcomes if isinstance(result, str)]
    if len(faults) == len(results):
        raise InputError(f"No recording can be used: {listing(faults, 3)}; check the files")
    if faults and missing != "drop":
        raise InputError(
            f"{listing(faults, 5)}; mend or remove {'them' if faults[1:] else 'it'}, "
            "or leave such files out with `missing='drop'`"
        )
    if faults:
        left_out = f"Left out {count(len(faults), 'recording')}: {listing(faults, 20)}."
        manifest.sheet.notes.append(as_flags(left_out))
    usable[usable] = [not isinstance(result, str) for result in results]
    return np.array([result for result in results if not isinstance(result, str)]), usable


def _beside(manifest: Path, cell: str) -> Path:
    """Paths are relative to the manifest's folder, with either kind of slash."""
    return manifest.parent / cell.replace("\\", "/")


def _is_recording(path: Path) -> bool:
    if not os.path.isfile(path):  # noqa: PTH113 (never raises)
        return False
    from accentsep.audio.decoding import is_recording

    return is_recording(path)


def _text(name: str, cells: list[str]) -> Column:
    printable = [os.fsencode(cell).decode(errors="replace") for cell in cells]
    return Column(name, pa.array(printable, pa.large_string()), nominal=True)
