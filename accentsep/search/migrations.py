"""Bring the record of a study from an earlier format version up to date."""

from collections.abc import Mapping
from typing import Any

from accentsep.data import Dataset
from accentsep.errors import InputError
from accentsep.models.families import Request
from accentsep.models.gaussian_ranges import gamma_parameter
from accentsep.options import listed
from accentsep.search.definition import SETTINGS, Definition, check_options, digest_name


def from_version_1(record: dict[str, Any], data: Dataset | None) -> dict[str, Any]:
    """Version 1 stored its ranges only as text. Gamma's units come from the study's `data`."""
    described, parameters = record["definition"], []
    for name, value in described.items():
        if name in SETTINGS:
            continue
        if not (isinstance(value, str) and " to " in value):
            parameters.append({"name": name, "choices": value if type(value) is list else [value]})
            continue
        low, high = map(float, value.split(" to "))
        parameters.append(
            {"name": name, "low": low, "high": high, "integer": name == "n_components"}
        )
        if name == "gamma" and data is not None:
            factors = (0.02, 20.0) if described["objective"] == "components" else (0.6, 3.0)
            relative = gamma_parameter(
                Request({}, {None: data}, 0), listed(described["scale"]), factors
            )
            if relative.describe() == value:
                parameters[-1] = vars(relative)
    return record | {"parameters": parameters}


def name_in_version_1(given: Mapping[str, Any], data: Dataset) -> str | None:
    """Version 1 named a study after its whole definition, so after its defaults too."""
    options = check_options(given)
    if options.setdefault("objective", "error") != "components":
        defaults = {
            "space": "kpca",
            "ridge": 0,
            "method": "direct",
            "blend": 1,
            "no_calibration": True,
        }
        options = defaults | options
    try:
        return digest_name(data, Definition.of(options, data.without()).describe())
    except InputError:
        return None
