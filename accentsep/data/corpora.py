"""Manifests for corpora that come without one: folders, Kaldi's data folders and TextGrids."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from accentsep.data import formats, manifests
from accentsep.data.manifests import Manifest, PathFinder
from accentsep.data.sheet import Column, Sheet, quote
from accentsep.errors import InputError
from accentsep.options import listed, reject_unused
from accentsep.runtime.console import count, listing

_SPLIT = re.compile(r"(train|test)(ing)?|dev|val|valid|validation|eval|evaluation", re.IGNORECASE)


def find(
    source: Path,
    parse: Sequence[str] = (),
    audio_dir: Path | None = None,
    tier: str | None = None,
    table: Sheet | None = None,
) -> Manifest:
    """The recordings in a folder or a manifest, or the single one at `source`.

    `table` is the manifest, if it has been read already.
    """
    if not os.path.exists(source):  # noqa: PTH110 (never raises)
        raise InputError(f"{source} does not exist; give a folder or a manifest of recordings")
    if audio_dir and not os.path.isdir(audio_dir):  # noqa: PTH112
        raise InputError(f"{audio_dir} is not a folder; give `audio_dir` the recordings' folder")
    if (source / "wav.scp").is_file() or source.name == "wav.scp":
        manifest = _from_kaldi(source if source.is_dir() else source.parent, audio_dir)
    elif manifests.is_audio(source):
        reject_unused("on a folder of recordings", "give a manifest", audio_dir=audio_dir)
        manifest = _from_folder(source, bool(tier) or "<label>" in "".join(listed(parse)))
    else:
        table = table or formats.read_file(source, manifest=True)
        manifest = manifests.from_table(table, source, audio_dir)
    if tier:
        manifest = _intervals(manifest, tier)
    manifest.sheet.parse(parse)
    return manifest


def _from_folder(source: Path, labelled: bool) -> Manifest:
    """Folders name the label and then the speaker, or just the speaker if `labelled` otherwise."""
    from accentsep.audio.folders import find_recordings

    root = source if source.is_dir() else source.parent
    paths, others = find_recordings(source) if source.is_dir() else ([source], [])
    passed = listing((path.relative_to(root).as_posix() for path in others), 5)
    if not paths:
        raise InputError(f"{source} holds no recordings ({passed or 'no files'}); check the path")
    parts = [path.relative_to(root).parts for path in paths]
    columns: dict[str, Sequence[str]] = {"path": ["/".join(part) for part in parts]}
    levels = list(zip(*parts, strict=True))[:-1] if len(set(map(len, parts))) == 1 else []
    if splits := [level for level in levels if all(map(_SPLIT.fullmatch, set(level)))]:
        columns["split"] = splits[0]
        levels.remove(splits[0])
    if labelled:
        levels = [level for level in levels if len(set(level)) > 1]
        columns |= zip(("speaker", "folder"), reversed(levels), strict=False)
    elif len(levels) <= 2:
        columns |= zip(("label", "speaker"), levels, strict=False)
    sheet = _sheet(source, columns, "file")
    if others:
        sheet.notes.append(f"Passed over {count(len(others), 'file')} without audio: {passed}.")
    if splits:
        sheet.notes.append(
            f"The folders {listing(dict.fromkeys(splits[0]))} are read together, and named in the "
            "column 'split'; evaluate --folds-by split keeps them apart."
        )
    return Manifest(sheet, sheet.columns[0], paths, passed_over=len(others))


def _from_kaldi(folder: Path, audio_dir: Path | None) -> Manifest:
    """wav.scp, with segments, text, and each utt2NAME and spk2NAME as the column NAME."""
    files = _kaldi_table(folder / "wav.scp")
    if commands := [quote(key) for key, cell in files.items() if cell.endswith("|")]:
        raise InputError(
            f"{folder / 'wav.scp'} makes {listing(commands, 3)} with a command, which accentsep "
            "never runs; save each as a file, and list that"
        )
    columns = {"path": list(files.values()), "utterance": list(files)}
    if (folder / "segments").is_file():
        segments = {key: cell.split() for key, cell in _kaldi_table(folder / "segments").items()}
        for key, words in segments.items():
            if len(words) < 3 or words[0] not in files:
                raise InputError(
                    f"{folder / 'segments'} needs a recording of wav.scp, a start and an end "
                    f"for {quote(key)}; mend that line"
                )
        columns = {"path": [files[w[0]] for w in segments.values()], "utterance": list(segments)}
        columns |= {"start": [w[1] for w in segments.values()]}
        columns |= {"end": [w[2] for w in segments.values()]}
    for pattern, key in (("utt2*", "utterance"), ("text", "utterance"), ("spk2*", "speaker")):
        for file in sorted(folder.glob(pattern)):
            name = re.sub("^(utt|spk)2", "", file.name)
            if key in columns and file.is_file() and name not in ("utt", "dur", "num_frames"):
                values = _kaldi_table(file)
                cells = [values.get(cell, "") for cell in columns[key]]
                columns.setdefault("speaker" if name == "spk" else name, cells)
    sheet = _sheet(folder, columns, "utterance")
    # Kaldi's paths are relative to the recipe's folder, which is usually two above.
    places = [audio_dir] if audio_dir else [folder, Path(), folder / "../.."]
    paths = list(map(PathFinder(places, audio_dir), columns["path"]))
    return Manifest(
        sheet, sheet.columns[0], paths, sheet.columns[2:4] if "start" in columns else ()
    )


def _kaldi_table(file: Path) -> dict[str, str]:
    lines = (line.split(None, 1) for line in file.read_text("utf-8", "replace").splitlines())
    return {words[0]: "".join(words[1:]).strip() for words in lines if words}


def _intervals(manifest: Manifest, tier: str) -> Manifest:
    """A row for each labelled interval in the TextGrid beside each recording."""
    from accentsep.audio.textgrids import read_tier

    if manifest.times:
        raise InputError("`tier` cannot divide rows that have a start and an end; drop it")
    found = [(row, *each) for row, p in enumerate(manifest.paths) for each in read_tier(p, tier)]
    if not found:
        raise InputError(f"No interval of the tier {quote(tier)} has text; choose another `tier`")
    rows, starts, ends, texts = zip(*found, strict=True)
    label = Column("label", pa.array(texts, pa.large_string()), nominal=True, parsed=True)
    divided = manifest.take(np.array(rows), list(zip(starts, ends, strict=True)), label)
    return divided._replace(passed_over=max(0, manifest.passed_over - len(manifest.paths)))


def _sheet(source: Path, columns: Mapping[str, Sequence[str]], unit: str) -> Sheet:
    def column(name: str, cells: Sequence[str]) -> Column:
        printable = [os.fsencode(cell).decode(errors="replace") for cell in cells]
        text = pa.array(printable, pa.large_string())
        return Column(name, text, nominal=name not in ("start", "end"))

    lines = np.arange(len(columns["path"])) + 1
    made = [column(*each) for each in columns.items()]
    return Sheet(source.resolve().name, made, lines, unit, in_memory=True)
