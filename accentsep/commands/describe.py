"""What is read from a table."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack

from accentsep.api import command
from accentsep.options import Source, TableOptions
from accentsep.result import Result, detail

if TYPE_CHECKING:
    from accentsep.data import Dataset


@dataclass(kw_only=True, repr=False, eq=False)
class DescribeResult(Result):
    rows: int
    label: str
    features: list[str]
    classes: dict[str, int]
    groups: int | None
    group: str | None
    group_noun: str | None
    set_aside: dict[str, str]
    split: str
    """What validation holds out by default: "groups", "stretches" or "rows"."""
    decisions: list[str]
    """What the audit for leaks decided, and why."""
    duplicate_rows: int
    notes: list[str]
    audio: dict[str, Any] | None
    fingerprint: str
    data: "Dataset" = detail()
    conflicting_rows: int = detail()
    """Duplicate rows that give their features another class."""
    notes_printed: bool = detail()


@command
def run_describe(*, data: Source = "demo", **options: Unpack[TableOptions]) -> DescribeResult:
    """Show what is read from a table, and what is set aside."""
    import numpy as np
    import pandas as pd

    from accentsep.data import load

    table = load(data, **options)
    hashes = pd.util.hash_pandas_object(pd.DataFrame(table.X), index=False)
    distinct = hashes.nunique()
    return DescribeResult(
        rows=len(table.y),
        label=table.label,
        features=list(table.features),
        classes={name: int((table.y == code).sum()) for code, name in enumerate(table.classes)},
        groups=None if table.groups is None else len(np.unique(table.groups)),
        group=table.group,
        group_noun=None if table.groups is None else table.group_noun,
        set_aside=table.set_aside,
        split=table.splits[-1] if table.stretches is None else "stretches",
        decisions=table.decisions.notes,
        duplicate_rows=len(hashes) - distinct,
        notes=list(table.notes),
        audio=table.audio,
        fingerprint=table.fingerprint,
        notice=table.notice,
        data=table,
        conflicting_rows=len(set(zip(hashes, table.y, strict=True))) - distinct,
        notes_printed=table is not data,
    )
