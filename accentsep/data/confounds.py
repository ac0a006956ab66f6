"""Warns when the way that recordings were cut or saved gives their class away."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from accentsep.data.sheet import Column, quote

OPENING = "The recordings'"
"""Of every warning."""
_MOST_RECORDINGS = 1000
_FEWEST_RECORDINGS = 12
_KAPPA = 0.4
"""A warning needs this share of the way from chance to no errors, over all the classes,"""
_F1 = 0.8
"""or this F1 score for one class."""
_P_VALUE = 0.001
_REMEDIES = {
    "length": "--window cuts them all alike",
    "sample rate": "features use only the band that all share, unless you set a higher rate",
    "codec": "save them all in the lossiest of their formats",
}


def warnings(paths: Sequence[Path], seconds: np.ndarray, label: Column) -> list[str]:
    """A sentence for each of length, sample rate and codec that predicts the label by itself."""
    from accentsep.audio.decoding import header

    frame = pd.DataFrame({"path": paths, "label": label.text.to_pylist(), "length": seconds})
    # Windows of one recording are one piece of evidence.
    frame = frame.sample(frac=1, random_state=0).drop_duplicates(["path", "label"])
    frame = frame[:_MOST_RECORDINGS]
    if len(frame) < _FEWEST_RECORDINGS or frame["label"].nunique() < 2:
        return []
    frame[["sample rate", "codec"]] = list(map(header, frame["path"]))
    frame["length"] = frame["length"].round(2)
    return [
        f"{OPENING} {name} alone {finding}, so a model may learn that instead of the sound; "
        f"{remedy}."
        for name, remedy in _REMEDIES.items()
        if (finding := _predicts(frame[name], frame["label"].to_numpy(dtype=str)))
    ]


def _predicts(values: pd.Series, labels: np.ndarray) -> str:
    """What a small decision tree on `values` finds among held-out recordings, if anything."""
    if values.nunique() < 2:
        return ""
    from scipy.stats import binom
    from sklearn.metrics import cohen_kappa_score, f1_score
    from sklearn.model_selection import KFold, cross_val_predict
    from sklearn.tree import DecisionTreeClassifier

    classes, y = np.unique(labels, return_inverse=True)
    tree = DecisionTreeClassifier(max_leaf_nodes=2 * len(classes), random_state=0)
    guesses = cross_val_predict(tree, values.factorize(sort=True)[0][:, None], y, cv=KFold(10))
    shares = np.bincount(y) / len(y)
    right = int(np.sum(guesses == y))
    if (
        cohen_kappa_score(y, guesses) >= _KAPPA
        and binom.sf(right - 1, len(y), shares[guesses].mean()) < _P_VALUE
    ):
        return (
            f"predicts the class of {right / len(y):.0%} of them "
            f"(the largest class is {shares.max():.0%})"
        )
    scores = f1_score(y, guesses, average=None)
    for code in np.flatnonzero(scores >= _F1):
        named = guesses == code
        if binom.sf(np.sum(y[named] == code) - 1, named.sum(), shares[code]) < _P_VALUE:
            return f"picks out the class {quote(str(classes[code]))}"
    return ""
