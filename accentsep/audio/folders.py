"""Finds the recordings in a folder."""

import os
from pathlib import Path

from accentsep.audio.decoding import is_recording
from accentsep.errors import InputError


def find_recordings(folder: Path) -> tuple[list[Path], list[Path]]:
    """The recordings, broken ones too, and the other files: at any depth, without hidden ones."""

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
        paths += [Path(here, name) for name in files if not name.startswith(".")]
    paths.sort()
    # A file with the suffix of a recording is one, so that it is named if it turns out broken.
    suffixes = {path.suffix.lower() for path in paths if is_recording(path)}
    return (
        [path for path in paths if path.suffix.lower() in suffixes],
        [path for path in paths if path.suffix.lower() not in suffixes],
    )
