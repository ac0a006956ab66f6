"""Which study a command means, and how a new one is defined."""

from collections.abc import Callable, Mapping
from typing import Any

from accentsep.data import Dataset
from accentsep.errors import InputError
from accentsep.models.families import family_of
from accentsep.runtime.console import note
from accentsep.search.definition import Definition, check_options, default_name
from accentsep.search.migrations import name_in_version_1
from accentsep.search.storage import StoredStudy

INHERITED_TRIALS = 10


def define(
    given: Mapping[str, Any],
    data: Dataset,
    named: StoredStudy | None,
    find: Callable[[str], StoredStudy | None],
) -> tuple[str, Definition]:
    """The study's name and definition. `named` is the stored study of the given name, if any."""
    name, stored = given.get("study") or default_name(given, data), named
    if not given.get("study") and not (stored := find(name)):
        earlier = name_in_version_1(given, data)
        if stored := find(earlier) if earlier else None:
            note(f"Study {earlier} began with earlier defaults; a new --study name gets today's.")
    if stored:
        stored.definition.require_unchanged(stored.name, check_options(given), data)
        return stored.name, stored.definition
    definition = Definition.of(given, data)
    if not (source := given.get("start_from")):
        return name, definition
    if not (study := find(source)):
        raise InputError(f"`start_from` names no study here: {source!r}; see accentsep studies")
    best = study.definition.objective.ranked(study.trials)[:INHERITED_TRIALS]
    return name, definition.starting_with([family_of(t.params).implied | t.params for t in best])
