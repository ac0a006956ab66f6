"""Options for reading tables and recordings."""

from pathlib import Path
from typing import Annotated, Any, Literal

from accentsep.settings.base import OneOrMore, Options, WorkerOptions


class SourceOptions(Options):
    data: Any = "demo"
    """A table's path, uci-accent (the real accent table) or demo (synthesised speech)."""
    label: str | None = None
    """The column of classes: a name, or a number from 1."""
    missing: Literal["error", "drop"] = "error"
    """What to do with a row that has an empty, non-numeric or infinite cell."""


class DataOptions(SourceOptions):
    group: str | None = None
    """The column of speakers, or of other groups to hold out whole."""
    drop: Annotated[tuple[str, ...], OneOrMore] = ()
    """Columns that are not features."""
    positive: str | None = None
    """Classify this class against the rest."""


class DescribeSettings(DataOptions):
    """Show what is read from a table, and what is set aside."""


class FeaturesSettings(WorkerOptions):
    """Turn recordings into a table of MFCC statistics."""

    source: Path
    """A folder (label/speaker/file or label/file) or a manifest of recordings."""
    output: Path = Path("features.csv")
    """The table to write."""
