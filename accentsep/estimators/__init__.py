"""scikit-learn estimators: the Gaussian classifier, the perceptron and forward selection."""
