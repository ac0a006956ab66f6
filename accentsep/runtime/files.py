"""Writing the files that users ask for, without losing any that they have."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from accentsep.errors import InputError


class Output:
    """A file to write. It may replace only an empty file, or one of its kind that accentsep wrote.

    Making one checks the path, so that a command can refuse it before any work. `is_ours` tells
    from an existing file's content whether it is `kind`, such as "a table of predictions".
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        kind: str,
        is_ours: Callable[[Path], bool],
        *inputs: object,
    ) -> None:
        self.path, self._kind, self._is_ours = Path(path), kind, is_ours
        self._inputs = [os.path.expanduser(i) for i in inputs if isinstance(i, str | os.PathLike)]  # noqa: PTH111
        self._check()

    def write(self, content: bytes) -> None:
        with self.open() as stream:
            stream.write(content)

    def open(self) -> AbstractContextManager[BinaryIO]:
        self._check()
        if descriptor := standard_stream(self.path):
            return open(descriptor, "wb", closefd=False)
        is_pipe_or_device = self.path.exists() and not self.path.is_file()
        return self.path.open("wb") if is_pipe_or_device else _whole(self.path)

    def _check(self) -> None:
        path = self.path
        if path.is_dir():
            raise InputError(f"{path} is a folder; name a file to write")
        if path.is_file() and any(Path(i).exists() and path.samefile(i) for i in self._inputs):
            raise InputError(f"{path} is the input itself; choose another file to write")
        if standard_stream(self.path) or (path.exists() and not path.is_file()):
            return
        if path.exists() and path.stat().st_size and not self._is_ours(path):
            raise InputError(
                f"{path} exists and is not {self._kind} that accentsep wrote; "
                "choose another file to write, or delete that one"
            )
        folder = next(parent for parent in path.resolve().parents if parent.exists())
        if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
            raise InputError(
                f"cannot write {path}: {folder} is not a writable folder; choose another"
            )


def standard_stream(path: str | os.PathLike[str]) -> int | None:
    """1 or 2 if the path is that stream, which a shell may have opened to append to a file."""
    for descriptor in (1, 2):
        with suppress(OSError):
            stream = os.fstat(descriptor)
            if stream.st_ino and os.path.samestat(Path(path).stat(), stream):
                return descriptor
    return None


def write_whole(path: Path, content: bytes) -> None:
    with _whole(path) as stream:
        stream.write(content)


@contextmanager
def _whole(path: Path) -> Iterator[BinaryIO]:
    """Write so that an interruption leaves the old file or the new one, never a part."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch, path.name)
        with draft.open("wb") as stream:
            yield stream
        draft.replace(path)
