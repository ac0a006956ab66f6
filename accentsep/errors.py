"""The failures a user can mend. Each message is one line: the cause, then the remedy.

A message names an option as a Python keyword in backticks, such as `n_trials` or `missing='drop'`.
The command line shows it as a flag.
"""

import re
import shlex


class InputError(ValueError):
    """The data or the options cannot be used as given."""


class StoreError(RuntimeError):
    """Runs or studies cannot be read or written where they are kept."""


def as_flags(message: object) -> str:
    """The message with `n_trials` as --n-trials, and `missing='drop'` as --missing drop."""

    def flag(option: re.Match[str]) -> str:
        name, text, number = option.groups()
        value = number if text is None else shlex.quote(text)
        return f"--{name.replace('_', '-')}" + (f" {value}" if value else "")

    return re.sub(r"(?<![^ (])`([a-z][a-z_]*)(?:='([^`]*)'|=([^`]+))?`", flag, str(message))
