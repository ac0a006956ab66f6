"""The Gaussian classifier: three covariance variants, fitted by likelihood or trained."""

from accentsep.estimators.gaussian.estimator import GaussianClassifier

__all__ = ["GaussianClassifier"]
