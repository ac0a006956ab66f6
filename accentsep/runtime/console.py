"""Notes and progress. Both go to standard error, so standard output holds only results."""

import re
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # a served model imports this module, and need not have tqdm
    from tqdm import tqdm


def note(text: str) -> None:
    from tqdm import tqdm

    tqdm.write(text, file=sys.stderr)


def progress(items: Iterable[Any] | None, title: str, **options: Any) -> "tqdm":
    """A bar that shows only if the work lasts, and only in a terminal or a notebook.

    `title` names what is counted, in the plural.
    """
    from tqdm import tqdm

    is_watched = sys.stderr.isatty() or type(sys.stderr).__module__.startswith("ipykernel")
    style = "{desc}: {n_fmt} of {total_fmt} |{bar}| {remaining} left"
    options |= {"disable": not is_watched, "bar_format": style}
    return tqdm(items, title, file=sys.stderr, delay=0.5, **options)


def count(number: int, noun: str, plural: str | None = None) -> str:
    """`count(2, "class", "classes")` is "2 classes"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listing(items: Iterable[object], most: int = 8, joint: str = ", ") -> str:
    words = [str(item) for item in items]
    more = f" and {len(words) - most:,} more" if len(words) > most else ""
    return joint.join(words[:most]) + more


def shortened(names: Sequence[str], width: int) -> list[str]:
    """Each name without its middle if it is over `width`, unless two would then look alike."""
    half = width // 2
    cut = [name if len(name) <= width else f"{name[:half]}…{name[1 - half :]}" for name in names]
    return cut if len(set(cut)) == len(set(names)) else shortened(names, width + 2)


def slug(name: str) -> str:
    """A table's name as the start of a study's or a report's."""
    return re.sub(r"\W+", "-", name.rpartition(".")[0] or name).strip("-")[:40]
