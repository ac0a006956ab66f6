"""The feature sets `pitch` and `praat`, on synthesised sounds whose answers are known."""

import numpy as np
import pytest
import soxr
from scipy.signal import lfilter

from accentsep import InputError
from accentsep.audio.feature_sets import pitch, praat
from tests.sounds import FORMANTS, RATE, vowel


def measure(features, sound):
    row = features.extract(soxr.resample(sound, RATE, features.sample_rate).astype("float32"))
    assert np.isfinite(row).all()
    return dict(zip(features.columns(), row, strict=True))


def tone(semitones):
    return 0.3 * np.sin(2 * np.pi * np.cumsum(220 * 2 ** (semitones / 12)) / RATE)


def test_pitch_features_tell_notes_from_glides_and_from_noise():
    sounds = [
        tone(np.repeat([0, 2, 5, 7], RATE // 4)),
        tone(np.linspace(0, 7, RATE)),
        np.random.default_rng(0).normal(0, 0.1, RATE),
    ]
    notes, glide, noise = (measure(pitch.Features(), sound) for sound in sounds)
    assert notes["pitch_tuning"] > 0.9 > 0.2 > glide["pitch_tuning"]
    assert notes["pitch_note_distance"] < 0.03 < 0.2 < glide["pitch_note_distance"]
    assert glide["pitch_mean"] == pytest.approx(3.5 - 12, abs=0.1)
    assert glide["pitch_stretch_share"] == 1
    assert noise["pitch_reliability_mean"] < 0.4 < 0.9 < notes["pitch_reliability_mean"]


@pytest.mark.parametrize("name", FORMANTS)
def test_praat_finds_the_pitch_and_formants_of_a_vowel(name):
    sound = lfilter([0.001], [1, -1.96, 0.9604], vowel(name, 120))  # a voice's falling spectrum
    found = measure(praat.Features(formant_ceiling=4000), sound)
    assert (found["duration"], found["F0_median"]) == pytest.approx((0.5, 120), rel=0.01)
    assert found["F1"] == pytest.approx(FORMANTS[name][0], rel=0.12)
    assert found["jitter_local"] < 0.005 < 15 < found["HNR"]
    quiet = measure(praat.Features(), sound / 10)
    assert found["intensity_mean"] - quiet["intensity_mean"] == pytest.approx(20, abs=0.01)


def test_praat_measures_a_short_vowel_and_refuses_noise():
    assert measure(praat.Features(), vowel("ah")[10_000:13_000])["F0_mean"] == pytest.approx(
        120, 0.01
    )
    with pytest.raises(InputError, match="too little voicing"):
        measure(praat.Features(), np.random.default_rng(0).normal(0, 0.1, RATE // 2))
