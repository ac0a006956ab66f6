"""Writing the files that users ask for, without losing any that they have."""

import os
import tempfile
from pathlib import Path
from typing import Any

from accentsep.errors import InputError


def require_writable(path: Path, source: Any = None) -> None:
    """Refuse, before any work, an output that cannot be written or that is the input itself."""
    place = path.resolve()
    if isinstance(source, str | Path) and place == Path(source).resolve():
        raise InputError(f"{path} is the input itself; choose another file to write")
    if place.is_dir():
        raise InputError(f"{path} is a folder; name a file to write")
    folder = next(parent for parent in place.parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        raise InputError(f"cannot write {path}: {folder} is not a writable folder; choose another")


def write_whole(path: Path, content: bytes) -> None:
    """Write so that an interruption leaves the old file or the new one, never a part."""
    if path.exists() and not path.is_file():  # a pipe or a device, which must not be replaced
        path.write_bytes(content)
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch, path.name)
        draft.write_bytes(content)
        draft.replace(path)
