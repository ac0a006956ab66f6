"""Options for reading tables and recordings."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from accentsep.settings.base import OneOrMore, Options, WorkerOptions


class SourceOptions(Options):
    data: Any = "demo"
    """A table's path, uci-accent (the real accent table) or demo (synthesised speech)."""
    label: str | None = None
    """The column of classes: a name, or a number from 1."""
    missing: Literal["error", "drop"] = "error"
    """What to do with a row that is ragged or has an empty, non-numeric or infinite cell."""
    sheet: str | None = None
    """The sheet to read, if a workbook holds several tables."""


class DataOptions(SourceOptions):
    group: str | None = None
    """The column of groups to hold out whole, or none (default: one named like a speaker)."""
    drop: Annotated[tuple[str, ...], OneOrMore] = ()
    """Columns that are not features."""
    keep: Annotated[tuple[str, ...], OneOrMore] = ()
    """Columns that are features although they look like ids or codes."""
    positive: str | None = None
    """Classify this class against the rest."""


class DescribeSettings(DataOptions):
    """Show what is read from a table, and what is set aside."""


class AudioOptions(Options):
    """All that decides a recording's features. Tables and models store these."""

    sample_rate: Annotated[int, Field(ge=4000, le=48000)] = 8000
    """Rate in Hz at which every recording is analysed; none may have a lower one."""
    n_mfcc: Annotated[int, Field(ge=1, le=22)] = 12
    """Cepstral coefficients, not counting the loudness term, which is left out."""
    silence_db: Annotated[int, Field(ge=10, le=90)] = 35
    """Frames this many decibels below a recording's loudest count as silence."""


class FeaturesSettings(WorkerOptions, AudioOptions):
    """Turn recordings into a table of MFCC statistics."""

    source: Path
    """A folder (label/speaker/file or label/file) or a manifest of recordings."""
    output: Path = Path("features.csv")
    """The table to write."""
    label: str | None = None
    """A manifest's column of classes (default: keep every column and choose later)."""
    group: str | None = None
    """A manifest's column of groups, or none (default: one named like a speaker)."""
    missing: Literal["error", "drop"] = "error"
    """What to do with a recording that is absent, unreadable or silent."""
