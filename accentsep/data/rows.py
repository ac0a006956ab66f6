"""New rows for a fitted model, from a table or from recordings."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from accentsep.audio import settings
from accentsep.audit import names
from accentsep.audit.columns import why_not_feature
from accentsep.choices import Missing
from accentsep.data import formats, labels, manifests, recordings, stamp
from accentsep.data.dataset import Dataset
from accentsep.data.loading import notice
from accentsep.data.sheet import Column, Sheet, matrix, quote
from accentsep.errors import InputError
from accentsep.options import listed, reject_unused
from accentsep.runtime import console
from accentsep.runtime.console import count, listing

if TYPE_CHECKING:
    from accentsep.models import model

Schema: TypeAlias = "Dataset | model.Schema"
"""What a model was fitted on."""


class Rows(NamedTuple):
    X: np.ndarray
    """(rows, features) in the model's order."""
    labels: np.ndarray | None
    """(rows,) class names, if every row has one."""
    lines: np.ndarray
    """(rows,) where each row stands in its table, manifest or sorted folder, from 1."""
    names: list[str] | None
    """Each row's recording or stretch, if the rows are recordings."""
    notice: str
    notes: Sequence[str] = ()
    """Sentences about the reading, already printed on standard error."""
    text: pd.DataFrame = pd.DataFrame()
    """The table's other columns as text."""
    row_index: pd.Index | None = None
    """The caller's own name for each row, if the table came from memory."""
    windows: pd.DataFrame | None = None
    """Each row's `file`, `start` and `end`, if the rows are windows of recordings."""

    def column(self, name: str) -> np.ndarray:
        """The text of a column that groups the rows, by its name or number."""
        known = {each.casefold(): each for each in self.text}
        if found := known.get(name.casefold()) or known.get(f"column {name}"):
            return self.text[found].to_numpy()
        raise InputError(f"the new rows have no column {quote(name)} to group them by; add it")


def load_rows(
    data: Any,
    schema: Schema,
    *,
    label: str | None = None,
    parse: Any = (),
    missing: Missing | None = None,
    sheet: str | None = None,
    **options: Any,
) -> Rows:
    """Rows with the columns that a model was fitted on. A command may pass all its options."""
    missing = missing or ("impute" if schema.fill else "error")
    if missing == "impute" and not schema.fill:
        raise InputError(
            "the model has no values to impute; train it with `missing='impute'`, "
            "or give `missing='drop'` here"
        )
    table, manifest = _read(data, schema, sheet, parse, options)
    column = _label_column(table, label, schema.label)
    windows = None
    if manifest:
        # A model fitted on windows gets windows of that length.
        options["window"] = options.get("window") or (schema.audio or {}).get("window")
        X, manifest = _measure(manifest, schema, {**options, "missing": missing})
        if options["window"]:
            times = {column.name: column.values for column in manifest.times}
            windows = pd.DataFrame({"file": map(str, manifest.paths), **times})
        table, usable = manifest.sheet, np.ones(len(X), dtype=bool)
        column, paths = column and table.named(column.name), [*map(manifest.locate, range(len(X)))]
        what, extra = count(len(set(manifest.paths)), "recording"), []
        what += f" in {count(len(X), 'stretch', 'stretches')}" if manifest.times else ""
    else:
        _require_same_settings(table, schema)
        columns, column, how = _match_columns(table, schema, column, label is not None)
        needed = [column] if column and missing == "drop" and not column.blank.all() else []
        table.mark_missing([*map(str, listed(options.get("na_values")))], columns)
        usable = table.usable_rows(columns, needed, missing)
        X, paths, used = matrix(columns, usable), None, {*columns, column}
        what = f"{count(len(X), 'row')}, {count(len(columns), 'feature')} {how}"
        if gaps := int(np.isnan(X).sum()):
            table.notes.append(f"Filled {count(gaps, 'missing cell')} with the model's medians.")
        extra = [other for other in table.columns if other not in used]
    truth = _true_labels(table, column, usable, schema)
    source = "no labels" if truth is None else f"labels in {column}"
    console.note(f"Read {table.name}: {what}, {source}; set aside {listing(extra) or 'nothing'}.")
    for note in table.notes:
        console.note(note)
    text = pd.DataFrame(
        {c.name: c.text.filter(usable).to_pandas() for c in (table.columns if manifest else extra)}
    )
    index = None if table.index is None else table.index[usable]
    return Rows(
        X, truth, table.lines[usable], paths, notice(data), table.notes, text, index, windows
    )


def _read(
    data: Any, schema: Schema, sheet: str | None, parse: Any, options: dict[str, Any]
) -> tuple[Sheet, manifests.Manifest | None]:
    """The table, and the same as a manifest if it lists recordings in place of features."""
    path = formats.user_path(data)
    table = (
        None if path and manifests.is_audio(path) else formats.read(data, sheet, schema.features)
    )
    if table and not (path and _lists_recordings(table, path, schema, options)):
        if not isinstance(schema, Dataset):  # else the options are about its recordings
            cutting = {key: options.get(key) for key in ("window", "hop", "tier", "audio_dir")}
            reject_unused("on a table of features", "give `data` recordings", **cutting)
        table.parse(parse)
        return table, None
    assert path
    if schema.audio is None:
        raise InputError(
            f"{path} holds recordings, but the model was not fitted on a table from accentsep "
            "features, so their features would not be comparable; give a table with its columns"
        )
    manifest = recordings.find(path, table, parse=parse, **options)
    return manifest.sheet, manifest


