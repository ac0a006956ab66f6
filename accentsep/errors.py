"""The failures a user can mend. Each message is one line: the cause, then the remedy."""


class InputError(ValueError):
    """The data or the options cannot be used as given."""


class StoreError(RuntimeError):
    """Runs or studies cannot be read or written where they are kept."""
