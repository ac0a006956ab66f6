"""Recordings in, a table of MFCC statistics out."""

from pathlib import Path

import pandas as pd

from accentsep.data import names, recordings, roles, stamp
from accentsep.data.sheet import Column, quote
from accentsep.errors import InputError
from accentsep.runtime import console
from accentsep.runtime.console import listing
from accentsep.runtime.files import write_whole
from accentsep.runtime.serialise import csv_bytes
from accentsep.settings.data import AudioOptions, FeaturesSettings
from accentsep.workflows.result import Result


def run(settings: FeaturesSettings) -> Result:
    source, output = settings.source.expanduser(), settings.output.expanduser()
    found = recordings.find(source)
    _check_output(output, source)
    if recordings.is_audio(source):
        _check_folder(found, source)
    carried, needed = _carried(found, settings)
    X, usable = recordings.measure(found, settings, settings.missing, settings.workers, needed)

    audio = settings.model_dump(include=set(AudioOptions.model_fields))
    features = stamp.feature_names(settings)
    text = {heading: column.text.filter(usable).to_pylist() for heading, column in carried.items()}
    table = pd.DataFrame({**text, **dict(zip(features, X.T, strict=True))})
    table[stamp.COLUMN] = stamp.cell(audio)
    try:
        write_whole(output, csv_bytes(table))
    except OSError as error:
        raise _unwritable(output, error.strerror) from None

    kept = listing(f"{quote(name)} ({len(set(text[name])):,} values)" for name in list(text)[1:])
    return Result(
        title="Features",
        findings=[
            f"Wrote {console.count(len(X), 'row')} of {len(features)} features to {output}: the "
            f"mean and standard deviation of {console.count(settings.n_mfcc, 'MFCC')}, analysed "
            f"at {settings.sample_rate:,} Hz with silence removed.",
            f"The table also has {kept}." if kept else "The table has no labels.",
            *found.sheet.notes,
        ],
        values={
            "rows": len(X),
            "output": str(output),
            "features": features,
            "audio": audio,
            "left_out": len(usable) + len(found.sheet.ragged) - len(X),
        },
    )


def _unwritable(output: Path, cause: str | None) -> InputError:
    return InputError(f"Cannot write {output} ({cause}); give another --output")


def _check_output(output: Path, source: Path) -> None:
    """Only an earlier table of features is replaced, never a manifest or any other file."""
    if output.suffix.lower() != ".csv":
        raise _unwritable(output, "the table is CSV, so its name must end in .csv")
    try:
        if not output.exists():
            return
        if output.samefile(source):
            raise _unwritable(output, "it is the manifest being read")
        with output.open("rb") as stream:
            header = stream.readline(100_000)
    except OSError as error:
        raise _unwritable(output, error.strerror) from None
    if header and stamp.COLUMN.encode() not in header:
        raise _unwritable(output, "it exists and is not a table that this command wrote")


def _check_folder(found: recordings.Recordings, source: Path) -> None:
    """Files at mixed depths would lose their labels, and a manifest beside them has the labels."""
    depths = {name.count("/"): name for name in found.files.text.to_pylist()}
    if len(found.sheet.columns) > 1 or not source.is_dir():
        return
    if (source / "manifest.csv").is_file():
        raise InputError(
            f"The folders in {source} give no labels, but it has a manifest; "
            f"give {source / 'manifest.csv'} instead"
        )
    if max(depths) > 0:
        raise InputError(
            f"{source} is not laid out as label/file or label/speaker/file throughout (see "
            f"{listing(map(quote, depths.values()))}); move the files, or give a manifest"
        )


def _carried(
    found: recordings.Recordings, settings: FeaturesSettings
) -> tuple[dict[str, Column], tuple[Column, ...]]:
    """The columns that go into the table, by heading, and those that no row may leave empty."""
    sheet = found.sheet
    label = None if settings.label is None else sheet.find(settings.label, "--label")
    group = roles.chosen_group(sheet, settings.group)
    roles.check_one_role({"the paths": [found.files], "--label": [label], "--group": [group]})
    others = [
        column
        for column in sheet.columns
        if column not in (found.files, label, group)
        and not stamp.is_feature(column.name)
        and column is not stamp.column(sheet)
    ]
    if settings.group is None:
        group = roles.find_group(sheet, others)
    else:
        others = [column for column in others if not names.is_speaker(column.name)]

    # Headings are chosen so that other commands find the label and the groups without being told.
    headings = {"file": found.files}
    if label:
        misleading = any(
            test(label.name) for test in (names.is_speaker, names.is_id, names.is_design)
        )
        headings["label" if misleading else label.name] = label
    for column in [] if label else others:
        if column is not group:
            reserved = column.name.lower() in ("file", "group")
            headings[f"{column.name} (manifest)" if reserved else column.name] = column
    if group:
        headings[group.name if names.is_speaker(group.name) else "group"] = group
    return headings, tuple(filter(None, [label, group]))
