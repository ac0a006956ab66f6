"""LDA and QDA on the features, shrunk only where a class could not be fitted otherwise."""

from typing import Any

from accentsep.choices import Covariance
from accentsep.estimators.gaussian import GaussianClassifier
from accentsep.models.families import Family, Size
from accentsep.models.parameters import Params


class Discriminant(Family):
    def __init__(self, name: str, covariance: Covariance) -> None:
        self.name, self.title, self.covariance = name, name.upper(), covariance

    def build(self, params: Params, size: Size) -> list[Any]:
        return [GaussianClassifier(self.covariance, "generative")]

    def is_linear(self, params: Params) -> bool:
        return self.covariance == "common"


QDA, LDA = Discriminant("qda", "basic"), Discriminant("lda", "common")
