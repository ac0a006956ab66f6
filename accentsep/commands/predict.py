"""Label new rows, or recordings, with a stored model."""

import csv
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from accentsep.api import command
from accentsep.errors import InputError
from accentsep.options import FilePath, Source, SourceOptions, Storage
from accentsep.result import Result, detail, optional
from accentsep.runtime.files import Output

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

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
    unknown_labels: list[str] | None = optional()
    """Labels of the rows that the model does not know. They count as errors."""
    frame: "pd.DataFrame" = detail()
    output: Path | None = detail()


@command
def run_predict(
    *,
    model: str | None = None,
    data: Source = "demo",
    output: FilePath | None = None,
    storage: Storage = None,
    **options: Unpack[SourceOptions],
) -> PredictResult:
    """Label new rows, or recordings, with a trained model.

    Args:
        model: A study's name, a run id, an MLflow model URI, or the path of a model or its weights.
        output: Write the labels and class probabilities to this CSV file.
    """
    if model is None:  # not a required keyword, since `config` may give it
        raise InputError("predict needs `model`")
    import numpy as np

    from accentsep.data import load_rows
    from accentsep.runtime.serialise import csv_bytes
    from accentsep.validation.scores import score_labels

    file = Output(output, "a table of predictions", _is_predictions, data) if output else None
    fitted = _find_model(model, storage)
    schema, rows = fitted.schema, load_rows(data, fitted.schema, **options)
    log_proba = fitted.log_proba(rows.X)
    frame = fitted.predictions(log_proba)
    about_model = schema.notice and f"About the model's training table: {schema.notice}"
    result = PredictResult(
        labels=frame["label"].tolist(),
        classes=schema.classes,
        probabilities=np.exp(log_proba),
        lines=rows.lines,
        frame=frame,
        output=file.path if file else None,
        notice=rows.notice or about_model or None,
    )
    if rows.labels is not None:
        frame.insert(1, "true label", rows.labels)
        scores = score_labels(rows.labels.tolist(), log_proba, schema.classes)
        result.accuracy, result.balanced_accuracy = 1 - scores.error, 1 - scores.balanced_error
        result.log_loss = scores.log_loss
        result.unknown_labels = sorted(set(rows.labels.tolist()) - set(schema.classes)) or None
    frame.insert(0, *(("line", rows.lines) if rows.names is None else ("file", rows.names)))
    if file:
        file.write(csv_bytes(frame))
    return result


def _is_predictions(path: Path) -> bool:
    with path.open(encoding="utf-8", errors="replace", newline="") as file:
        names = next(csv.reader([file.readline(100_000).replace("\0", "")]), [])
    rest = [name for name in names[2:] if name != "true label"]
    starts = names[:2] in (["line", "label"], ["file", "label"])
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
    from accentsep.tracking.study import summarised_trials

    if study := find_study(name, store.home, storage):
        if not study.definition.objective.trains_model:
            raise InputError(f"study {name!r} counts components and trains no classifier")
        if len(study.trials) < summarised_trials(store.get(study.record.get("run_id", ""))):
            raise InputError(f"{study.where} has lost trials; search restores them from MLflow")
        if (best := study.best_trial(store.has_run)) and (
            model := models.fetch(store, str(best.run_id))
        ):
            return model
    raise InputError(
        f"no study with a complete trial, run or model is called {name!r} here; "
        "accentsep studies lists the studies"
    )
