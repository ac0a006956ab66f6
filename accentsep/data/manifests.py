"""Recordings as a table with a row for each, or for each stretch of one."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from accentsep.audit import names
from accentsep.audit.columns import why_not_feature
from accentsep.data import formats, stamp
from accentsep.data.sheet import Column, Sheet, quote
from accentsep.errors import InputError
from accentsep.runtime.console import listing

_USUAL_FOLDERS = (".", "clips", "audio", "wav", "wavs")
"""Where published corpora keep the files that a manifest names, relative to it."""


class Manifest(NamedTuple):
    sheet: Sheet
    """It always has the column `path`."""
    files: Column
    """The sheet's column of paths, as written."""
    paths: list[Path]
    times: Sequence[Column] = ()
    """The columns of starts and ends, if the rows are stretches of recordings."""
    passed_over: int = 0
    """How many of a folder's files are not audio."""

    def about(self) -> list[Column]:
        """The columns that say something else than where a row's sound is."""
        places = (self.files, self.sheet.named("path"), *self.times)
        return [column for column in self.sheet.columns if column not in places]

    def stretch(self, row: int) -> tuple[float, float] | None:
        """The row's start and end in seconds, if it has them."""
        times = [c.values[row] / (1000 if names.is_milliseconds(c.name) else 1) for c in self.times]
        return (times[0], times[1]) if times else None

    def locate(self, row: int) -> str:
        """The row's path, with its stretch as a media fragment: talk.wav#t=0.5,1.0."""
        stretch = self.stretch(row)
        return f"{self.paths[row]}" + (f"#t={stretch[0]},{stretch[1]}" if stretch else "")

    def take(self, rows: np.ndarray, stretches: Sequence = (), *added: Column) -> "Manifest":
        """These rows, which may repeat. `stretches` and `added` columns replace earlier ones."""
        taken = {c: replace(c, cells=c.cells.take(rows), number=0) for c in self.sheet.columns}
        times = [taken[column] for column in self.times]
        if stretches:
            pairs = zip(("start", "end"), np.array(stretches, dtype=float).T, strict=True)
            times = [Column(name, pa.array(seconds)) for name, seconds in pairs]
            added = (*times, *added)
        gone = {*(self.times if stretches else ()), *(self.sheet.named(c.name) for c in added)}
        columns = [*(new for old, new in taken.items() if old not in gone), *added]
        sheet = replace(self.sheet, columns=columns, lines=self.sheet.lines[rows])
        paths = [self.paths[row] for row in rows.tolist()]
        return Manifest(sheet, taken[self.files], paths, times, self.passed_over)


class PathFinder:
    """Finds the file that a cell names in any of `folders`, with or without its extension.

    Failing that, a file of that name anywhere below `tree` serves, if there is just one.
    """

    def __init__(self, folders: Sequence[Path], tree: Path | None = None) -> None:
        self._folders, self._tree = folders, tree
        self._listings: dict[tuple[Path, bool], dict[str, list[Path]]] = {}

    def __call__(self, cell: str) -> Path:
        paths = [folder / cell.replace("\\", "/") for folder in self._folders]
        if found := next(filter(os.path.isfile, paths), None):
            return found
        places = [(path.parent, False) for path in paths] + [(self._tree, True)] * bool(self._tree)
        for folder, deep in places:
            alike = list(filter(_is_recording, self._listing(folder, deep).get(paths[0].name, ())))
            if alike[1:]:
                raise InputError(
                    f"{quote(cell)} could be {listing(alike, 2, ' or ')}; "
                    "write its folder and extension in the manifest"
                )
            if alike:
                return alike[0]
        return paths[0]

    def _listing(self, folder: Any, deep: bool) -> dict[str, list[Path]]:
        if (folder, deep) not in self._listings:
            named = self._listings[folder, deep] = {}
            levels = os.walk(folder) if os.path.isdir(folder) else ()  # noqa: PTH112 (never raises)
            for here, _, files in islice(levels, None if deep else 1):
                for path in (Path(here, name) for name in files):
                    for key in {path.name, path.stem}:
                        named.setdefault(key, []).append(path)
        return self._listings[folder, deep]


def is_audio(path: Path) -> bool:
    """Whether the path is a recording, a folder or Kaldi's list, rather than a table."""
    if os.path.isfile(path) and not formats.starts_like_table(path):  # noqa: PTH113 (never raises)
        return _is_recording(path)
    return os.path.isdir(path) or path.name == "wav.scp"  # noqa: PTH112


def is_manifest(sheet: Sheet, path: Path) -> bool:
    """Whether a table lists recordings and has no measurements of them."""
    numeric = [c for c in sheet.columns if c.is_numeric and not names.is_about_recording(c.name)]
    if stamp.column(sheet) or len(numeric) > 8:
        return False
    numeric = [c for c in numeric if not why_not_feature(sheet, c) and "votes" not in c.name]
    return (
        len(numeric) <= 3
        and all(column.is_whole and column.distinct <= 10 for column in numeric)
        and path_column(sheet, path) is not None
    )


def path_column(sheet: Sheet, path: Path, audio_dir: Path | None = None) -> Column | None:
    """The column that names the most recordings which exist, in its first rows."""
    find = _finder(path, audio_dir)
    found = {
        column: sum(_is_recording(find(cell)) for cell in {*column.text[:100].to_pylist()} if cell)
        for column in sheet.columns
        if not column.is_numeric or column.is_unique
    }
    return max(found, key=found.__getitem__) if any(found.values()) else None


def from_table(sheet: Sheet, path: Path, audio_dir: Path | None = None) -> Manifest:
    find = _finder(path, audio_dir)
    files = path_column(sheet, path, audio_dir)
    named = [column for column in sheet.columns if names.is_file(column.name)]
    files = files or next((c for c in named if os.path.isfile(find(c.text[0].as_py()))), None)  # noqa: PTH113
    if not files and named:
        raise InputError(
            f"{sheet.name} lists {quote(named[0].text[0].as_py())} and others, which are not in "
            f"{audio_dir or path.resolve().parent}; give `audio_dir` the folder of the recordings"
        )
    if files is None or _is_recording(find(files.name)):
        raise InputError(
            f"{sheet.name} has no named column of recordings; give a folder, or a manifest whose "
            "header names a column of paths: absolute, or relative to it or to `audio_dir`"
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
    if not sheet.named("path"):
        sheet = replace(sheet, columns=[*sheet.columns, Column("path", files.text, nominal=True)])
    return Manifest(sheet, files, list(map(find, files.text.to_pylist())), times)


def _finder(manifest: Path, audio_dir: Path | None) -> PathFinder:
    folders = [audio_dir] if audio_dir else [manifest.parent / name for name in _USUAL_FOLDERS]
    return PathFinder(list(filter(Path.is_dir, folders)) or folders, audio_dir)


def _is_recording(path: Path) -> bool:
    if not os.path.isfile(path):  # noqa: PTH113 (never raises)
        return False
    from accentsep.audio.decoding import is_recording

    return is_recording(path)
