"""Labelled windows, joined into spans."""

from typing import Any

import pandas as pd


def spans(windows: pd.DataFrame) -> list[dict[str, Any]]:
    """Join neighbouring rows of `file`, `start`, `end`, `label` and `probability` that agree.

    Where two windows overlap, the boundary is the middle of the overlap.
    """
    before, after = windows.shift(), windows.shift(-1)
    touches = (windows["file"] == before["file"]) & windows["start"].between(
        before["start"], before["end"] + 1e-6
    )
    trimmed = windows.assign(
        start=windows["start"].mask(touches, (windows["start"] + before["end"]) / 2),
        end=windows["end"].mask(
            touches.shift(-1, fill_value=False), (windows["end"] + after["start"]) / 2
        ),
    )
    runs = trimmed.groupby((~touches | (windows["label"] != before["label"])).cumsum())
    kinds = {"file": "first", "start": "min", "end": "max", "label": "first", "probability": "mean"}
    return runs.agg(kinds).round(6).to_dict("records")
