"""The generative-against-trained comparison in `analyze`."""

import pandas as pd

from accentsep.estimators.gaussian.comparison import compare_fits


def test_the_comparison_holds_out_speakers(accent):
    result = compare_fits(data=accent)
    fits = pd.DataFrame(result.fits).set_index(["fit", "covariance"])
    assert (fits.train_error["generative"] * 329).round().tolist() == [25, 76, 119]
    assert fits.train_error["trained", "diagonal"] < 0.2
    assert fits.cv_error.min() > 0.45
    assert "whole inferred speakers" in result.findings[0]
