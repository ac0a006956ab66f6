"""The perceptron and the Gaussian classifier, as scikit-learn estimators."""
