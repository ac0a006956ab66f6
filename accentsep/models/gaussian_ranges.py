"""The choices and ranges over which a study searches Gaussian classifiers."""

from typing import Any, get_args

from accentsep.choices import Basis, Covariance, Kernel
from accentsep.errors import InputError
from accentsep.models.families import SCALES, Request
from accentsep.models.parameters import Parameter, choice, integer_range, log_range, unit_key
from accentsep.spaces import WIDE, landmarks_for, median_gamma, scaled

GAMMA_FACTORS = (0.05, 8.0)
"""The default range of gamma, in units of one over the median squared distance."""
RANGES = {"ridge": (0.003, 10.0), "shrinkage": (0.05, 1.0), "penalty": (1.0, 100.0)}
IN_A_GRID = {"ridge": 0.1, "shrinkage": None, "penalty": 10.0}
# Without a ridge, only the count of components regularises, and both ranges must be narrower.
GAMMA_FACTORS_NO_RIDGE = (0.6, 3.0)
MOST_COMPONENTS = 170
MOST_COMPONENTS_SLOW = 30
"""For the methods whose cost grows fastest with the dimension."""
TRIAL_ROWS = (800, 2000)
"""On a large table a trial's kernel takes a tenth of the rows, within these bounds. A sample ranks
the trials nearly as all rows do, and better than landmarks, which favour wide kernels."""
GAMMA_GROWTH = 0.5
"""More rows lie closer together, so a sample's RBF kernel is too wide for them. The last fit
multiplies gamma by this power of the growth in rows, unless groups are held out: more rows of the
same speakers lie no closer to a new one."""

_OF_COMPONENTS = {
    "gamma",
    "gamma_range",
    "n_components",
    "components_range",
    "projection",
    "kernel",
    "basis",
}


def gaussian_parameters(request: Request) -> list[Parameter]:
    given, is_wide = request.options, len(request.data.features) > WIDE
    has_ridge, methods = given.get("ridge") != 0, given.get("method", ["generative"])
    needs_kernel = request.is_grid or request.prefers_small or given.keys() & _OF_COMPONENTS
    spaces = given.get("space", ["kpca"] if needs_kernel else ["pca", "kpca", "raw"][: 3 - is_wide])
    scales = given.get("scale") or _default_scales(request, spaces, has_ridge)

    def only_in(*wanted: str) -> dict[str, Any]:
        return {"when": {} if set(spaces) <= set(wanted) else {"space": list(wanted)}}

    found = [choice("space", spaces), choice("scale", scales)]
    if "kpca" in spaces:
        factors = GAMMA_FACTORS if has_ridge else GAMMA_FACTORS_NO_RIDGE
        found.append(gamma_parameter(request, scales, factors, **only_in("kpca")))
        found += _kernel_parameters(request, **only_in("kpca")) if has_ridge else []
    found.append(choice("covariance", given.get("covariance", get_args(Covariance))))
    found.append(choice("method", methods))
    if counted := [space for space in ("kpca", "pca") if space in spaces]:
        # Beside kernel components, principal components are all kept unless a count is given.
        counted = counted if given.keys() & {"n_components", "components_range"} else counted[:1]
        quick = set(methods) <= {"generative", "direct"}
        when = only_in(*counted)["when"]
        if "kpca" in spaces and has_ridge and "class" in _bases(request):
            when["basis"] = ["pooled"]
        found.append(_components(request, counted[0], has_ridge, quick, when=when))
        if not has_ridge:
            found.append(choice("projection", [given.get("projection", "standard")]))
    for name, bounds in RANGES.items():
        unused = {
            "ridge": not has_ridge,
            "penalty": set(methods) == {"generative"} and name not in given,
        }
        if unused.get(name):
            continue
        if name in given or request.is_grid:
            found.append(Parameter(name, [given.get(name, IN_A_GRID[name])]))
        else:
            found.append(log_range(name, *bounds))
    return found


