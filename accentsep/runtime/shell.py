"""Options as one types them in a shell."""

import os
import shlex
import subprocess
import sys
from collections.abc import Mapping
from typing import Any


def is_typable(value: Any) -> bool:
    """Whether a command line can give this value, as it cannot an array or an estimator."""
    values = value if isinstance(value, tuple | list) else [value]
    return all(isinstance(each, str | int | float | os.PathLike | None) for each in values)


def as_words(options: Mapping[str, Any]) -> list[str]:
    words = []
    for name, value in options.items():
        flag = f"--{name.replace('_', '-')}"
        texts = [*map(str, value if isinstance(value, tuple | list) else [value])]
        if isinstance(value, bool):
            words.append(flag if value else f"{flag}=false")
        elif any(text.startswith("-") for text in texts):  # or it would be read as a flag
            words += [f"{flag}={text}" for text in texts]
        else:
            words += [flag, *texts]
    return words


def join(words: list[str]) -> str:
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)
