"""`predict`: label new rows with a stored model."""

from pathlib import Path

import numpy as np
import pandas as pd

from accentsep.data import load_rows
from accentsep.errors import InputError
from accentsep.models.model import Model
from accentsep.report.summary import Table
from accentsep.runtime.console import count, listing
from accentsep.runtime.files import Output, write_whole
from accentsep.runtime.serialise import csv_bytes
from accentsep.search.trials import ranked
from accentsep.settings.study import PredictSettings
from accentsep.tracking import models
from accentsep.tracking.store import Store
from accentsep.validation.scores import score
from accentsep.workflows.result import Result
from accentsep.workflows.tracked import with_notice

_SHOWN = 15


def run(settings: PredictSettings) -> Result:
    if output := settings.output:
        Output(output, "its kind", lambda path: True, settings.data)
    model = _find(settings)
    schema = model.schema
    rows = load_rows(schema=schema, **vars(settings))
    log_proba = model.log_proba(rows.X)
    frame = model.predictions(log_proba)
    values = {
        "labels": frame["label"].tolist(),
        "classes": schema.classes,
        "probabilities": np.exp(log_proba),
        "lines": rows.lines,
    }
    result = Result("Predictions", [f"Labelled {count(len(frame), 'row')}."], values)
    if rows.labels is not None:
        frame.insert(1, "true label", rows.labels)
        _score(result, list(rows.labels), log_proba, schema.classes)
    frame.insert(0, *(("line", rows.lines) if rows.names is None else ("file", rows.names)))
    result.tables["predictions"] = Table(frame, "Labels and class probabilities.")
    if output:
        write_whole(output, csv_bytes(frame))
        result.findings.append(f"Wrote the labels and class probabilities to {output}.")
    else:
        result.findings.append(frame.head(_SHOWN).to_string(index=False, float_format="%.3f"))
        if len(frame) > _SHOWN:
            result.findings.append(f"These are the first {_SHOWN}; --output FILE.csv writes all.")
    if schema.notice and not rows.notice:
        return with_notice(result, f"About the model's training table: {schema.notice}")
    return with_notice(result, rows.notice)


def _find(settings: PredictSettings) -> Model:
    if model := models.read(Path(settings.model)):
        return model
    store = Store(create=False)
    if model := models.fetch(store, settings.model):
        return model
    from accentsep.search.storage import read_studies

    for study in read_studies(store.home, settings.storage, settings.model):
        if study.objective == "components":
            raise InputError(f"study {study.name!r} counts components and trains no classifier")
        for best in ranked(study.trials, study.objective)[:1]:
            if model := models.fetch(store, str(best.run_id)):
                return model
    raise InputError(
        f"no study with a complete trial, run or model is called {settings.model!r} here; "
        "`accentsep studies` lists the studies"
    )


def _score(result: Result, labels: list[str], log_proba: np.ndarray, classes: list[str]) -> None:
    unknown = sorted(set(labels) - set(classes))
    y = pd.Index([*classes, *unknown]).get_indexer(labels)
    scores = score(y, np.pad(log_proba, [(0, 0), (0, len(unknown))], constant_values=-np.inf))
    accuracy, balanced = 1 - scores.error, 1 - scores.balanced_error
    result.values |= {
        "accuracy": accuracy,
        "balanced_accuracy": balanced,
        "log_loss": scores.log_loss,
    }
    result.findings.append(
        f"Against the labels given, accuracy is {accuracy:.1%} (balanced {balanced:.1%}, log loss "
        f"{scores.log_loss:.3f}). Rows or speakers that trained the model flatter this."
    )
    if unknown:
        result.findings.append(
            f"The model does not know these labels, so they count as errors: {listing(unknown)}."
        )
