"""Forward selection as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from accentsep.choices import Criterion
from accentsep.data import Dataset
from accentsep.errors import InputError
from accentsep.estimators.gaussian import GaussianClassifier
from accentsep.estimators.gaussian.estimator import encode
from accentsep.estimators.selection.analysis import RankingAnalysis
from accentsep.runtime.parameters import check_parameters, integer, one_of


class ForwardSelector(SelectorMixin, BaseEstimator):
    """Rank features by adding, at each step, the one that leaves the lowest loss.

    `classifier` is a `GaussianClassifier`, by default a generative one. The other parameters are
    the options of `accentsep select`; docs/ranking.md describes them. `transform` keeps the
    ranked features, in the table's own order.

    Fitted attributes: `ranking_` (column positions, best first) and, by feature count, `loss_`
    (the criterion, summed over the rows), `train_loss_` and `train_errors_`.
    """

    def __init__(
        self,
        classifier: GaussianClassifier | None = None,
        criterion: Criterion = "cv",
        max_features: int | None = None,
        folds: int = 5,
        workers: int | None = None,
        random_state: int = 0,
    ) -> None:
        self.classifier = classifier
        self.criterion = criterion
        self.max_features = max_features
        self.folds = folds
        self.workers = workers
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """With `groups`, cross-validation holds out whole groups."""
        check_parameters(
            self,
            criterion=one_of(Criterion),
            max_features=integer(1).or_none(),
            folds=integer(2),
            workers=integer(1).or_none(),
        )
        classifier = self.classifier or GaussianClassifier(method="generative")
        if not isinstance(classifier, GaussianClassifier) or classifier.restarts:
            raise InputError("`classifier` must be a GaussianClassifier without `restarts`")
        X, y = validate_data(self, X, y, dtype=np.float64)
        classes, y = encode(y)
        if groups is not None:
            groups = np.unique(column_or_1d(groups), return_inverse=True)[1]
            if len(groups) != len(y):
                raise InputError(
                    f"`groups` has {len(groups)} entries for {len(y)} rows; give one a row"
                )
        data = Dataset("X", X, y, tuple(classes.tolist()), (), "y", np.arange(len(y)), groups)
        analysis = RankingAnalysis(data, **self.get_params(deep=False) | {"classifier": classifier})
        train = analysis.rank()
        self.ranking_, self.loss_ = np.array(analysis.ranking), analysis.criterion.losses
        self.train_loss_, self.train_errors_ = train.losses, train.errors
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.ranking_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
