"""The base of every command's typed result."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from accentsep.report.summary import Plot, Summary, Table


def detail() -> Any:
    """Marks a field that the report needs and the JSON leaves out."""
    return field(metadata={"json": "never"})


def optional() -> Any:
    """Marks a field that is in the JSON only when it is not None."""
    return field(default=None, metadata={"json": "if set"})


@dataclass(kw_only=True, repr=False, eq=False)
class Result:
    """The fields are the keys that `--json` prints. `result.key` and `result["key"]` both work."""

    notice: str | None = optional()
    """What every output must say about the data, such as that it is synthesised."""

    def summarise(self) -> "Summary":
        """Sentences, tables and figures, from the module of the command's name in `report`."""
        command = type(self).__module__.rpartition(".")[2]
        return import_module(f"accentsep.report.{command}").summarise(self)

    @cached_property
    def summary(self) -> "Summary":
        return self.summarise().with_notice(self.notice)

    @property
    def findings(self) -> list[str]:
        """The sentences that the command line prints."""
        return self.summary.findings

    @property
    def plots(self) -> "dict[str, Plot]":
        return self.summary.plots

    @property
    def tables(self) -> "dict[str, Table]":
        return self.summary.tables

    @property
    def values(self) -> dict[str, Any]:
        """Every key of the JSON."""
        return {
            key.name: value
            for key in fields(self)
            if (rule := key.metadata.get("json")) != "never"
            and ((value := getattr(self, key.name)) is not None or rule != "if set")
        }

    def __getitem__(self, key: str) -> Any:
        return self.values[key]

    def __repr__(self) -> str:
        return "\n".join(self.findings)

    def _repr_html_(self) -> str:
        return replace(self.summary, findings=self.findings).html()


@dataclass(kw_only=True, repr=False, eq=False)
class TrackedResult(Result):
    run_id: str = ""
    """The MLflow run that holds this result."""


def jsonable(value: Any) -> Any:
    """`value` in JSON's own types; a number that is not finite becomes None."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value if isinstance(value, str | int | float | None) else str(value)
