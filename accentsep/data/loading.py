"""Options in, a labelled table out."""

import os
from typing import Any

import numpy as np
import pandas as pd

from accentsep.audio.settings import to_settings
from accentsep.choices import Missing
from accentsep.data import builtin, formats, labels, manifests, names, roles, stamp
from accentsep.data.dataset import Dataset
from accentsep.data.sheet import Sheet, matrix
from accentsep.errors import InputError, as_flags
from accentsep.runtime import console
from accentsep.runtime.console import listing

_SINGLETON_SHARE = 0.95
"""With this share of the rows alone in their groups, holding groups out is a split of rows."""


def load(
    data: Any = "demo",
    *,
    label: str | None = None,
    group: str | None = None,
    drop: Any = (),
    keep: Any = (),
    parse: Any = (),
    positive: str | None = None,
    missing: Missing = "error",
    sheet: str | None = None,
    **unrelated: object,
) -> Dataset:
    """Read a table, and say on standard error what was read and what was set aside.

    A command may pass all its options. A `Dataset` is returned as it is.
    """
    if isinstance(data, Dataset):
        return data
    path = formats.user_path(data)
    if path and os.path.isdir(path):  # noqa: PTH112 (never raises)
        raise _not_a_table(path, "a folder")
    table = formats.read(data, sheet)
    if path and not keep and manifests.is_manifest(table, path):
        raise _not_a_table(path, "a manifest")
    sets = stamp.read(table)
    table.parse(parse)
    found = roles.assign(table, sets, label, group, drop, keep)
    rows = table.usable_rows(found.features, [found.label, *filter(None, [found.group])], missing)
    y, classes, positive = labels.encode_classes(table, found.label, rows, positive)
    groups, noun = _groups(table, found, rows, infer=group is None)
    singletons = None
    if found.group and groups is not None and _mostly_alone(groups):
        table.notes.append(
            f"Nearly every row has its own value of {found.group}, so it holds nothing out and "
            "rows are split at random. If several rows come from one speaker, scores will be too "
            "high; give --group a column that those rows share."
        )
        found.set_aside[found.group] = "a group for nearly every row"
        singletons, groups, noun, found.group = groups, None, "rows", None
    others = sorted({*table.columns} - {*found.features}, key=lambda column: column.number)
    dataset = Dataset(
        name=table.name,
        X=matrix(found.features, rows),
        y=y,
        classes=classes,
        features=tuple(column.name for column in found.features),
        label=found.label.name,
        lines=table.lines[rows],
        groups=groups,
        group_noun=noun,
        positive=positive,
        set_aside={column.name: reason for column, reason in found.set_aside.items()},
        notice=notice(data),
        audio=to_settings(sets) if sets else None,
        group=found.group.name if found.group else None,
        notes=(*table.notes, *_advice(found, groups)),
        singleton_groups=singletons,
        text=pd.DataFrame({c.name: c.text.filter(rows).to_pandas() for c in others}),
        index=None if table.index is None else table.index[rows],
        class_values=tuple(found.label.given[rows].iloc[np.unique(y, return_index=True)[1]])
        if table.index is not None and positive is None
        else classes,
    )
    console.note(_summary(dataset, found))
    for note in dataset.notes:
        console.note(note)
    return dataset


def notice(data: object) -> str:
    path = formats.user_path(data)
    shipped = path is not None and path.resolve() == builtin.DEMO_PATH.resolve()
    return builtin.DEMO_NOTICE if shipped or formats.builtin_name(data) == builtin.DEMO else ""


def _not_a_table(source: object, kind: str) -> InputError:
    return InputError(
        f"{source} is {kind}, not a table of features; "
        f"make one from recordings with accentsep features {source}"
    )


def _mostly_alone(groups: np.ndarray) -> bool:
    return int(np.sum(np.bincount(groups) == 1)) >= _SINGLETON_SHARE * len(groups)


def _groups(
    sheet: Sheet, found: roles.Roles, rows: np.ndarray, infer: bool
) -> tuple[np.ndarray | None, str]:
    if group := found.group:
        codes, written = group.encode(rows)
        if len(written) < 2:
            raise InputError(
                f"{group} holds one group, so none can be held out; give `group='none'`"
            )
        noun = "speakers" if names.is_speaker(group.name) else "groups"
        sheet.notes += labels.near_duplicates(written, "Names", noun)
        return codes, noun
    if infer:
        speakers = builtin.inferred_speakers(c.values for c in sheet.columns if c.is_numeric)
        if speakers is not None:
            return np.unique(speakers[rows], return_inverse=True)[1], "inferred speakers"
    return None, "groups"


def _advice(found: roles.Roles, groups: np.ndarray | None) -> list[str]:
    codes = [column for column, reason in found.set_aside.items() if reason == roles.BLOCK_CODE]
    if not codes:
        return []
    finest = max(codes, key=lambda column: column.distinct)
    keep, group = (as_flags(finest.given_to(option)) for option in ("keep", "group"))
    speakers = f", and {group} holds out its blocks whole" if groups is None else ""
    return [f"If a column set aside is a measurement, {keep} restores it{speakers}."]


def _summary(data: Dataset, found: roles.Roles) -> str:
    parts = [
        console.count(len(data.y), "row"),
        console.count(len(data.features), "feature"),
        f"{len(data.classes)} classes in {found.label}",
    ]
    if data.groups is not None:
        source = f" in {found.group}" if found.group else ""
        parts.append(f"{data.groups.max() + 1:,} {data.group_noun}{source}")
    aside = listing(f"{column} ({reason})" for column, reason in found.set_aside.items())
    return f"Read {data.name}: {', '.join(parts)}; set aside {aside or 'nothing'}."
