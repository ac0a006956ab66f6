"""The result of a workflow that is not a command module yet."""

from typing import Any

from accentsep.report.summary import Summary


class Result(Summary):
    def __init__(self, title, findings=None, values=None, params=None, metrics=None, **rest):  # type: ignore
        super().__init__(title, findings or [], params=params or {}, metrics=metrics or {}, **rest)
        self.values = values or {}

    def __getitem__(self, key: str) -> Any:
        return self.values[key]

    def __getattr__(self, key: str) -> Any:
        try:
            return self.__dict__["values"][key]
        except KeyError:
            raise AttributeError(key) from None
