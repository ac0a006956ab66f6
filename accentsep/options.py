"""Types of the options that several commands share, and the rules for combining them.

A type's constraints are checked by pydantic, for Python, the command line and config files alike.
"""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias, TypeVar

from cyclopts import Parameter
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
)
from typing_extensions import TypedDict

from accentsep.choices import (
    Basis,
    Covariance,
    Kernel,
    Method,
    Missing,
    Projection,
    Scale,
    SearchScale,
    Space,
)
from accentsep.errors import InputError

T = TypeVar("T")


def listed(value: T | Sequence[T] | None) -> tuple[T, ...]:
    """The values of an option that takes one or several."""
    if value is None:
        return ()
    is_one = isinstance(value, str | int | float | os.PathLike)
    return (value,) if is_one else tuple(value)  # type: ignore[arg-type, return-value]


def _split_words(value: Any) -> list[str]:
    """`mlflow run` passes a list as one word: "0.01,0.1" or "0.01 0.1"."""
    return [word for item in listed(value) for word in str(item).replace(",", " ").split()]


def _split_tags(value: Any) -> list[str]:
    """KEY=VALUE for each tag of a mapping, of a list, or of the one word "a=1,b=2"."""
    if isinstance(value, Mapping):
        tags = [f"{key}={item}" for key, item in value.items()]
    else:
        tags = [tag for each in listed(value) for tag in re.split(r",(?=[\w.-]+=)", str(each))]
    for tag in tags:
        if not re.fullmatch(r"(?s)\w[\w .-]{0,200}=.{0,5000}", tag):
            raise ValueError("give KEY=VALUE, with letters, digits, spaces and _.- in the key")
        if tag.startswith(("accentsep.", "mlflow.")):
            raise ValueError("keys that start with accentsep. or mlflow. are taken")
    return tags


# A type checker sees what a caller may pass; at run time the value is converted to one form.
if TYPE_CHECKING:
    import pandas as pd

    from accentsep.data import Dataset

    Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame | tuple[Any, ...] | Dataset
    FilePath = str | os.PathLike[str]
    Several: TypeAlias = T | Sequence[T]
    Bounds = Sequence[T]
    Columns = str | int | Sequence[str | int]
    Tags = str | Sequence[str] | Mapping[str, object]
else:
    _MANY = Parameter(n_tokens=-1, consume_multiple=1)
    Source = Annotated[
        Any,
        Parameter(
            help="A table, a folder or manifest of recordings, uci-accent (real accents), or demo "
            "or demo-sentences (synthesised)."
        ),
    ]
    FilePath = Annotated[Path, AfterValidator(lambda path: Path(os.path.expanduser(path)))]  # noqa: PTH111
    Several = Annotated[tuple[T, ...], BeforeValidator(_split_words), _MANY]
    Bounds = Annotated[tuple[T, T], BeforeValidator(_split_words), _MANY]
    Columns = Annotated[tuple[str, ...], BeforeValidator(listed), _MANY]
    Tags = Annotated[tuple[str, ...], BeforeValidator(_split_tags), _MANY]

Folds = Annotated[int, Field(ge=2)]
Seconds = Annotated[float, Field(ge=0.01)]
Share = Annotated[float, Field(ge=0, le=1)]
Seed = Annotated[int, Field(ge=0, lt=2**31), Parameter(help="Seed of every random choice.")]
Workers = Annotated[
    PositiveInt | None,
    Parameter(help="Parallel workers (default: one a core, up to 16, as memory allows)."),
]
Scheduler = Annotated[
    str | None, Parameter(help="Do the work on the Dask cluster at this address.")
]
Storage = Annotated[
    str | None,
    Parameter(help="An Optuna database URL for studies (default: a journal file beside the runs)."),
]
ScaleOption = Annotated[Scale, Parameter(help="How features are scaled before entering the space.")]
ProjectionOption = Annotated[
    Projection,
    Parameter(help="Scale a component by the root of its eigenvalue, by the eigenvalue, or not."),
]
Gammas: TypeAlias = Annotated[
    Several[PositiveFloat], Parameter(help="Widths of the RBF kernel (default: from --gamma-rule).")
]
GammaRule = Annotated[
    Literal["median", "variance"] | None,
    Parameter(
        help="Five gammas around one over the median squared distance (default), or steps of 0.01 "
        "between limits set by the largest and smallest variance."
    ),
]
Epochs = Annotated[PositiveInt, Parameter(help="Passes over the rows.")]
NoBias = Annotated[bool, Parameter(help="Make every boundary pass through the origin.")]


