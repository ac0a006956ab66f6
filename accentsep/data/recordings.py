"""Recordings as a table of features, for `features` and for every command that takes a table."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from accentsep.audio import settings
from accentsep.audio.feature_sets import FeatureSet
from accentsep.data import confounds, corpora, formats, manifests, roles, stamp
from accentsep.data.dataset import Dataset
from accentsep.data.manifests import Manifest
from accentsep.data.sheet import Column, Sheet, quote
from accentsep.errors import InputError, as_flags
from accentsep.options import listed, reject_unused
from accentsep.runtime.console import count, listing

DEFAULT_SETS = ("mfcc", "encoder")
OPTIONS = ("extract", "extract_options", "encoder", "device", "window", "hop", "audio_dir", "tier")
"""Given any of these, a table is read as a manifest."""


class Measured(NamedTuple):
    X: np.ndarray
    manifest: Manifest
    """With a row for each of X's."""
    left_out: int
    """How many rows of the manifest gave none."""


def read(data: Any, **options: Any) -> tuple[Sheet, str | None]:
    """The table that `data` is, or the features of the recordings it holds or lists; its label."""
    path, given = formats.user_path(data), {key: options.get(key) for key in OPTIONS}
    table = None if path and manifests.is_audio(path) else formats.read(data, options.get("sheet"))
    if not path:
        reject_unused("on a table", "give `data` a folder or a manifest of recordings", **given)
    if table and not (path and (any(given.values()) or _is_manifest(table, path, options))):
        table.parse(options.get("parse") or ())
        return table, options.get("label")
    assert path
    manifest = find(path, table, **options)
    sets = resolve(choose_sets(DEFAULT_SETS, **options), manifest)
    stale = stamp.replaced_columns(manifest.sheet, sets)
    # The roles are checked first, since measuring may take long.
    label = _label(manifest, options.pop("label", None), stale)
    group = roles.chosen_group(manifest.sheet, options.get("group"))
    X, manifest, _ = measure(manifest, sets, label, [label, *filter(None, [group])], **options)
    names = [name for each in sets for name in each.columns()]
    features = [Column(name, pa.array(values)) for name, values in zip(names, X.T, strict=True)]
    text = settings.as_text(settings.to_settings(sets, options.get("window")))
    stamps = Column(stamp.COLUMN, pa.repeat(pa.scalar(text, pa.large_string()), len(X)))
    gone = {column.name for column in stale}
    about = [replace(c, number=0) for c in manifest.sheet.columns if c.name not in gone]
    columns = [*about, *features, stamps]
    return replace(manifest.sheet, columns=columns, ragged={}, in_memory=False), label.name


def _is_manifest(table: Sheet, path: Path, options: dict[str, Any]) -> bool:
    return not options.get("keep") and manifests.is_manifest(table, path)


def find(source: Path, table: Sheet | None = None, **options: Any) -> Manifest:
    folder = Path(options["audio_dir"]) if options.get("audio_dir") else None
    return corpora.find(source, options.get("parse") or (), folder, options.get("tier"), table)


def choose_sets(default: Sequence[str], shared: Any = (), **options: Any) -> list[FeatureSet]:
    """The feature sets that the options ask for. Naming an encoder asks for it."""
    own = {key: options.get(key) and str(options[key]) for key in ("encoder", "device")}
    names = options.get("extract")
    names = [*default, *["encoder"] * bool(own["encoder"])] if names is None else listed(names)
    return settings.choose(names, listed(options.get("extract_options")), **own, **dict(shared))


def resolve(sets: Sequence[FeatureSet], manifest: Manifest) -> list[FeatureSet]:
    from accentsep.audio.decoding import header

    paths = set(manifest.paths)
    return [each.resolved(rate for path in paths if (rate := header(path)[0])) for each in sets]


