"""What a study is. It is written once, and read back on resuming instead of the defaults."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Self

from accentsep.data import Dataset
from accentsep.errors import InputError
from accentsep.models.families import DEFAULT_FAMILY, Request, families
from accentsep.models.parameters import Parameter
from accentsep.options import listed, reject_training, resolve_space
from accentsep.runtime.plugins import choose
from accentsep.runtime.serialise import from_record
from accentsep.runtime.workers import LIBRARY_BYTES
from accentsep.search.objectives import Objective, Task, objectives
from accentsep.search.space import SearchSpace
from accentsep.spaces import landmarks_for
from accentsep.validation.splits import make_folds

DEFAULTS = {"objective": "error", "folds": 5, "seed": 0, "sampler": "tpe", "grid_points": 5}
SETTINGS = ("data", "objective", "split", "folds", "seed", "sampler", "prune", "grid_points")
_SET_BY = {"gamma_range": "gamma", "components_range": "n_components", "models": "model"}
"""The parameter that an option sets, where their names differ."""


@dataclass(frozen=True)
class Definition:
    settings: dict[str, Any]
    """Those of SETTINGS that apply, `data` as its fingerprint; then the kernel's `landmarks`."""
    parameters: list[Parameter]

    @classmethod
    def of(cls, given: Mapping[str, Any], data: Dataset, task: Task | None = None) -> Self:
        """From the options that were given and the defaults, for `task`'s folds if it has any."""
        given = check_options(given)
        options = DEFAULTS | given
        is_grid = options["sampler"] == "grid"
        grouped = data.groups is not None or data.singleton_groups is not None
        split = options.get("split", "groups" if grouped else "rows")
        task = task or make_task(options | {"split": split}, data)
        smallest = min((len(train) for train, _ in task.folds), default=len(data.y))
        parameters = task.objective.parameters(Request(given, data.X, smallest, is_grid))
        has_kernel = any(each.name == "gamma" for each in parameters)
        settings = {
            "data": data.fingerprint,
            "objective": options["objective"],
            **({"split": split, "folds": len(task.folds)} if task.folds else {}),
            "seed": options["seed"],
            "sampler": options["sampler"],
            "prune": options.get("prune") or None,
            "grid_points": options["grid_points"] if is_grid else None,
            "landmarks": landmarks_for(len(data.y)) if has_kernel else None,
        }
        return cls(settings, parameters)

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        described = record["definition"]
        settings = {key: described[key] for key in described if key in (*SETTINGS, "landmarks")}
        return cls(settings, [from_record(Parameter, each) for each in record["parameters"]])

    def to_record(self) -> dict[str, Any]:
        return {"definition": self.describe(), "parameters": [*map(asdict, self.parameters)]}

    @cached_property
    def space(self) -> SearchSpace:
        return SearchSpace(self.parameters)

    @property
    def objective(self) -> Objective:
        return objectives()[self.settings["objective"]]

    def choices(self, name: str) -> list[Any]:
        return [value for each in self.parameters if each.name == name for value in each.choices]

    def describe(self) -> dict[str, Any]:
        return self.settings | self.space.describe()

    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self.describe(), sort_keys=True).encode()).hexdigest()[:8]

    def with_seed(self, seed: int) -> Self:
        return replace(self, settings=self.settings | {"seed": seed})

    def trial_bytes(self, data: Dataset) -> float:
        """About the most memory that a worker takes for one trial, its libraries included."""
        largest, sizes = self.space.largest(), (len(data.y), len(data.features), len(data.classes))
        names = self.choices("model") or [DEFAULT_FAMILY]
        return LIBRARY_BYTES + max(families()[name].memory(largest, *sizes) for name in names)

    def seconds(self, trials: int, rows: int) -> float:
        """A rough estimate of the processor time of so many trials."""
        costs = {"generative": 0.5, "direct": 1.0}
        effort = max((costs.get(method, 10.0) for method in self.choices("method")), default=1.0)
        return trials * rows * effort / 5000

    def require_unchanged(self, name: str, given: Mapping[str, Any], data: Dataset) -> None:
        """Refuse options that contradict this stored study's. Those left out are its own."""
        if data.fingerprint != self.settings["data"]:
            raise contradiction(name, "other data (its rows, labels, groups or columns differ)")
        own = {key: value for key, value in self.settings.items() if value is not None}
        own |= {"models": self.choices("model"), "method": self.choices("method")}
        if len(spaces := self.choices("space")) == 1:
            own["space"] = spaces[0]
        if given.get("objective", own["objective"]) != own["objective"]:
            raise contradiction(name, f"objective {own['objective']}, not {given['objective']}")
        own = {key: value for key, value in own.items() if value != []}
        stored, wanted = self.describe(), Definition.of(own | {**given}, data).describe()
        asked = {_SET_BY.get(option, option) for option in given}
        changes = [
            f"{key} {_show(stored.get(key))}, not {_show(wanted.get(key))}"
            for key in stored | wanted
            if key.rpartition("/")[2] in asked
            and stored.get(key) != wanted.get(key)
            and (key not in given or stored.get(key) != given[key])
        ]
        if changes:
            raise contradiction(name, "; ".join(changes))


def make_task(settings: Mapping[str, Any], data: Dataset) -> Task:
    objective = objectives()[settings["objective"]]
    if not objective.trains_model:
        return Task(data, [], objective)
    # A group for nearly each row splits rows, but stored studies drew their folds by those groups.
    alone = data.singleton_groups if settings["split"] == "groups" and data.groups is None else None
    grouped = data if alone is None else replace(data, groups=alone)
    folds = make_folds(grouped, settings["folds"], settings["seed"], settings["split"], strict=True)
    return Task(data, folds, objective)


def check_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that are set, if they agree with one another."""
    several = {key: listed(options.get(key)) for key in ("scale", "covariance", "method", "models")}
    given = {key: value for key, value in {**options, **several}.items() if value not in (None, ())}
    for fixed, bounds in (("gamma", "gamma_range"), ("n_components", "components_range")):
        if fixed in given and bounds in given:
            raise InputError(f"give `{fixed}` or `{bounds}`, not both")
        if bounds in given and given[bounds][0] > given[bounds][1]:
            raise InputError(f"`{bounds}` takes the lower bound first")
    in_space = ("gamma", "gamma_range", "n_components", "components_range", "projection")
    resolve_space(
        given.get("space"), "kpca", **{key: given[key] for key in in_space if key in given}
    )
    reject_training(given.get("method", ()), penalty=given.get("penalty"))
    choose("objective", given.get("objective", DEFAULTS["objective"]), objectives()).check(given)
    return given


def contradiction(name: str, changes: str) -> InputError:
    return InputError(
        f"study {name!r} began with {changes}; leave out what differs, or choose another `study`"
    )


def _show(value: Any) -> str:
    return " ".join(map(str, listed(value))) or "unset"