class Options(TypedDict, total=False):
    """What every command takes."""

    config: Annotated[FilePath | None, Parameter(help="A TOML file of options; flags win.")]


class RecordingOptions(Options, total=False):
    """How recordings are found, named and cut."""

    parse: Annotated[
        Columns,
        Parameter(
            help="COL=REGEX: the pattern's named groups become columns. "
            "Groups named label and speaker take those roles."
        ),
    ]
    audio_dir: Annotated[FilePath | None, Parameter(help="Where a manifest's recordings are.")]
    tier: Annotated[
        str | None, Parameter(help="Give a row to each labelled interval of this TextGrid tier.")
    ]
    window: Annotated[
        Seconds | None, Parameter(help="Give a row to each window of this many seconds.")
    ]
    hop: Annotated[
        Seconds | None, Parameter(help="Seconds from one window to the next (default: its length).")
    ]
    device: Annotated[
        str | None, Parameter(help="Where torch runs the encoder (default: a GPU, or else cpu).")
    ]


class ExtractOptions(RecordingOptions, total=False):
    """What is measured in recordings."""

    extract: Annotated[
        Several[str],
        Parameter(
            help="Feature sets for recordings: mfcc, pitch, praat, encoder "
            "(default: mfcc and encoder; for the command features, mfcc)."
        ),
    ]
    extract_options: Annotated[
        Several[str], Parameter(help="Any option of those sets, as SET.OPTION=VALUE.")
    ]
    encoder: Annotated[
        str | Path | None,
        Parameter(help="A model on Hugging Face or in a folder (default: openai/whisper-base)."),
    ]


class SourceOptions(RecordingOptions, total=False):
    """How rows are read."""

    label: Annotated[
        str | None, Parameter(help="The column of classes: a name or a number from 1.")
    ]
    missing: Annotated[
        Missing,
        Parameter(
            help="Stop at a missing or faulty cell (default), drop its row, or impute the median."
        ),
    ]
    na_values: Annotated[
        Columns,
        Parameter(help="What else marks a missing value, such as 0."),
    ]
    sheet: Annotated[str | None, Parameter(help="The sheet to read, if a workbook has several.")]


class TableOptions(SourceOptions, ExtractOptions, total=False):
    """How a labelled table is read."""

    group: Annotated[
        str | None,
        Parameter(help="The column of groups to hold out whole, or none (default: the speakers)."),
    ]
    features: Annotated[Columns, Parameter(help="Only these columns are features; globs work.")]
    drop: Annotated[Columns, Parameter(help="Columns that are not features.")]
    keep: Annotated[
        Columns, Parameter(help="Columns that are features but look like ids, codes or clocks.")
    ]
    feature_sets: Annotated[
        Columns, Parameter(help="Sets of columns to choose among and compare, each as NAME=GLOB.")
    ]
    normalise: Annotated[
        Literal["speaker"] | None, Parameter(help="Standardise each feature within each speaker.")
    ]
    positive: Annotated[str | None, Parameter(help="Classify this class against the rest.")]


class TrackedOptions(TableOptions, total=False):
    """What every command that logs a run takes."""

    experiment: Annotated[
        str | None,
        Parameter(help="MLflow experiment (default: from MLflow's variables, or else accentsep)."),
    ]
    run_name: Annotated[
        str | None,
        Parameter(help="The run's name in MLflow (default: from the table and options)."),
    ]
    tag: Annotated[Tags, Parameter(help="KEY=VALUE: tags for the run and those nested in it.")]


