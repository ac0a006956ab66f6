"""Recordings in, a table of features out."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from accentsep.api import command
from accentsep.choices import Missing
from accentsep.errors import InputError
from accentsep.options import ExtractOptions, FilePath, Scheduler, Workers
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
    sample_rate: int | None = None,
    n_mfcc: int | None = None,
    silence_db: int | None = None,
    label: str | None = None,
    group: str | None = None,
    missing: Missing = "error",
    workers: Workers = None,
    scheduler: Scheduler = None,
    **options: Unpack[ExtractOptions],
) -> FeaturesResult:
    """Turn recordings into a table of features.

    Args:
        source: A folder (label/speaker/file, label/file or Kaldi's) or a manifest of recordings.
        output: The table to write: .csv or .parquet.
        sample_rate: The rate of analysis in Hz; no recording may have less (mfcc: 8000).
        n_mfcc: Cepstral coefficients, without the loudness term (default: 12).
        silence_db: Frames this many decibels below the loudest are silence (default: 35).
        label: A manifest's column of classes (default: keep every column and choose later).
        group: A manifest's column of groups, or none (default: one named like a speaker).
        missing: Stop at a recording that is absent, unreadable or silent, or drop it.
    """
    if source is None:  # not a required argument, since `config` may give it
        raise InputError("features needs `source`: a folder or a manifest of recordings")
    from accentsep.audio import settings
    from accentsep.data import feature_table, recordings

    source = Path(source)
    file = Output(output, "a table of features", feature_table.is_feature_table, source)
    if file.path.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"Cannot write {output}; end `output` in .csv or .parquet")
    given: dict[str, Any] = dict(options, missing=missing, workers=workers, scheduler=scheduler)
    shared = {"sample_rate": sample_rate, "n_mfcc": n_mfcc, "silence_db": silence_db}
    sets = recordings.choose_sets(["mfcc"], shared, **given)
    manifest = recordings.find(source, **given)
    feature_table.check_layout(manifest, source)
    roles = feature_table.given_roles(manifest, label, group)
    names = [
        column.name if column else word for column, word in zip(roles, (label, group), strict=True)
    ]
    sets, classes = recordings.resolve(sets, manifest), roles[0] or manifest.sheet.named("label")
    X, manifest, left_out = recordings.measure(
        manifest, sets, classes, [*filter(None, roles)], **given
    )
    features = [name for each in sets for name in each.columns()]
    audio = settings.to_settings(sets, options.get("window"))
    metadata = feature_table.metadata(manifest, sets, *names)
    feature_table.write(file, metadata, features, X, settings.as_text(audio))
    return FeaturesResult(
        rows=len(X),
        output=str(output),
        features=features,
        audio=audio,
        left_out=left_out,
        passed_over=manifest.passed_over,
        sets=sets,
        metadata=metadata,
        notes=manifest.sheet.notes,
    )
