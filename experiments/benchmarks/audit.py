"""The audit for leaks: its false alarms, what it misses, and its time."""

import io
from collections.abc import Iterator
from contextlib import redirect_stderr
from functools import partial

import numpy as np

from accentsep.audit.decisions import Decisions
from accentsep.data import Dataset, load
from accentsep.errors import InputError
from experiments.benchmarks.harness import Row, table, timed
from experiments.benchmarks.leaks import LEAKS, honest_table, is_found, leaky_table

HONEST, PLANTED = 1000, 100
PUBLIC = (
    "wdbc.data",
    "gtzan_data.csv",
    "winequality-red.csv",
    "pendigits.tra",
    "pendigits.tes",
    "letter-recognition.data",
)
"""Tables whose rows are in no telling order, and whose columns name no groups."""


def _read(source: object, **options: object) -> Dataset:
    with redirect_stderr(io.StringIO()):
        return load(source, **options)


def _is_suspected(source: object) -> bool:
    try:
        return bool(_read(source).decisions.notes)
    except InputError:  # its only feature was set aside
        return True


def audit_alarms() -> Iterator[Row]:
    alarms = sum(_is_suspected(honest_table(seed)) for seed in range(HONEST))
    print(f"{'':11}false alarms in {alarms} of {HONEST:,} honest synthesised tables")
    alarms = sum(_is_suspected(table(name)) for name in PUBLIC)
    print(f"{'':11}false alarms in {alarms} of {len(PUBLIC)} public tables")
    for leak in LEAKS:
        tables = (leaky_table(seed, leak) for seed in range(PLANTED))
        found = sum(is_found(each, leak, _read(each.frame)) for each in tables)
        print(f"{'':11}found {found} of {PLANTED} planted leaks: {leak}")
    yield from ()


def audit_time() -> Iterator[Row]:
    """The time that reading takes with an audit, less that without."""
    copies = honest_table(1, 10_000, 40, "normal").sample(20_000, replace=True, random_state=0)
    copies.iloc[:, :40] += np.random.default_rng(0).normal(0, 0.01, (20_000, 40))
    tables = {
        "letter recognition": table("letter-recognition.data"),
        "300 features": honest_table(1, 20_000, 300, "normal"),
        "300 whole-number features": honest_table(1, 20_000, 300, "rounded"),
        "near copies": copies,
    }
    for name, source in tables.items():
        audited, _ = timed(partial(_read, source))
        plain, _ = timed(partial(_read, source, decisions=Decisions()))
        yield Row(f"audit of 20,000 rows, {name}", "the limit", audited - plain, 1.0, must=1)


CASES = {"audit-alarms": audit_alarms, "audit-time": audit_time}
