"""What a study is. It is written once, and read back on resuming instead of the defaults."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from accentsep.data import Dataset
from accentsep.errors import InputError
from accentsep.models.families import DEFAULT_FAMILY, Request, families
from accentsep.models.parameters import Parameter, Params
from accentsep.options import listed, reject_training, reject_unused, resolve_space
from accentsep.runtime.console import slug
from accentsep.runtime.plugins import choose
from accentsep.runtime.serialise import from_record
from accentsep.runtime.workers import LIBRARY_BYTES
from accentsep.search.objectives import Objective, Task, objectives
from accentsep.search.space import SearchSpace
from accentsep.spaces import landmarks_for
from accentsep.validation.splits import Fold, make_folds, split_groups

DEFAULTS: dict[str, Any] = {
    "objective": "brier",
    "folds": 5,
    "seed": 0,
    "sampler": "tpe",
    "grid_points": 5,
}
SETTINGS = (
    "data",
    "objective",
    "split",
    "folds",
    "seed",
    "sampler",
    "prune",
    "grid_points",
    "calibrate",
    "blend",
    "landmarks",
)
_SET_BY = {
    "gamma_range": "gamma",
    "components_range": "n_components",
    "models": "model",
    "no_calibration": "calibrate",
}
"""The parameter that an option sets, where their names differ."""


@dataclass(frozen=True)
class Definition:
    settings: dict[str, Any]
    """Those of SETTINGS that apply, with `data` as its fingerprint."""
    parameters: list[Parameter]
    first_trials: list[Params] = field(default_factory=list)

    @classmethod
    def of(cls, given: Mapping[str, Any], data: Dataset, task: Task | None = None) -> Self:
        """From the options that were given and the defaults, for `task`'s folds if it has any."""
        given = check_options(given)
        options: dict[str, Any] = DEFAULTS | {"split": data.splits[-1]} | given
        is_grid, task = options["sampler"] == "grid", task or make_task(options, data)
        smallest = min((len(train) for train, _ in task.folds), default=len(data.y))
        names: list[Any] = [*data.feature_sets] if task.folds and data.feature_sets else [None]
        tables = {name: data.select(name) for name in names}
        request = Request(given, tables, smallest, is_grid, task.units < len(data.y))
        parameters = task.objective.parameters(request)
        named = {each.name for each in parameters}
        has_unsampled_kernel = "gamma" in named and "kernel_rows" not in named
        settings = {
            "data": data.fingerprint,
            "objective": options["objective"],
            **({"split": options["split"], "folds": len(task.folds)} if task.folds else {}),
            "seed": options["seed"],
            "sampler": options["sampler"],
            "prune": options.get("prune") or None,
            "grid_points": options["grid_points"] if is_grid else None,
            "landmarks": landmarks_for(len(data.y)) if has_unsampled_kernel else None,
        }
        # A setting that is off is left out, as in studies from before it existed.
        if task.folds and not options.get("no_calibration"):
            settings["calibrate"] = True
        picks = options.get(
            "blend", default_picks(len(data.y)) if len(task.objective.metrics) == 1 else 1
        )
        if task.folds and picks > 1:
            settings["blend"] = picks
        points = task.objective.first_trials(request) if options["sampler"] == "tpe" else []
        return cls(settings, parameters).starting_with(points, as_points=True)

    def starting_with(self, wanted: Sequence[Params], as_points: bool = False) -> Self:
        """Also try these first, as nearly as the space allows."""
        offered = [each for each in wanted if self.space.nearest(each, as_points)]
        nearest: list[Any] = [
            self.space.nearest(each, as_points, i) for i, each in enumerate(offered)
        ]
        distinct = {
            json.dumps(each, sort_keys=True): each for each in (*nearest, *self.first_trials)
        }
        return replace(self, first_trials=list(distinct.values()))

    @property
    def picks(self) -> int:
        """Of the blend; 1 is the best trial alone."""
        return self.settings.get("blend", 1)

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        described = record["definition"]
        settings = {key: described[key] for key in described if key in SETTINGS}
        return cls(
            settings,
            [from_record(Parameter, each) for each in record["parameters"]],
            record.get("first_trials", []),
        )

    def to_record(self) -> dict[str, Any]:
        return {
            "definition": self.describe(),
            "parameters": [*map(asdict, self.parameters)],
            "first_trials": self.first_trials,
        }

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
        if given.get("objective", own["objective"]) != own["objective"]:
            raise contradiction(name, f"objective {own['objective']}, not {given['objective']}")
        own |= {option: self.choices(_SET_BY.get(option, option)) for option in ("models", "space")}
        if self.objective.trains_model and (methods := self.choices("method")):
            own |= {"method": methods} | ({} if "ridge" in self.space.parameters else {"ridge": 0})
        own = {key: value for key, value in own.items() if value != [] and key != "blend"}
        stored, wanted = self.describe(), Definition.of(own | {**given}, data).describe()
        asked = {_SET_BY.get(option, option) for option in given} | {"feature_set"}
        changes = [
            f"{key} {_show(stored.get(key))}, not {_show(wanted.get(key))}"
            for key in stored | wanted
            if key.rpartition("/")[2] in asked
            and stored.get(key) != wanted.get(key)
            and (key not in given or stored.get(key) != given[key])
        ]
        if changes:
            raise contradiction(name, "; ".join(changes))


