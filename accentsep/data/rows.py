"""New rows for a fitted model, from a table or from recordings."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from accentsep.choices import Missing
from accentsep.data import formats, names, recordings, roles, stamp
from accentsep.data.loading import against_rest, notice
from accentsep.data.sheet import Column, Sheet, matrix, quote
from accentsep.errors import InputError
from accentsep.runtime import console
from accentsep.runtime.console import listing
from accentsep.settings.data import AudioOptions


class Rows(NamedTuple):
    X: np.ndarray
    """(rows, features) in the model's order."""
    labels: np.ndarray | None
    """(rows,) class names, if every row has one."""
    lines: np.ndarray
    """(rows,) where each row stands in its table, manifest or sorted folder, from 1."""
    names: list[str] | None
    """The recordings' paths, if the rows are recordings."""
    notice: str


class Schema(Protocol):
    """What a model was fitted on: a `Dataset`, or the description stored with a model."""

    @property
    def features(self) -> Sequence[str]: ...
    @property
    def classes(self) -> Sequence[str]: ...
    @property
    def label(self) -> str: ...
    @property
    def positive(self) -> str | None: ...
    @property
    def audio(self) -> dict[str, Any] | None: ...


class SourceOptions(NamedTuple):
    data: Any
    label: str | None
    missing: str
    sheet: str | None


def load_rows(
    data: Any,
    schema: Schema,
    *,
    label: str | None = None,
    missing: Missing = "error",
    sheet: str | None = None,
    **unrelated: object,
) -> Rows:
    """Rows with the columns that a model was fitted on. A command may pass all its options."""
    options = SourceOptions(data, label, missing, sheet)
    return _load_rows(options, schema.features, schema.label, schema.positive, schema.audio)


def _load_rows(
    options: SourceOptions,
    features: Sequence[str],
    label: str,
    positive: str | None,
    audio: dict[str, Any] | None,
) -> Rows:
    path = formats.user_path(options.data)
    if path and recordings.is_audio(path):
        _require_audio(str(path), audio)
        rows = _from_recordings(recordings.find(path), options, features, label, audio)
    else:
        sheet = formats.read(options.data, options.sheet)
        if path and recordings.is_manifest(sheet) and not all(map(sheet.named, features)):
            _require_audio(str(path), audio)
            listed = recordings.from_manifest(sheet, path)
            rows = _from_recordings(listed, options, features, label, audio)
        else:
            rows = _from_table(sheet, options, features, label, audio)
    if positive is None or rows.labels is None:
        return rows
    return rows._replace(labels=np.array(against_rest(rows.labels.tolist(), positive)))


def _require_audio(source: str, audio: dict[str, Any] | None) -> None:
    if audio is None:
        raise InputError(
            f"{source} holds recordings, but the model was not fitted on a table from accentsep "
            "features, so their features would not be comparable; give a table with its columns"
        )


def _from_recordings(
    found: recordings.Recordings,
    options: SourceOptions,
    features: Sequence[str],
    label: str,
    audio: dict[str, Any] | None,
) -> Rows:
    settings = AudioOptions(**audio or {})
    measured = stamp.feature_names(settings)
    if others := [quote(name) for name in features if name.lower() not in measured]:
        raise InputError(
            f"The model also needs {listing(others)}, which recordings do not give; "
            "make a table with accentsep features and add them"
        )
    sheet = found.sheet
    column = _label(sheet, options, label)
    X, usable = recordings.measure(found, settings, options.missing)
    X = np.ascontiguousarray(X[:, [measured.index(name.lower()) for name in features]])
    labels = _labels(sheet, column, usable)
    _report(sheet, console.count(len(X), "recording"), column if labels is not None else None)
    paths = [str(path) for path, kept in zip(found.paths, usable, strict=True) if kept]
    return Rows(X, labels, sheet.lines[usable], paths, "")


