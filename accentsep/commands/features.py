"""Recordings in, a table of features out."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from accentsep.api import command
from accentsep.choices import Missing
from accentsep.errors import InputError
from accentsep.options import FilePath, Options, Several, Workers, listed
from accentsep.result import Result, detail
from accentsep.runtime.files import Output

if TYPE_CHECKING:
    import pandas as pd

    from accentsep.audio.feature_sets import FeatureSet


@dataclass(kw_only=True, repr=False, eq=False)
class FeaturesResult(Result):
    rows: int
    output: str
    features: list[str]
    audio: dict[str, Any]
    left_out: int
    passed_over: int
    sets: "list[FeatureSet]" = detail()
    metadata: "pd.DataFrame" = detail()
    """The columns before the features: the file, the label and so on."""
    notes: list[str] = detail()


@command
def run_features(
    source: FilePath | None = None,
    *,
    output: FilePath = Path("features.csv"),
    extract: Several[str] = "mfcc",
    extract_options: Several[str] = (),
    sample_rate: int | None = None,
    n_mfcc: int | None = None,
    silence_db: int | None = None,
    label: str | None = None,
    group: str | None = None,
    missing: Missing = "error",
    workers: Workers = None,
    **options: Unpack[Options],
) -> FeaturesResult:
    """Turn recordings into a table of features.

    Args:
        source: A folder (label/speaker/file or label/file) or a manifest of recordings.
        output: The table to write.
        extract: The feature sets to measure.
        extract_options: Any option of those sets, as SET.OPTION=VALUE.
        sample_rate: The rate of analysis in Hz; no recording may have less (mfcc: 8000).
        n_mfcc: Cepstral coefficients, without the loudness term (default: 12).
        silence_db: Frames this many decibels below the loudest are silence (default: 35).
        label: A manifest's column of classes (default: keep every column and choose later).
        group: A manifest's column of groups, or none (default: one named like a speaker).
        missing: Stop at a recording that is absent, unreadable or silent, or drop it.
    """
    if source is None:  # not a required argument, since `config` may give it
        raise InputError("features needs `source`: a folder or a manifest of recordings")
    import pandas as pd

    from accentsep.audio import settings
    from accentsep.data import feature_table, manifests, stamp
    from accentsep.runtime.serialise import csv_bytes

    source = Path(source)
    file = Output(output, "a table of features", feature_table.is_feature_table, source)
    if file.path.suffix.lower() != ".csv":
        raise InputError(f"Cannot write {output}: the table is CSV; end `output` in .csv")
    shared = {"sample_rate": sample_rate, "n_mfcc": n_mfcc, "silence_db": silence_db}
    sets = settings.choose(listed(extract), listed(extract_options), **shared)
    features, audio = [name for each in sets for name in each.columns()], settings.to_settings(sets)

    manifest = manifests.find(source)
    feature_table.check_layout(manifest, source)
    carried, needed = feature_table.metadata_columns(manifest, sets, label, group)
    X, usable = manifests.measure(manifest, sets, missing, workers, needed)
    metadata = pd.DataFrame({key: c.text.filter(usable).to_pylist() for key, c in carried.items()})
    table = metadata.join(pd.DataFrame(X, columns=features))
    file.write(csv_bytes(table.assign(**{stamp.COLUMN: settings.as_text(audio)})))
    return FeaturesResult(
        rows=len(X),
        output=str(output),
        features=features,
        audio=audio,
        left_out=len(usable) + len(manifest.sheet.ragged) - len(X),
        passed_over=manifest.passed_over,
        sets=sets,
        metadata=metadata,
        notes=manifest.sheet.notes,
    )
