"""Settings in, an unfitted scikit-learn pipeline out."""

from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from accentsep.estimators.gaussian import GaussianClassifier
from accentsep.settings.gaussian import ClassifierOptions, ModelOptions
from accentsep.spaces import space_steps


def build_classifier(options: ClassifierOptions) -> BaseEstimator:
    return GaussianClassifier(
        covariance=options.covariance,
        method=options.method,
        shrinkage=options.shrinkage,
        penalty=options.penalty,
    )


def build_pipeline(options: ModelOptions, landmarks: int | None = None) -> Pipeline:
    """Scaling, the space, then the classifier; `landmarks` makes a kernel space approximate."""
    return Pipeline(
        [
            *space_steps(
                options.space,
                options.scale,
                options.gamma,
                options.n_components,
                options.projection,
                landmarks,
            ).items(),
            ("classifier", build_classifier(options)),
        ]
    )
