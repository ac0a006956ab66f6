"""The layout of the table that `features` writes: the file, labels, features, then the stamp."""

from pathlib import Path

from accentsep.audio.feature_sets import FeatureSet
from accentsep.audit import names
from accentsep.data import roles, stamp
from accentsep.data.manifests import Manifest
from accentsep.data.sheet import Column, quote
from accentsep.errors import InputError
from accentsep.runtime.console import listing


def is_feature_table(path: Path) -> bool:
    with path.open("rb") as stream:
        header = stream.readline(10_000_000).rstrip()
    return header.startswith(b"file,") and header.endswith(f",{stamp.COLUMN}".encode())


def check_layout(manifest: Manifest, source: Path) -> None:
    """Refuse a folder whose labels would be lost: at mixed depths, or in a manifest."""
    if len(manifest.sheet.columns) > 1 or not source.is_dir():
        return
    if (source / "manifest.csv").is_file():
        raise InputError(
            f"The folders in {source} give no labels, but it has a manifest; "
            f"give {source / 'manifest.csv'} instead"
        )
    depths = {name.count("/"): name for name in manifest.files.text.to_pylist()}
    if max(depths) > 0:
        raise InputError(
            f"{source} is not laid out as label/file or label/speaker/file throughout (see "
            f"{listing(map(quote, depths.values()))}); move the files, or give a manifest"
        )


def metadata_columns(
    manifest: Manifest, sets: list[FeatureSet], label_name: str | None, group_name: str | None
) -> tuple[dict[str, Column], list[Column]]:
    """The manifest's columns that go into the table, by heading, and those that must be filled.

    Headings are chosen so that other commands find the label and the groups without being told.
    """
    sheet, files = manifest.sheet, manifest.files
    label = None if label_name is None else sheet.find(label_name, "label")
    group = roles.chosen_group(sheet, group_name)
    roles.check_one_role({"the paths": [files], "`label`": [label], "`group`": [group]})
    # An earlier table of features can serve as a manifest.
    stale = stamp.measured_columns(sheet, sets + stamp.read(sheet, allow_mixed=True))
    taken = {files, label, group, stamp.column(sheet), *manifest.times, *stale}
    others = [column for column in sheet.columns if column not in taken]
    if group_name is not None:
        others = [column for column in others if not names.is_speaker(column.name)]
    elif not (group := roles.find_group(sheet, others)) and manifest.times and not files.is_unique:
        group = files
        sheet.notes.append("No speakers are named, so each recording's stretches form a group.")

    headings = {"file": files} | {column.name: column for column in manifest.times}
    if label:
        misleading = (names.is_speaker, names.is_id, names.is_design)
        headings["label" if any(test(label.name) for test in misleading) else label.name] = label
    for column in [] if label else others:
        if column is not group:
            reserved = column.name.lower() in ("file", "group")
            headings[f"{column.name} (manifest)" if reserved else column.name] = column
    if group:
        headings[group.name if names.is_speaker(group.name) else "group"] = group
    return headings, [column for column in (label, group) if column]
