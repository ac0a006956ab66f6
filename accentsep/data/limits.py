"""The largest inputs that are read."""

from accentsep.errors import InputError
from accentsep.runtime.memory import require_memory

FILE_BYTES = 1_000_000_000
ROWS = 2_000_000
COLUMNS = 100_000
CLASSES = 1_000
MAGNITUDE = 1e100
"""Squares of larger numbers, summed over rows and columns, come too close to overflowing."""


def check_bytes(name: str, size: int) -> None:
    if size > FILE_BYTES:
        raise InputError(
            f"{name} is larger than the limit of {FILE_BYTES / 1e9:g} GB; use a sample of its rows"
        )


def check_memory(name: str, size: int, cells: int = 0) -> None:
    """Reading holds several copies of the text at once, and a few words for each cell."""
    require_memory(8 * size + 40 * cells, f"Reading {name}", "use a sample of its rows")


def check_shape(name: str, rows: int, columns: int) -> None:
    for size, limit, noun in ((rows, ROWS, "rows"), (columns, COLUMNS, "columns")):
        if size > limit:
            raise InputError(f"{name} has {size:,} {noun} and the limit is {limit:,}; use fewer")
