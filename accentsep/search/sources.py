"""Where a study's table came from, so that resuming it by name needs no other option."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

from accentsep.data import formats
from accentsep.errors import InputError
from accentsep.options import Options, TableOptions
from accentsep.result import jsonable

_TABLE_OPTIONS = TableOptions.__annotations__.keys() - Options.__annotations__.keys()


class Source(NamedTuple):
    data: Any
    options: dict[str, Any]
    """How the table is read."""

    @classmethod
    def of(
        cls, data: Any, options: Mapping[str, Any], record: Mapping[str, Any] | None, folder: Path
    ) -> Self:
        """What was given, over what the study's `record` has. Its paths start from `folder`."""
        given = {key: value for key, value in options.items() if key in _TABLE_OPTIONS}
        if not record:
            return cls("demo" if data is None else data, given)
        stored = record.get("source", {})
        if data is None:
            name = stored.get("data") or record.get("data", "demo")
            data = name if formats.builtin_name(name) else folder / name
            if isinstance(data, Path) and not data.exists():
                raise InputError(
                    f"the study began with {name}, which is not here; give it as `data`"
                )
        return cls(data, stored.get("options", {}) | given)

    def to_record(self, folder: Path) -> dict[str, Any]:
        """A table inside `folder` is stored by its relative path, so that both can move."""
        place = formats.builtin_name(self.data)
        if path := formats.user_path(self.data):
            path = Path(os.path.abspath(path))  # noqa: PTH100 (a link keeps its own name)
            place = (
                f"./{path.relative_to(folder).as_posix()}" if folder in path.parents else str(path)
            )
        return {"data": place, "options": jsonable(self.options)}