def _from_table(
    sheet: Sheet,
    options: SourceOptions,
    features: Sequence[str],
    label: str,
    audio: dict[str, Any] | None,
) -> Rows:
    own = stamp.read(sheet)
    if own and audio and own != audio:
        raise InputError(
            f"{sheet.name} was made with {stamp.cell(own)} but the model's table with "
            f"{stamp.cell(audio)}; run accentsep features again with the model's settings"
        )
    columns, column, how = _match(sheet, options, features, label)
    needed = [column] if column and options.missing == "drop" and not column.blank.all() else []
    usable = sheet.usable_rows(columns, needed, options.missing)
    labels = _labels(sheet, column, usable)
    what = f"{console.count(int(usable.sum()), 'row')}, {console.count(len(columns), 'feature')}"
    used = {*columns, column}
    extra = [other for other in sheet.columns if other not in used]
    _report(sheet, f"{what} {how}", column if labels is not None else None, extra)
    return Rows(matrix(columns, usable), labels, sheet.lines[usable], None, notice(options.data))


def _match(
    sheet: Sheet, options: SourceOptions, features: Sequence[str], label: str
) -> tuple[list[Column], Column | None, str]:
    """The feature columns in the model's order, the label column, and how they were matched."""
    numbered = [_number(name) for name in features]
    column = _label(sheet, options, label)
    counted = all(c.name == str(c.number - 1) or c.nominal for c in sheet.columns)
    if any(c.named and not c.nominal for c in sheet.columns) and sheet.has_header:
        columns = [found for name in features if (found := sheet.named(name))]
        if len(columns) == len(features):
            return columns, column, "by name"
        if not all(numbered) and not counted:
            absent = listing(quote(name) for name in features if not sheet.named(name))
            raise InputError(f"{sheet.name} has no column {absent}, which the model needs; add it")

    measured = [c for c in sheet.columns if not roles.why_not_feature(sheet, c)]
    # Laid out as the headerless table that the model was fitted on, label and all?
    last = max(*numbered, _number(label))
    if all(numbered) and _number(label) and len(sheet.columns) >= last:
        columns = [sheet.columns[number - 1] for number in numbered]
        chosen = column if column and options.label else sheet.columns[_number(label) - 1]
        fits = chosen not in columns and (
            not chosen.is_numeric or (chosen.is_whole and not roles.why_not_feature(sheet, chosen))
        )
        if fits and set(columns) <= set(measured) and measured[-1].number <= last:
            return columns, chosen, "by position"

    if not options.label and not (column and column.named):
        texts = [c for c in sheet.columns if not c.is_numeric and c.distinct < len(sheet.lines)]
        column = texts[0] if len(texts) == 1 and not names.is_speaker(texts[0].name) else None
    for choice in ([c for c in sheet.columns if c.is_numeric], measured):
        columns = [c for c in choice if c is not column]
        # A counter among exactly as many columns as the model needs means that one is missing.
        if len(columns) == len(features) and (sheet.in_memory or set(columns) <= set(measured)):
            return columns, column, "by position"
    raise InputError(
        f"{sheet.name} has {console.count(len(columns), 'numeric column')} that cannot be matched "
        f"by name, and the model needs {len(features)} ({listing(features, 4)}); give just "
        "those in order, add a header with their names, or name the label with --label"
    )


def _number(name: str) -> int:
    """The position that a column of a headerless table is named for, else 0."""
    match = re.fullmatch("column ([0-9]+)", name)
    return int(match[1]) if match else 0


def _label(sheet: Sheet, options: SourceOptions, label: str) -> Column | None:
    if options.label is not None:
        return sheet.find(options.label, "--label")
    return sheet.named(label) or (sheet.named("label") if sheet.in_memory else None)


def _labels(sheet: Sheet, column: Column | None, rows: np.ndarray) -> np.ndarray | None:
    if column is None or column.blank[rows].all():
        return None
    if blanks := int(column.blank[rows].sum()):
        sheet.notes.append(
            f"{column} is empty in {console.count(blanks, 'row')}, so it is not used; "
            "--missing drop keeps only the labelled rows."
        )
        return None
    codes, written = column.encode(rows)
    return np.array(written)[codes]


def _report(sheet: Sheet, what: str, label: Column | None, extra: Sequence[Column] = ()) -> None:
    labels = f"labels in {label}" if label else "no labels"
    console.note(f"Read {sheet.name}: {what}, {labels}; set aside {listing(extra) or 'nothing'}.")
    for note in sheet.notes:
        console.note(note)