def gamma_parameter(
    request: Request, scales: Any, factors: tuple[float, float], **options: Any
) -> Parameter:
    """The user's gamma, or `factors` times the unit of each scaling of each feature set.

    A gamma that suits whitened features is useless on features in hertz, so one absolute range
    would waste most trials. Units have two digits, so that they are equal on every machine.
    """
    if "gamma" in request.options:
        return choice("gamma", [request.options["gamma"]], **options)
    if "gamma_range" in request.options:
        return log_range("gamma", *request.options["gamma_range"], **options)
    units = {
        unit_key(name, scale): float(f"{median_gamma(scaled(scale, table.X, table.y)):.2g}")
        for name, table in request.tables.items()
        for scale in scales
    }
    return log_range("gamma", *factors, units=units, **options)


def _kernel_parameters(request: Request, **options: Any) -> list[Parameter]:
    given, rows = request.options, len(request.data.y)
    rbf_only = request.is_grid or given.keys() & {"gamma", "gamma_range"}
    found = [
        choice("kernel", given.get("kernel", ["rbf"] if rbf_only else get_args(Kernel)), **options),
        choice("basis", _bases(request), **options),
    ]
    sample = given.get("kernel_rows", min(max(TRIAL_ROWS[0], rows // 10), TRIAL_ROWS[1]))
    if rows > 1.25 * sample:
        found.append(choice("kernel_rows", [sample], **options))
        if not rbf_only and not request.holds_groups_out:
            found.append(choice("gamma_growth", [GAMMA_GROWTH], **options))
    return found


def _bases(request: Request) -> list[str]:
    """Only pooled components where gamma or a count is given or sought."""
    fixed = request.options.keys() & {"n_components", "gamma", "gamma_range"}
    usual = ["pooled"] if fixed or _has_count_range(request) else get_args(Basis)
    return request.options.get("basis", usual)


def _has_count_range(request: Request) -> bool:
    return "components_range" in request.options or request.prefers_small or request.is_grid


def _default_scales(request: Request, spaces: Any, has_ridge: bool) -> list[str]:
    if request.is_grid or request.options.keys() & {"gamma", "gamma_range"}:
        return ["none"]
    if not has_ridge:  # no linear scaling then changes a model of the raw features
        return ["none"] if set(spaces) == {"raw"} else ["none", "standard", "whiten"]
    if len(request.data.features) > WIDE:
        return ["none", "standard", "within"]
    return [scale for scale in SCALES if scale != "log" or has_positive(request)]


def has_positive(request: Request) -> bool:
    return any((table.X.min(axis=0) > 0).any() for table in request.tables.values())


def _components(
    request: Request, space: str, has_ridge: bool, quick: bool, **options: Any
) -> Parameter:
    given, rows = request.options, len(request.data.y)
    features = max(len(table.features) for table in request.tables.values())
    columns = features if space == "pca" else landmarks_for(rows) or rows
    if "n_components" in given:
        return choice("n_components", [min(given["n_components"], columns, rows - 1)], **options)
    limit = max(1, min(request.training_rows - 1, columns))
    if has_ridge and space == "kpca" and not _has_count_range(request):
        counts = [min(32, 1 + limit // 8), rows - 1]
        if limit <= 400:  # beyond, 128 components take several times as long as all of them
            counts.append(min(128, 1 + limit // 2))
        return choice("n_components", counts, **options)
    most = min(limit, MOST_COMPONENTS if quick else MOST_COMPONENTS_SLOW)
    most = limit if has_ridge and space == "pca" else most
    fewest = 2 if space == "pca" or request.prefers_small else 1 + most // 3
    low, high = given.get("components_range", (min(most, fewest), most))
    if low > limit:
        raise InputError(
            f"a training fold has at most {limit} components; lower `components_range`"
        )
    return integer_range("n_components", low, min(high, limit), **options)