def default_picks(rows: int) -> int:
    """Fewer for a large table: five are as accurate there, and each member takes seconds to fit."""
    return 15 if rows <= 1000 else 5


def make_task(settings: Mapping[str, Any], data: Dataset, folds: list[Fold] | None = None) -> Task:
    objective, split = objectives()[settings["objective"]], settings.get("split")
    if not objective.trains_model:
        return Task(data, [], objective)
    # A group for nearly each row splits rows, but stored studies drew their folds by those groups.
    alone = data.singleton_groups if split == "groups" and data.units is None else None
    grouped = data if alone is None else replace(data, groups=alone)
    folds = folds or make_folds(grouped, settings["folds"], settings["seed"], split, strict=True)
    groups = split_groups(grouped, split)
    units = len(data.y) if groups is None else len(set(groups.tolist()))
    return Task(data, folds, objective, settings.get("calibrate", False), units)


def default_name(given: Mapping[str, Any], data: Dataset) -> str:
    """From the table and the options that were given, so that changed defaults do not change it."""
    defining = {
        *SETTINGS,
        *_SET_BY,
        "start_from",
        *(o for each in families().values() for o in each.options),
    }
    usual = DEFAULTS | {
        "split": data.splits[-1],
        "prune": False,
        "blend": default_picks(len(data.y)),
    }
    options = check_options(given).items()
    identity = {key: value for key, value in options if key in defining and value != usual.get(key)}
    return digest_name(data, identity | {"data": data.fingerprint, "sets": data.feature_sets})


def digest_name(data: Dataset, identity: Mapping[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()
    return f"{slug(data.name)}-{digest[:8]}"


def check_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that are set, if they agree with one another."""
    several = {
        key: listed(options.get(key))
        for key in ("space", "scale", "kernel", "basis", "covariance", "method", "models")
    }
    given = {key: value for key, value in {**options, **several}.items() if value not in (None, ())}
    # Options that only one kind of model has choose that kind.
    if given.get("penalty") and "method" not in given:
        given["method"] = ("direct",)
    if given.get("projection", "standard") != "standard":
        given.setdefault("ridge", 0.0)
    for fixed, bounds in (("gamma", "gamma_range"), ("n_components", "components_range")):
        if fixed in given and bounds in given:
            raise InputError(f"give `{fixed}` or `{bounds}`, not both")
        if bounds in given and given[bounds][0] > given[bounds][1]:
            raise InputError(f"`{bounds}` takes the lower bound first")
    counts = {key: given.get(key) for key in ("n_components", "components_range")}
    of_ridge = {key: given.get(key) for key in ("kernel", "kernel_rows", "basis")}
    others = {key: given.get(key) for key in ("gamma", "gamma_range", "projection")}
    widest = next(
        (space for space in ("kpca", "pca", "raw") if space in given.get("space", ())), None
    )
    resolve_space(widest, "kpca", **counts, **of_ridge, **others)
    if given.get("ridge") == 0:
        reject_unused("without a ridge", "choose a `ridge` above 0", **of_ridge)
    else:
        projected = given.get("projection", "standard") != "standard"
        reject_unused("with a ridge", "choose `ridge=0`", projection=projected)
    if "class" in given.get("basis", ()):
        where = "with `basis='class'`, which keeps every component"
        reject_unused(where, "choose `basis='pooled'`", **counts)
    reject_training(given.get("method", ["generative"]), penalty=given.get("penalty"))
    choose("objective", given.get("objective", DEFAULTS["objective"]), objectives()).check(given)
    return given


def contradiction(name: str, changes: str) -> InputError:
    return InputError(
        f"study {name!r} began with {changes}; leave out what differs, or choose another `study`"
    )


def _show(value: Any) -> str:
    return " ".join(map(str, listed(value))) or "unset"