def measure(
    manifest: Manifest,
    sets: Sequence[FeatureSet],
    classes: Column | None = None,
    needed: Sequence[Column] = (),
    *,
    missing: str = "error",
    workers: int | None = None,
    scheduler: str | None = None,
    window: float | None = None,
    hop: float | None = None,
    **unrelated: object,
) -> Measured:
    """The features of the usable rows, or of their windows.

    A row is usable if its sound can be measured and it has text in the `needed` columns.
    `classes` are checked against the recordings' length, sample rate and codec.
    """
    from accentsep.audio import extraction
    from accentsep.audio.clips import Windows

    if not window:
        reject_unused("without windows", "give `window`", hop=hop)
    sheet, windows = manifest.sheet, Windows(window, hop or window) if window else None
    policy = "drop" if missing == "drop" else "error"
    filled = [manifest.files, *needed]
    usable = np.flatnonzero(sheet.usable_rows(manifest.times, filled, policy))
    clips = [(manifest.paths[row], manifest.stretch(row)) for row in usable.tolist()]
    kept, failed, gaps, numbers = [], {}, [], bytearray()
    for at, parts in extraction.measure(clips, sets, workers, windows, scheduler):
        if good := [part for part in parts if not isinstance(part[1], str)]:
            kept += [(usable[at], stretch) for stretch, _ in good]
            numbers += np.array([row for _, row in good]).tobytes()
            gaps += [outcome for _, outcome in parts if isinstance(outcome, str)]
        else:
            path, stretch = clips[at]
            where = f"from {stretch[0]:g} to {stretch[1]:g} s " if stretch and parts[0][0] else ""
            failed[at] = f"{path} {where}{parts[0][1]}"
    faults = [failed[at] for at in sorted(failed)]
    if not kept:
        raise InputError(f"No recording can be used: {listing(faults, 3)}; check the files")
    if faults and missing != "drop":
        raise InputError(
            f"{listing(faults, 5)}; mend or remove {'them' if faults[1:] else 'it'}, "
            "or leave such files out with `missing='drop'`"
        )
    if faults:
        left_out = f"Left out {count(len(faults), 'recording')}: {listing(faults, 20)}."
        sheet.notes.append(as_flags(left_out))
    if gaps:
        causes = listing(sorted(set(gaps)), 3, " or ")
        sheet.notes.append(f"Left out {count(len(gaps), 'window')}, each of which {causes}.")
    order = sorted(range(len(kept)), key=lambda at: kept[at][0])
    rows, stretches = zip(*(kept[at] for at in order), strict=True)
    X = np.frombuffer(numbers).reshape(len(kept), -1)
    for start in range(0, X.shape[1], 64):  # a few columns at a time, so that X is never copied
        X[:, start : start + 64] = X[order, start : start + 64]
    measured = manifest.take(np.array(rows), stretches if windows else ())
    if labels := classes and measured.sheet.named(classes.name):
        sheet.notes += confounds.warnings(measured.paths, np.diff(stretches)[:, 0], labels)
    lost = len(sheet.lines) + len(sheet.ragged) - len(set(rows))
    return Measured(X, measured, lost)


def complete(data: Dataset, sheet: Sheet, sets: list[FeatureSet], group: str | None) -> Dataset:
    """Add what a table made from recordings says: its settings, sets of features and ties."""
    if not sets:
        return data
    position = {name.lower(): at for at, name in enumerate(data.features)}
    parts = {
        name: tuple(position[c] for c in map(str.lower, columns) if c in position)
        for each in sets
        for name, columns in each.parts().items()
    }
    data = replace(data, audio=settings.to_settings(sets, stamp.window(sheet)))
    # One set is no choice. Columns that the user added go with every set.
    parts = {name: columns for name, columns in parts.items() if columns}
    if not data.feature_sets and len(parts) > 1:
        added = tuple(sorted({*position.values()}.difference(*parts.values())))
        data = replace(data, feature_sets={name: own + added for name, own in parts.items()})
    files = next((data.text[name] for name in ("path", "file") if name in data.text), None)
    if files is None or files.is_unique or files.nunique() < 2:
        return data
    if data.groups is None and group is None and files.name == "path":
        data = replace(
            data, groups=files.factorize()[0], group_noun="recordings", group="path", stretches=None
        )
    return data.tie(files)


def _label(manifest: Manifest, given: str | None, stale: set[Column]) -> Column:
    sheet = manifest.sheet
    if given is not None:
        return sheet.find(given, "label")
    if (column := sheet.named("label")) and (column.parsed or sheet.in_memory):
        return column
    free = [column for column in manifest.about() if column not in stale]
    if sheet.unit == "file" and not any(column.parsed for column in free):
        raise no_labels(manifest)
    return roles.find_label(sheet, free)


def no_labels(manifest: Manifest) -> InputError:
    """Why a folder gives no labels."""
    depth = manifest.files.text[0].as_py().count("/")
    if (beside := manifest.paths[0].parents[depth] / "manifest.csv").is_file():
        return InputError(
            f"The folders in {beside.parent} give no labels, but it has a manifest; "
            f"give {beside} instead"
        )
    depths = {name.count("/"): name for name in manifest.files.text.to_pylist()}
    return InputError(
        f"{manifest.sheet.name} is not laid out as label/file or label/speaker/file throughout "
        f"(see {listing(map(quote, depths.values()))}); move the files, give a manifest, or take "
        "labels from the paths, as in `parse='path=_(?P<label>[a-z]+)'`"
    )
