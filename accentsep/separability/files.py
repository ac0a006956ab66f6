"""Certificates as .npz files, and the check of such a file against its table.

Format 1 is whole: it holds the tested columns and the labels. Format 2, which runs log, holds
neither; it names the space, and the check computes the columns again from the table.
"""

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from threadpoolctl import threadpool_limits

from accentsep.data import Dataset, load
from accentsep.errors import InputError
from accentsep.runtime.console import note
from accentsep.runtime.serialise import npz_bytes
from accentsep.separability.certificates import Verdict, multipliers_hold, weights_hold
from accentsep.separability.components import MAX_ROTATION
from accentsep.separability.projections import SpaceSpec

_KEYS = {
    1: [{"features", "labels"}, {"weights"}, {"multipliers"}],
    2: [{"table_digest", "space", "columns"}, {"weights"}, {"multipliers", "cells"}],
}
"""By format: the keys of every file, then those of each kind of proof."""
_LEAST_ROTATION = 1e-10
"""Allowed for in recomputed components, even where the eigenvalues are far apart."""


def whole_certificate(verdict: Verdict) -> bytes:
    """Format 1, which can be checked without the table."""
    proof = {"weights": verdict.weights, "multipliers": verdict.multipliers}
    table = {"format_version": 1, "features": verdict.features, "labels": verdict.labels}
    return npz_bytes(table | {name: array for name, array in proof.items() if array is not None})


def certificate_files(
    data: Dataset, space: SpaceSpec, verdict: Verdict, below: Verdict | None = None
) -> dict[str, bytes]:
    """What a run logs for a verdict, and for the one with a component fewer, if decided."""
    files = {}
    for name, each in (("certificate.npz", verdict), ("certificate_below.npz", below)):
        if each is None or each.separable is None:
            continue
        proof: dict[str, Any] = {"weights": each.weights}
        if each.multipliers is not None:
            cells = np.flatnonzero(each.multipliers)
            proof = {"multipliers": each.multipliers.take(cells), "cells": _mask(cells, data)}
        where = {"space": json.dumps(asdict(space)), "columns": each.features.shape[1]}
        header = {"format_version": 2, "table_digest": _hash(data).hexdigest(32)}
        files[name] = npz_bytes(header | where | proof)
    return files


def check_certificate(file: str | os.PathLike[str], data: Any = None, **options: Any) -> Verdict:
    """The verdict that a certificate file proves. Raises InputError if it proves nothing.

    `data` and `options`, such as `label`, name the table as they did for the command. A whole
    certificate needs no table.
    """
    arrays, slack = _read(Path(file).expanduser()), 0.0
    table = None if data is None else load(data, **options)
    weights, multipliers = arrays.get("weights"), arrays.get("multipliers")
    mismatch = f"{file} is about another table; give the `data` and options that its run had"
    if arrays["format_version"] == 1:
        Z, y = arrays["features"], arrays["labels"]
        if table and not np.array_equal(y, table.y):
            raise InputError(mismatch)
        if table and not np.array_equal(Z, table.X):
            note(f"{file} has the table's labels, but columns of its own; it is checked on those.")
    elif table is None:
        raise InputError(f"{file} holds no rows; give its table as `data`")
    elif arrays["table_digest"] != _hash(table).hexdigest(32):
        raise InputError(mismatch)
    else:
        space, columns = SpaceSpec(**json.loads(str(arrays["space"]))), int(arrays["columns"])
        Z, y = table.X, table.y
        if space.space != "raw":
            with threadpool_limits(1):  # as in the run, so that rounding is the same
                components = space.components(table.X)
            Z = components.Z[:, :columns]
            slack = np.clip(components.rotation[Z.shape[1] - 1], _LEAST_ROTATION, MAX_ROTATION)
        if multipliers is not None:
            multipliers = np.zeros((len(y), len(table.classes)))
            multipliers.put(_mask(arrays["cells"], table), arrays["multipliers"], mode="clip")
    with suppress(ValueError, IndexError):  # arrays of the wrong shape prove nothing
        if weights is not None and weights_hold(Z, y, weights):
            return Verdict(True, Z, y, weights=weights)
        if multipliers is not None and multipliers_hold(Z, y, multipliers, slack):
            return Verdict(False, Z, y, multipliers=multipliers)
    raise InputError(f"the proof in {file} does not hold; run accentsep separability again")


def is_certificate(path: Path) -> bool:
    with suppress(InputError):
        return bool(_read(path))
    return False


def _read(path: Path) -> dict[str, np.ndarray]:
    with suppress(ValueError, TypeError, KeyError, EOFError, BadZipFile), path.open("rb") as stream:
        arrays = dict(np.lib.npyio.NpzFile(stream))
        shared, *proofs = _KEYS[int(arrays["format_version"])]
        if any(arrays.keys() == {"format_version"} | shared | proof for proof in proofs):
            return arrays
    raise InputError(f"{path} is not a certificate, or needs a later accentsep")


def _hash(data: Dataset) -> Any:
    return hashlib.shake_256(data.X.astype("<f8").tobytes() + data.y.astype("<i8").tobytes())


def _mask(cells: np.ndarray, data: Dataset) -> np.ndarray:
    """XOR with the table's hash, beyond the 32 bytes that are stored. Masking twice undoes it.

    A multiplier's position names a row and a rival class, so unmasked it would reveal labels.
    """
    return cells ^ np.frombuffer(_hash(data).digest(32 + 8 * len(cells))[32:], "<i8")
