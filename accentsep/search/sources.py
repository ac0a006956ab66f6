"""Where a study's table came from, so that resuming it by name needs no other option."""

import os
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple, Self

from accentsep.audit.decisions import UNRECORDED, Decisions
from accentsep.data import Dataset, formats, load
from accentsep.errors import InputError
from accentsep.options import Options, TableOptions
from accentsep.result import jsonable
from accentsep.runtime.serialise import from_record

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

    def load(self, record: Mapping[str, Any] | None, options: Mapping[str, Any]) -> Dataset:
        """The table, with the roles that the study of this `record` began with, if there is one."""
        return load(self.data, decisions=stored_decisions(record), **{**options, **self.options})

    def as_begun(
        self, table: Dataset, record: Mapping[str, Any], options: Mapping[str, Any]
    ) -> Dataset:
        """`table`, read again if the study that it led to began with other decisions."""
        begun = stored_decisions(record) or table.decisions
        return table if begun == table.decisions else self.load(record, options)

    def to_record(self, folder: Path, table: Dataset) -> dict[str, Any]:
        """A table inside `folder` is stored by its relative path, so that both can move."""
        place = formats.builtin_name(self.data)
        if path := formats.user_path(self.data):
            path = Path(os.path.abspath(path))  # noqa: PTH100 (a link keeps its own name)
            place = (
                f"./{path.relative_to(folder).as_posix()}" if folder in path.parents else str(path)
            )
        return {"data": place, "options": jsonable(self.options), "audit": asdict(table.decisions)}


def stored_decisions(record: Mapping[str, Any] | None) -> Decisions | None:
    if not record:
        return None
    if "audit" in record.get("source", {}):
        return from_record(Decisions, record["source"]["audit"])
    # A study that was stopped before it noted its source has no trial yet.
    return UNRECORDED if "budget" in record else None