def _lists_recordings(table: Sheet, path: Path, schema: Schema, options: dict[str, Any]) -> bool:
    if all(map(table.named, schema.features)) or stamp.column(table):
        return False
    if not schema.audio:
        return manifests.is_manifest(table, path)
    named = any(names.is_file(column.name) for column in table.columns)
    return named or bool(options.get("audio_dir") or manifests.path_column(table, path))


def _measure(
    manifest: manifests.Manifest, schema: Schema, options: dict[str, Any]
) -> tuple[np.ndarray, manifests.Manifest]:
    """The model's columns and no others."""
    sets, positions = settings.needed_by(schema.audio or {}, schema.features)
    if device := options.get("device"):
        sets = [s.model_copy(update={"device": device}) if s.name == "encoder" else s for s in sets]
    X, manifest, _ = recordings.measure(manifest, sets, **options)
    return X.take(positions, axis=1), manifest


def _require_same_settings(sheet: Sheet, schema: Schema) -> None:
    own = {each.name: each for each in stamp.read(sheet)}
    for fitted in settings.from_settings(schema.audio or {}, "the model"):
        pair = (own.get(fitted.name, fitted), fitted)
        tables, models = (settings.as_text(settings.to_settings([each])) for each in pair)
        if tables != models:
            raise InputError(
                f"{sheet.name} was made with {tables} but the model's table with {models}; "
                "run accentsep features again with the model's settings"
            )


def _match_columns(
    sheet: Sheet, schema: Schema, column: Column | None, label_given: bool
) -> tuple[list[Column], Column | None, str]:
    """The feature columns in the model's order, the label column, and how they were matched."""
    features, label = schema.features, schema.label
    numbered = [_number(name) for name in features]
    default_names = all(c.name == str(c.number - 1) or c.nominal for c in sheet.columns)
    if any(c.named and not c.nominal for c in sheet.columns) and sheet.has_header:
        columns = [found for name in features if (found := sheet.named(name))]
        if len(columns) == len(features):
            return columns, column, "by name"
        if not all(numbered) and not default_names:
            absent = listing(quote(name) for name in features if not sheet.named(name))
            raise InputError(f"{sheet.name} has no column {absent}, which the model needs; add it")

    measured = [c for c in sheet.columns if not why_not_feature(sheet, c)]
    # Laid out as the headerless table that the model was fitted on, label and all?
    last = max(*numbered, _number(label))
    if all(numbered) and _number(label) and len(sheet.columns) >= last:
        columns = [sheet.columns[number - 1] for number in numbered]
        chosen = column if column and label_given else sheet.columns[_number(label) - 1]
        fits = chosen not in columns and (
            not chosen.is_numeric or (chosen.is_whole and not why_not_feature(sheet, chosen))
        )
        if fits and set(columns) <= set(measured) and measured[-1].number <= last:
            return columns, chosen, "by position"

    if not label_given and not (column and column.named):
        texts = [c for c in sheet.columns if not c.is_numeric and c.distinct < len(sheet.lines)]
        column = texts[0] if len(texts) == 1 and not names.is_speaker(texts[0].name) else None
    for choice in ([c for c in sheet.columns if c.is_numeric], measured):
        columns = [c for c in choice if c is not column]
        # A counter among exactly as many columns as the model needs means that one is missing.
        if len(columns) == len(features) and (sheet.in_memory or set(columns) <= set(measured)):
            return columns, column, "by position"
    raise InputError(
        f"{sheet.name} has {count(len(columns), 'numeric column')} that cannot be matched "
        f"by name, and the model needs {len(features)} ({listing(features, 4)}); give just "
        "those in order, add a header with their names, or name the label with `label`"
    )


def _number(name: str) -> int:
    """The position that a column of a headerless table is named for, else 0."""
    match = re.fullmatch("column ([0-9]+)", name)
    return int(match[1]) if match else 0


def _label_column(sheet: Sheet, given: str | None, fitted: str) -> Column | None:
    if given is not None:
        return sheet.find(given, "label")
    return sheet.named(fitted) or (sheet.named("label") if sheet.in_memory else None)


def _true_labels(
    sheet: Sheet, column: Column | None, rows: np.ndarray, schema: Schema
) -> np.ndarray | None:
    if column is None or column.blank[rows].all():
        return None
    if blanks := int(column.blank[rows].sum()):
        sheet.notes.append(
            f"{column} is empty in {count(blanks, 'row')}, so it is not used; "
            "--missing drop keeps only the labelled rows."
        )
        return None
    codes, written = column.encode(rows)
    matched = labels.match_classes(written, schema.classes, schema.positive, sheet.notes)
    return np.array(matched)[codes]
