"""Notes and progress. Both go to standard error, so standard output holds only results."""

import re
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # a served model imports this module, and need not have tqdm
    from tqdm import tqdm


def note(text: str) -> None:
    from tqdm import tqdm

    tqdm.write(text, file=sys.stderr)


def progress(items: Iterable[Any] | None, title: str, **options: Any) -> "tqdm":
    """A bar that shows only if the work lasts, and redraws rarely when it goes to a log."""
    from tqdm import tqdm

    interval = 0.1 if sys.stderr.isatty() else 5.0
    return tqdm(items, title, file=sys.stderr, delay=0.5, mininterval=interval, **options)


def count(number: int, noun: str, plural: str | None = None) -> str:
    """`count(2, "class", "classes")` is "2 classes"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listing(items: Iterable[object], most: int = 8, joint: str = ", ") -> str:
    words = [str(item) for item in items]
    more = f" and {len(words) - most:,} more" if len(words) > most else ""
    return joint.join(words[:most]) + more


def slug(name: str) -> str:
    """A table's name as the start of a study's or a report's."""
    return re.sub(r"\W+", "-", name.rpartition(".")[0] or name).strip("-")[:40]
