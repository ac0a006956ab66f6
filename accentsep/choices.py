"""The words that options and estimators accept."""

from typing import Literal

Space = Literal["raw", "pca", "kpca"]
Scale = Literal["none", "standard", "whiten"]
SearchScale = Literal[Scale, "log", "within", "local", "rank"]
Basis = Literal["pooled", "class"]
Kernel = Literal["rbf", "laplace"]
Projection = Literal["standard", "eigenvalue", "unit"]
Covariance = Literal["basic", "common", "diagonal"]
Method = Literal["generative", "direct", "grow", "staged", "best-of", "coordinate", "convex"]
RandomStart = Literal["means", "covariances"]
Criterion = Literal["train", "cv"]
Split = Literal["groups", "rows"]
Missing = Literal["error", "drop", "impute"]