def reject_unused(where: str, remedy: str, **options: object) -> None:
    """Refuse the first of `options` that is set, because it would be silently ignored."""
    for name, value in options.items():
        if value:
            raise InputError(f"`{name}` has no effect {where}; drop it, or {remedy}")


def resolve_space(
    space: str | None,
    default: str,
    *,
    gamma: object = None,
    gamma_rule: object = None,
    gamma_range: object = None,
    kernel: object = None,
    kernel_rows: object = None,
    basis: object = None,
    projection: Projection | None = None,
    **counts: object,
) -> str:
    """The space to work in, which a gamma implies. `counts` are options that count components."""
    of_kernel = {"gamma": gamma, "gamma_rule": gamma_rule, "gamma_range": gamma_range}
    of_kernel |= {"kernel": kernel, "kernel_rows": kernel_rows, "basis": basis}
    space = space or ("kpca" if any(of_kernel.values()) else default)
    if space != "kpca":
        reject_unused(f"with `space={space!r}`", "choose `space='kpca'`", **of_kernel)
    if space == "raw":
        projected = projection not in (None, "standard")
        reject_unused("on raw features", "choose another `space`", **counts, projection=projected)
    return space


def reject_training(methods: Sequence[str], **options: object) -> None:
    """Refuse training options that are set, unless one of the methods is trained."""
    if set(methods) == {"generative"}:
        where = "with `method='generative'`, which is not trained"
        reject_unused(where, "choose `method='direct'`", **options)


# What `search` and `evaluate` search. An option that is given is fixed, or limits the choices.
def _help(text: str) -> Parameter:
    return Parameter(help=text)


Spaces = Annotated[
    Several[Space], _help("Feature spaces to try (default: all; kpca if its options are given).")
]
Scales = Annotated[
    Several[SearchScale],
    _help("Scalings to try (default: all; none if gamma is given, and in a grid)."),
]
Ridge = Annotated[
    NonNegativeFloat | None, _help("Fix the ridge, in units of the mean variance; 0 turns it off.")
]
Blend = Annotated[
    PositiveInt | None,
    _help("Picks of trials to blend (default: 15, or 5 above 1,000 rows); 1 is the best alone."),
]
NoCalibration = Annotated[bool | None, _help("Keep each model's own probabilities.")]
Kernels = Annotated[
    Several[Kernel], _help("Kernels to try (default: both; rbf if gamma is given, and in a grid).")
]
Bases = Annotated[
    Several[Basis],
    _help("Kernel components of all rows (pooled), or of each class apart (default: both)."),
]
KernelRows = Annotated[
    Annotated[int, Field(ge=50)] | None,
    _help("Rows that a trial's kernel samples from a large table (default: 800 to 2,000)."),
]
Gamma = Annotated[PositiveFloat | None, _help("Fix the width of the kernel.")]
GammaRange = Annotated[
    Bounds[PositiveFloat] | None,
    _help("Lowest and highest gamma (default: around one over the median squared distance)."),
]
Components = Annotated[PositiveInt | None, _help("Fix the number of components.")]
ComponentsRange = Annotated[
    Bounds[PositiveInt] | None,
    _help("Fewest and most components (default: from the table's size)."),
]
Projections = Annotated[Projection | None, _help("How components are scaled (default: standard).")]
Covariances = Annotated[Several[Covariance], _help("Covariance variants to try (default: all).")]
Methods = Annotated[Several[Method], _help("Training methods to try (default: generative).")]
Shrinkage = Annotated[Share | None, _help("Fix how far covariances move toward the pooled one.")]
Penalty = Annotated[
    NonNegativeFloat | None, _help("Fix the weight on the distance from the generative fit.")
]
Sampling = Annotated[
    Literal["tpe", "random", "grid"] | None, _help("How trials are chosen (default: tpe).")
]
GridPoints = Annotated[
    Annotated[int, Field(ge=2, le=100)] | None,
    _help("Values of each range in a grid (default: 5)."),
]
Prune = Annotated[
    bool | None, _help("Stop a trial that is worse than most after two folds; it logs no files.")
]
