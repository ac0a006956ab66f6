"""The layout of the table that `features` writes: the file, labels, features, then the stamp."""

import codecs
import csv
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from accentsep.audio.feature_sets import FeatureSet
from accentsep.audit import names
from accentsep.data import recordings, roles, stamp
from accentsep.data.manifests import Manifest
from accentsep.data.sheet import Column
from accentsep.runtime.files import Output
from accentsep.runtime.serialise import escape_formula

_CELLS_AT_ONCE = 4_000_000


def is_feature_table(path: Path) -> bool:
    with path.open("rb") as stream:
        header = stream.readline(10_000_000).rstrip()
    if header.startswith(b"PAR1"):
        with suppress(pa.ArrowException, OSError):
            header = ",".join(parquet.read_schema(path).names).encode()
    return header.startswith(b"file,") and header.endswith(f",{stamp.COLUMN}".encode())


def write(
    file: Output, about: pd.DataFrame, features: list[str], X: np.ndarray, settings: str
) -> None:
    """A few rows at a time, so that no second copy of the table is held."""
    headings = [*features, stamp.COLUMN]
    with file.open() as stream:
        if file.path.suffix.lower() == ".csv":
            rows = about.map(escape_formula).to_numpy()
            writer = csv.writer(codecs.getwriter("utf-8")(stream), lineterminator="\n")
            writer.writerow([*map(escape_formula, about), *headings])
            writer.writerows([*a, *x.tolist(), settings] for a, x in zip(rows, X, strict=True))
            return
        text = dict.fromkeys([*about, stamp.COLUMN], pa.large_string())
        schema = pa.schema([(name, text.get(name, pa.float64())) for name in [*about, *headings]])
        step = _CELLS_AT_ONCE // len(features) + 1
        plain = {"use_dictionary": list(text), "write_statistics": False}
        with parquet.ParquetWriter(stream, schema, **plain) as table:
            for at in range(0, len(X), step):
                cells, block = about[at : at + step].to_numpy().T, X[at : at + step]
                columns = [*cells, *block.T, [settings] * len(block)]
                table.write_table(pa.table(columns, schema=schema))


def check_layout(manifest: Manifest, source: Path) -> None:
    """Refuse a folder whose labels would be lost: at mixed depths, or in a manifest."""
    nested = any("/" in name for name in manifest.files.text.to_pylist())
    if source.is_dir() and not manifest.about() and (nested or (source / "manifest.csv").is_file()):
        raise recordings.no_labels(manifest)


def metadata(
    manifest: Manifest, sets: list[FeatureSet], label_name: str | None, group_name: str | None
) -> pd.DataFrame:
    """The manifest's columns that go into the table.

    Headings are chosen so that other commands find the label and the groups without being told.
    """
    sheet, files = manifest.sheet, manifest.files
    label, group = given_roles(manifest, label_name, group_name)
    taken = {label, group, *stamp.replaced_columns(sheet, sets)}
    others = [column for column in manifest.about() if column not in taken]
    if group_name is not None:
        others = [column for column in others if not names.is_speaker(column.name)]
    elif not (group := roles.find_group(sheet, others)) and 1 < files.distinct < len(sheet.lines):
        group = files
        sheet.notes.append("No speakers are named, so each recording's stretches form a group.")

    headings = {"file": files} | {column.name: column for column in manifest.times}
    if label:
        misleading = (names.is_speaker, names.is_id, names.is_design)
        headings["label" if any(test(label.name) for test in misleading) else label.name] = label
    for column in others:
        if column is not group and (not label or column.name.lower() in ("split", "fold")):
            reserved = column.name.lower() in ("file", "group")
            headings[f"{column.name} (manifest)" if reserved else column.name] = column
    if group:
        headings[group.name if names.is_speaker(group.name) else "group"] = group
    return pd.DataFrame({heading: column.text.to_pylist() for heading, column in headings.items()})


def given_roles(
    manifest: Manifest, label_name: str | None, group_name: str | None
) -> tuple[Column | None, Column | None]:
    label = None if label_name is None else manifest.sheet.find(label_name, "label")
    group = roles.chosen_group(manifest.sheet, group_name)
    roles.check_one_role({"the paths": [manifest.files], "`label`": [label], "`group`": [group]})
    return label, group
