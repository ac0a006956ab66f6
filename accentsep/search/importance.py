"""Which of a study's parameters move its score.

Optuna's PED-ANOVA is not used, since it compares where trials are dense. It would give nearly all
the importance to a parameter that the first trials hold fixed.
"""

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor

from accentsep.search.space import SearchSpace
from accentsep.search.trials import Trial

FEWEST_TRIALS = 10


def importances(space: SearchSpace, trials: list[Trial], metric: str) -> dict[str, float]:
    """Each parameter's share of the variance that a forest of extra trees explains, largest first.

    Gamma counts in the units of its scaling. A trial that lacks a parameter gets a typical value
    of it, so that the parameter takes no credit from the choice that it depends on.
    """
    scores = [trial.metrics[metric] for trial in trials]
    if len(trials) < FEWEST_TRIALS or len(space.searched) < 2 or not np.ptp(scores):
        return {}
    points = pd.DataFrame([space.for_optuna(trial.params, as_point=True)[0] for trial in trials])
    columns = {
        key: pd.get_dummies(values.fillna(values.mode()[0]))
        if space.searched[key].choices
        else np.log(values.fillna(values.median())).to_frame()
        for key, values in points.items()
    }
    inputs = pd.concat(columns, axis=1)
    forest = ExtraTreesRegressor(random_state=0).fit(inputs.to_numpy(float), scores)
    shares = pd.Series(forest.feature_importances_, inputs.columns).groupby(level=0).sum()
    return shares.sort_values(ascending=False, kind="stable").to_dict()
