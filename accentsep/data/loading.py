"""Options in, a labelled table out."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from accentsep.data import builtin, formats, limits, names, numbers, recordings, roles, stamp
from accentsep.data.dataset import Dataset
from accentsep.data.sheet import Column, Sheet, matrix, quote
from accentsep.errors import InputError
from accentsep.runtime import console
from accentsep.runtime.console import listing


def load(
    data: Any = "demo",
    *,
    label: str | None = None,
    group: str | None = None,
    drop: Any = (),
    keep: Any = (),
    positive: str | None = None,
    missing: Any = "error",
    sheet: str | None = None,
    **unrelated: object,
) -> Dataset:
    """Read a table, and say on standard error what was read and what was set aside.

    A command may pass all its options. A `Dataset` is returned as it is.
    """
    if isinstance(data, Dataset):
        return data
    path = formats.user_path(data)
    if path and recordings.is_audio(path):
        raise _not_a_table(str(path))
    table = formats.read(data, sheet)
    if path and not keep and recordings.is_manifest(table):
        raise _not_a_table(str(path))
    audio = stamp.read(table)
    found = roles.assign(table, label, group, drop, keep)
    rows = table.usable_rows(found.features, [found.label, *filter(None, [found.group])], missing)
    y, classes = _classes(table, found.label, rows, positive)
    groups, noun = _groups(table, found.group, rows, infer=group is None)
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
        audio=audio,
        group=found.group.name if found.group else None,
        notes=(*table.notes, *_advice(found, groups)),
    )
    console.note(_summary(dataset, found))
    for note in dataset.notes:
        console.note(note)
    return dataset


def notice(data: object) -> str:
    path = formats.user_path(data)
    shipped = path is not None and path.resolve() == builtin.DEMO_PATH.resolve()
    return builtin.DEMO_NOTICE if shipped or formats.builtin_name(data) == builtin.DEMO else ""


def against_rest(labels: Sequence[str], positive: str) -> list[str]:
    return [label if label == positive else f"not {positive}" for label in labels]


def _not_a_table(source: str) -> InputError:
    return InputError(
        f"{source} is a folder, a recording or a manifest, not a table of features; "
        f"make one from recordings with accentsep features {source}"
    )


def _classes(
    sheet: Sheet, label: Column, rows: np.ndarray, positive: str | None
) -> tuple[np.ndarray, tuple[str, ...]]:
    codes, written = label.encode(rows)
    measured = len(written) > 20 and 2 * len(written) > len(codes)
    if measured or len(written) > limits.CLASSES:
        why = "too many to be classes" if measured else f"over the limit of {limits.CLASSES:,}"
        raise InputError(
            f"{label} has {len(written):,} distinct values in {len(codes):,} rows, {why}; "
            "give --label the column of classes"
        )
    if len(written) < 2:
        raise InputError(
            f"{sheet.name} has only one class, {quote(written[0])}, in {label}; "
            "at least two are needed, so add rows or give another --label"
        )
    sheet.notes += _alike(written, "Labels", "classes")
    if lone := [quote(written[code]) for code in np.flatnonzero(np.bincount(codes) == 1)]:
        sheet.notes.append(f"Classes with a single row, which may be slips: {listing(lone)}.")
    if positive is not None:
        if positive not in written:
            raise InputError(
                f"{label} has no class {quote(positive)}; "
                f"give --positive one of {listing(map(quote, _in_order(written)), 26)}"
            )
        written = against_rest(written, positive)
    classes = _in_order(written)
    position = {name: code for code, name in enumerate(classes)}
    return np.array([position[name] for name in written])[codes], classes


def _as_number(label: str) -> float | None:
    try:
        return float(label.replace(",", ".")) if numbers.looks_numeric(label) else None
    except ValueError:
        return None


def _in_order(labels: Sequence[str]) -> tuple[str, ...]:
    values = {label: _as_number(label) for label in labels}
    if None in values.values():
        return tuple(sorted(values))
    return tuple(sorted(values, key=lambda label: (values[label], label)))


def _alike(labels: list[str], subject: str, noun: str) -> list[str]:
    alike: dict[str | float, list[str]] = defaultdict(list)
    for label in labels:
        value = _as_number(label)
        alike[label.casefold() if value is None else value].append(label)
    notes = []
    for kind, how in ((str, "by case"), (float, "in how a number is written")):
        sets = [same for key, same in alike.items() if len(same) > 1 and isinstance(key, kind)]
        if sets:
            found = listing(" and ".join(map(quote, same)) for same in sets)
            notes.append(f"{subject} that differ only {how} are separate {noun}: {found}.")
    return notes


def _groups(
    sheet: Sheet, group: Column | None, rows: np.ndarray, infer: bool
) -> tuple[np.ndarray | None, str]:
    if group is not None:
        codes, written = group.encode(rows)
        if len(written) < 2:
            raise InputError(f"{group} holds one group, so none can be held out; give --group none")
        noun = "speakers" if names.is_speaker(group.name) else "groups"
        sheet.notes += _alike(written, "Names", noun)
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
    finest = roles.flag_value(max(codes, key=lambda column: column.distinct))
    speakers = f", and --group {finest} holds out its blocks whole" if groups is None else ""
    return [f"If a column set aside is a measurement, --keep {finest} restores it{speakers}."]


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
