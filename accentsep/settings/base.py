"""What all settings share. A field's docstring is its help, and its name is its flag."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PositiveInt


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float) else value


def _split(value: Any) -> Any:
    """`mlflow run` passes a list as one word: "0.01,0.1" or "0.01 0.1"."""
    items = _as_list(value)
    if not isinstance(items, list | tuple):
        return items
    return [word for item in items for word in str(item).replace(",", " ").split()]


OneOrMore = BeforeValidator(_as_list)
"""Marks a tuple of users' names: a single name may be given bare."""
Words = BeforeValidator(_split)
"""Marks a tuple of numbers or keywords, which may also come separated by commas or spaces."""


class Options(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        use_attribute_docstrings=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
    )


class RunOptions(Options):
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    """Seed of every random choice."""
    experiment: str | None = None
    """MLflow experiment (default: the one in MLflow's environment variables, or accentsep)."""


class WorkerOptions(Options):
    workers: PositiveInt | None = None
    """Parallel workers (default: one a core, up to 16, as memory allows)."""
