"""Fit one Gaussian classifier, and score it on rows that it did not see."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Unpack

from cyclopts import Parameter
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from accentsep.api import tracked
from accentsep.choices import Covariance, Method, RandomStart, Space
from accentsep.errors import InputError
from accentsep.options import (
    ProjectionOption,
    ScaleOption,
    Seed,
    Share,
    Source,
    TrackedOptions,
    reject_training,
    reject_unused,
    resolve_space,
)
from accentsep.result import TrackedResult, detail, optional

if TYPE_CHECKING:
    import numpy as np

    from accentsep.data import Dataset, Rows
    from accentsep.models.model import Model
    from accentsep.validation.splits import Fold

CovarianceOption = Annotated[
    Covariance,
    Parameter(
        help="A full covariance per class, one for all classes, or a diagonal one per class."
    ),
]


class ClassifierOptions(TrackedOptions, total=False):
    """What `gaussian` and `select` pass on to the classifier, which has the defaults."""

    shrinkage: Annotated[
        Share | None,
        Parameter(
            help="How far each covariance moves toward the pooled one, or a common one toward its "
            "diagonal (default: 0.3 in penalised training, else only where rows are too few)."
        ),
    ]
    penalty: Annotated[
        NonNegativeFloat,
        Parameter(help="Weight on the distance from the generative fit, in rows (default: 10)."),
    ]
    max_iter: Annotated[
        PositiveInt, Parameter(help="Most iterations of each minimisation (default: 1000).")
    ]
    tol: Annotated[
        PositiveFloat | None,
        Parameter(help="Relative gain that stops training (default: 1e-4, or 1e-9 unpenalised)."),
    ]


def training_options(options: ClassifierOptions) -> dict[str, Any]:
    return {key: value for key, value in options.items() if key in ("penalty", "max_iter", "tol")}


@dataclass(kw_only=True, repr=False, eq=False)
class GaussianResult(TrackedResult):
    train_loss: float
    train_errors: int
    test_errors: int | None = None
    test_rows: int | None = optional()
    test_error: float | None = optional()
    cv_error: float | None = optional()
    cv_balanced_error: float | None = optional()
    cv_log_loss: float | None = optional()
    converged: bool
    iterations: int
    minima: list[float] | None = optional()
    """The loss plus the penalty from the method's own start, then from each restart."""
    shrinkage: list[float]
    """As applied to each covariance."""
    n_components: int | None = optional()
    """As fitted, which can be fewer than were asked for."""
    gamma: float | None = optional()
    data: "Dataset" = detail()
    test: "Rows | None" = detail()
    folds: "list[Fold]" = detail()
    fold_failure: str = detail()
    """Why cross-validation was impossible, if it was."""
    space: str = detail()
    model: "Model" = detail()
    predicted: "np.ndarray" = detail()
    """Class codes of the test rows, or else of the held-out rows, or else of the training rows."""


