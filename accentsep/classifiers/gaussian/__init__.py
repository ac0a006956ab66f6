"""The Gaussian classifier: three covariance variants, fitted by likelihood or trained."""

from accentsep.classifiers.gaussian.estimator import GaussianClassifier

__all__ = ["GaussianClassifier"]
