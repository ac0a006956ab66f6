"""The report's terms. Each is explained under the paragraph that first uses it."""

import re
from collections.abc import Callable

_TERMS = {
    "Held out": "kept from a model while it learns, and then used to test it.",
    "Fold": "one of the parts of the data that cross-validation holds out in turn.",
    "95% interval": "the range in which the score on new data like these probably lies.",
    "Balanced": "averaged over the classes, so that a small class counts as a large one does.",
    "Baseline": "a standard classifier, for comparison, such as a support vector machine (SVM), "
    "nearest neighbours (k-NN), or linear or quadratic discriminant analysis (LDA, QDA).",
    "MFCC": "a measure of the shape of the sound's spectrum.",
    "Encoder": "a neural network pretrained on speech; each of its layers gives a set of features.",
    "Macro F1": "from 0 to 1, for finding each class without naming it falsely.",
    "Brier score": "the squared error of the stated probabilities; 0 is perfect.",
    "AUC": "the chance that a row of a class scores higher for it than another row does.",
    "Sensitivity": "the share of the class to detect that is found.",
    "Specificity": "the share of the other class that is rightly cleared.",
    "Calibrated": "adjusted so that answers given with 80% probability are right that often.",
    "Loss": "a penalty for giving the true class a low probability; 0 is perfect.",
    "Overlap": "two classes' held-out error rates added up, when the model chooses between just "
    "those two as if equally common. Under 10% is distinct, under 30% slight and under 70% heavy.",
    "Pillai score": "from 0 if two classes have the same centre, to 1 if they are far apart.",
    "Discriminant": "a weighted sum of the features that parts the classes.",
    "Standardised": "rescaled so that every feature varies equally.",
    "Gaussian classifier": "one that models each class as a bell-shaped cloud of rows.",
    "Covariance": "the shape of a class's cloud: its own (basic), its own but with the features "
    "taken as unrelated (diagonal), or the same for all classes (common).",
    "Generative": "fitted to describe each class; a trained fit aims at telling them apart.",
    "Shrinkage": "simplifying a cloud's shape, so that few rows suffice to fit it.",
    "Certificate": "the numbers that prove a verdict, checked apart from the search for them.",
    "Principal component": "one of the directions in which the rows vary most, found by PCA.",
    "Kernel component": "a new feature made from each row's likeness to the others. A flat "
    "boundary in these is a curved one in the features. Enough of them separate any labels, so "
    "what matters is how few it takes.",
    "Gamma": "how fast the likeness of rows fades with distance; more allows tighter curves.",
    "p": "how often labels that mean nothing do as well; up to 0.05 counts as beating chance.",
    "Perceptron": "a classifier that shifts flat boundaries after each of its mistakes.",
    "Epoch": "one pass through the rows.",
    "Variance": "the square of how widely the rows spread.",
    "Trial": "one setting of the model, tried and scored. A study is a series of them.",
    "Ridge": "a penalty on large weights, which smooths the boundaries.",
    "Blend": "a weighted mean of several models' probabilities.",
    "Nyström approximation": "comparing each row with a sample of the others, to save time.",
}
_OTHER_FORMS = {
    "Held out": "held.out",
    "Fold": "fold|cross-validat",
    "Shrinkage": "shrinkage|shrunk",
    "p": "p =",
}


def explainer() -> Callable[[str, bool], list[tuple[str, str]]]:
    """A function from a text to its terms and their meanings, less those that it gave before.

    A term in a `hidden` text, which the reader may never open, is explained again later.
    """
    unexplained = {term: rf"(?i)\b(?:{_OTHER_FORMS.get(term, term)})" for term in _TERMS}

    def explain(text: str, hidden: bool) -> list[tuple[str, str]]:
        hits = {term: re.search(form, text) for term, form in unexplained.items()}
        found = [term for _, term in sorted((hit.start(), t) for t, hit in hits.items() if hit)]
        for term in () if hidden else found:
            del unexplained[term]
        return [(term, _TERMS[term]) for term in found]

    return explain