@tracked
def run_gaussian(
    *,
    data: Source = "demo",
    test_data: Annotated[
        Source | None, Parameter(help="A second table to score, with the same columns.")
    ] = None,
    space: Space | None = None,
    scale: ScaleOption = "none",
    gamma: PositiveFloat | None = None,
    n_components: PositiveInt | None = None,
    projection: ProjectionOption = "standard",
    covariance: CovarianceOption = "basic",
    method: Method = "direct",
    restarts: NonNegativeInt = 0,
    random_start: RandomStart = "means",
    folds: NonNegativeInt = 5,
    seed: Seed = 0,
    **options: Unpack[ClassifierOptions],
) -> GaussianResult:
    """Fit one Gaussian classifier.

    Args:
        space: The features as read (default), their principal components, or their RBF kernel
            components, which a gamma implies.
        gamma: Width of the RBF kernel (default: one over the median squared distance).
        n_components: Components to keep.
        method: How the means and covariances are trained.
        restarts: Also train from this many random starts, and keep the lowest minimum.
        random_start: What a restart draws at random: the means alone, or the covariances too.
        folds: Folds of the held-out error that stands in for --test-data; 0 skips it.
    """

    from accentsep.data import load
    from accentsep.estimators.gaussian import GaussianClassifier
    from accentsep.models.model import Model
    from accentsep.spaces import landmarks_for, space_steps

    training = training_options(options)
    kind = resolve_space(
        space, "raw", gamma=gamma, projection=projection, n_components=n_components
    )
    reject_training([method], **training, restarts=restarts)
    if not restarts:
        reject_unused("without `restarts`", "add that", random_start=random_start != "means")
    if test_data is not None:
        reject_unused("with `test_data`", "drop `test_data`", folds=folds not in (0, 5))
    if folds == 1:
        raise InputError("`folds=1` holds nothing out; give 2 or more, or 0 to skip")

    table = load(data, **options)
    test = None if test_data is None else _load_test_rows(test_data, table, options)
    steps = space_steps(kind, scale, gamma, n_components, projection, landmarks_for(len(table.y)))
    classifier = GaussianClassifier(covariance, method, options.get("shrinkage"), **training)
    classifier.set_params(restarts=restarts, random_start=random_start, random_state=seed)
    model = Model.fit([*steps.values(), classifier], table)
    log_proba = model.log_proba(table.X, table.classes)
    predicted = log_proba.argmax(axis=1)
    result = GaussianResult(
        train_loss=abs(float(log_proba[range(len(table.y)), table.y].sum())),
        train_errors=int((predicted != table.y).sum()),
        converged=classifier.converged_,
        iterations=max(len(classifier.loss_curve_) - 1, 0),
        minima=classifier.minima_ if restarts else None,
        shrinkage=classifier.shrinkage_.tolist(),
        n_components=None if kind == "raw" else classifier.n_features_in_,
        gamma=getattr(steps.get("space"), "gamma_", None),
        data=table,
        test=test,
        folds=[],
        fold_failure="",
        space=kind,
        model=model,
        predicted=predicted,
    )
    if test is not None:
        _score_test_rows(result, test)
    elif folds:
        _cross_validate(result, folds, seed)
    return result


def _load_test_rows(source: Source, table: "Dataset", options: ClassifierOptions) -> "Rows":
    from accentsep.data import load_rows

    suffix = Path(source).suffix if isinstance(source, str | Path) else None
    if suffix != Path(table.name).suffix:
        options = {**options, "sheet": None}
    test = load_rows(source, table, **options)
    if test.labels is None:
        raise InputError(
            f"`test_data` needs a class for every row in the column '{table.label}'; "
            "to label new rows, use accentsep predict"
        )
    if set(table.classes).isdisjoint(test.labels):
        raise InputError("`test_data` has none of the training classes; check its label column")
    return test


def _score_test_rows(result: GaussianResult, test: "Rows") -> None:
    import numpy as np

    classes = result.data.classes
    result.predicted = result.model.log_proba(test.X, classes).argmax(axis=1)
    wrong = np.array(classes)[result.predicted] != test.labels
    result.test_errors, result.test_rows = int(wrong.sum()), len(wrong)
    result.test_error = float(wrong.mean())


def _cross_validate(result: GaussianResult, n_folds: int, seed: int) -> None:
    from sklearn.base import clone

    from accentsep.models.model import Model
    from accentsep.validation.scores import out_of_fold, score
    from accentsep.validation.splits import make_folds

    def fit_and_predict(train: "Dataset", X: "np.ndarray") -> "np.ndarray":
        return Model.fit(clone(result.model.steps), train).log_proba(X, data.classes)

    data = result.data
    try:
        folds = make_folds(data, n_folds, seed)
        log_proba = out_of_fold(fit_and_predict, data, folds)
    except InputError as error:
        result.fold_failure = str(error)
        return
    result.folds, result.predicted = folds, log_proba.argmax(axis=1)
    result.cv_error, result.cv_balanced_error, result.cv_log_loss, _ = score(data.y, log_proba)
