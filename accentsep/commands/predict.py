"""Label new rows, or recordings, with a stored model."""

import csv
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from accentsep.api import command
from accentsep.errors import InputError
from accentsep.options import FilePath, Source, SourceOptions, Storage
from accentsep.result import Result, detail, optional
from accentsep.runtime.files import Output

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from accentsep.data import Rows
    from accentsep.models.model import Model


@dataclass(kw_only=True, repr=False, eq=False)
class PredictResult(Result):
    labels: list[str]
    classes: list[str]
    probabilities: "np.ndarray"
    """(rows, classes)."""
    lines: "np.ndarray"
    """Where each row stands in its file, from 1."""
    accuracy: float | None = optional()
    """This and the next two are given if the rows have labels."""
    balanced_accuracy: float | None = optional()
    log_loss: float | None = optional()
    groups: list[str] | None = optional()
    """With `by`, whom each decision is for. The lines are then each group's first."""
    unknown_labels: list[str] | None = optional()
    """Labels of the rows that the model does not know. They count as errors."""
    timeline: list[dict[str, Any]] | None = optional()
    """If the rows are windows: the file, start, end, label and mean probability of each span."""
    frame: "pd.DataFrame" = detail()
    output: Path | None = detail()


@command
def run_predict(
    *,
    model: str | None = None,
    data: Source = "demo",
    output: FilePath | None = None,
    by: str | None = None,
    storage: Storage = None,
    **options: Unpack[SourceOptions],
) -> PredictResult:
    """Label new rows, or recordings, with a trained model.

    Args:
        model: A study's name, a run id, an MLflow model URI, or the path of a model or its weights.
        output: Write the labels and class probabilities to this CSV file.
        by: Give one decision for each value of this column, from its rows' mean probabilities.
    """
    if model is None:  # not a required keyword, since `config` may give it
        raise InputError("predict needs `model`")
    import numpy as np

    from accentsep.audio.timeline import spans
    from accentsep.data import load_rows
    from accentsep.runtime.serialise import csv_bytes
    from accentsep.speakers import normalise_speakers
    from accentsep.validation.scores import score_labels

    file = Output(output, "a table of predictions", _is_predictions, data) if output else None
    fitted = _find_model(model, storage)
    schema, rows = fitted.schema, load_rows(data, fitted.schema, **options)
    speakers = schema.normalised_by
    log_proba = fitted.log_proba(
        normalise_speakers(rows.X, rows.column(speakers)) if speakers else rows.X
    )
    if by:
        log_proba, rows = _decide_by(by, log_proba, rows)
    frame = fitted.predictions(log_proba)
    about_model = schema.notice and f"About the model's training table: {schema.notice}"
    result = PredictResult(
        labels=frame["label"].tolist(),
        classes=schema.classes,
        probabilities=np.exp(log_proba),
        lines=rows.lines,
        groups=rows.names if by else None,
        frame=frame,
        output=file.path if file else None,
        notice=rows.notice or about_model or None,
    )
    if rows.windows is not None and not by:
        best = result.probabilities.max(axis=1)
        result.timeline = spans(rows.windows.assign(label=result.labels, probability=best))
        frame[["start", "end"]] = rows.windows[["start", "end"]]
    if rows.labels is not None:
        frame.insert(1, "true label", rows.labels)
        scores = score_labels(rows.labels.tolist(), log_proba, schema.classes)
        result.accuracy, result.balanced_accuracy = 1 - scores.error, 1 - scores.balanced_error
        result.log_loss = scores.log_loss
        result.unknown_labels = sorted(set(rows.labels.tolist()) - set(schema.classes)) or None
    frame.insert(
        0, *(("group" if by else "file", rows.names) if rows.names else ("line", rows.lines))
    )
    if file:
        file.write(csv_bytes(frame))
    return result


def _decide_by(column: str, log_proba: "np.ndarray", rows: "Rows") -> tuple["np.ndarray", "Rows"]:
    """A row for each group. Its true label is known if all its rows have the same."""
    import pandas as pd

    from accentsep.validation.scores import mean_by_group

    groups = rows.column(column)
    means, names = mean_by_group(log_proba, groups)
    firsts, labels = ~pd.Series(groups).duplicated().to_numpy(), rows.labels
    if labels is not None and pd.Series(labels).groupby(groups).nunique().max() > 1:
        raise InputError(
            f"a value of {column!r} has rows of several classes, so `by` cannot give it one"
        )
    labels = None if labels is None else labels[firsts]
    return means, rows._replace(labels=labels, lines=rows.lines[firsts], names=names.tolist())


def _is_predictions(path: Path) -> bool:
    with path.open(encoding="utf-8", errors="replace", newline="") as file:
        names = next(csv.reader([file.readline(100_000).replace("\0", "")]), [])
    rest = [name for name in names[2:] if name not in ("true label", "start", "end")]
    starts = names[:2] in (["line", "label"], ["file", "label"], ["group", "label"])
    return starts and len(rest) > 1 and all(name.startswith("p(") for name in rest)


def _find_model(name: str, storage: str | None) -> "Model":
    from accentsep.tracking import models
    from accentsep.tracking.store import Store

    if model := models.read(Path(os.path.expanduser(name))):  # noqa: PTH111 (never raises)
        return model
    store = Store(create=False)
    if model := models.fetch(store, name):
        return model
    from accentsep.search.storage import find_study
    from accentsep.tracking.study import BLEND_TAG, summarised_trials

    if study := find_study(name, store.home, storage):
        if not study.definition.objective.trains_model:
            raise InputError(f"study {name!r} counts components and trains no classifier")
        parent = store.get(study.record.get("run_id", ""))
        if len(study.trials) < summarised_trials(parent):
            raise InputError(f"{study.where} has lost trials; search restores them from MLflow")
        has_blend, best = parent and BLEND_TAG in parent.data.tags, study.best_trial(store.has_run)
        run_id = study.record["run_id"] if has_blend else best and best.run_id
        if run_id and (model := models.fetch(store, run_id)):
            return model
    raise InputError(
        f"no study with a complete trial, run or model is called {name!r} here; "
        "accentsep studies lists the studies"
    )
