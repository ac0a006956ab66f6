import numpy as np
import pytest

import accentsep
from tests.support import blobs


def test_a_search_s_model_predicts_as_the_stored_one_in_the_caller_s_labels(folder):
    frame = blobs(classes=(10, 9, 2))
    study = accentsep.run_search(data=frame, label="label", n_trials=3, method="generative")
    stored = accentsep.run_predict(model=study.model_uri, data=frame)
    model, X = study.model, frame.iloc[:, :4].to_numpy()
    for rows in (frame, frame.iloc[:, ::-1], X):
        assert model.predict(rows).tolist() == [int(label) for label in stored.labels]
        assert model.predict_proba(rows) == pytest.approx(stored.probabilities)
    assert "model" not in study.values
    for rows, cause in [
        (X[:, :3], "rows of 4 features"),
        (frame.drop(columns="w"), "needs the columns w"),
        (frame.assign(w=np.nan), "lack a value"),
    ]:
        with pytest.raises(accentsep.InputError, match=cause):
            model.predict(rows)
