"""Features of a pitch track and its reliability, which tell speech, music and noise apart.

They follow A. B. Nielsen, "Pitch Based Sound Classification" (DTU, 2005), and are not the same.
Speech glides, music holds notes of a scale, and noise has no pitch that lasts.
"""

from itertools import pairwise

import numpy as np
from pydantic import Field

from accentsep.audio.feature_sets import FeatureSet, require_sound

LOWEST_HZ, HIGHEST_HZ = 50, 1000
FRAME_SECONDS = 0.01
SHORTEST_SECONDS = 0.2
STEADY_SEMITONES = 0.5
"""A stretch is a run of at least three frames whose pitch moves by less than this."""
_STEP_CENTS = (0, 2, 5, 10, 20, 50, 100, 400, 10_000)
_NAMES = (
    *("stretch_share", "stretch_longest", "stretch_mean", "stretch_range", "stretch_glide"),
    *("stretch_reliability", "gap_reliability", "note_distance", "tuning", "notes"),
    *(f"steps_from_{cents}_cents" for cents in _STEP_CENTS[:-1]),
    *("mean", "std", "step", "reliable_mean", "reliable_std"),
    *(f"reliability_{kind}" for kind in ("mean", "std", "step", "low", "high")),
)


class Features(FeatureSet):
    sample_rate: int = Field(8000, ge=4000, le=48000)
    requirements = ("praat-parselmouth",)

    def columns(self) -> list[str]:
        return [f"pitch_{name}" for name in _NAMES]

    def describe(self) -> str:
        return f"{len(_NAMES)} features of the pitch track and its reliability"

    def extract(self, samples: np.ndarray) -> np.ndarray:
        require_sound(samples, self.sample_rate, SHORTEST_SECONDS)
        return describe_track(*track(samples, self.sample_rate))


def track(samples: np.ndarray, rate: int) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's pitch in semitones from 440 Hz, and its autocorrelation. None is unvoiced."""
    import parselmouth

    frames = (
        parselmouth.Sound(samples.astype(float), rate)
        .to_pitch_ac(
            FRAME_SECONDS,
            LOWEST_HZ,
            pitch_ceiling=HIGHEST_HZ,
            silence_threshold=0,
            voicing_threshold=0,
        )
        .selected_array
    )
    hertz = frames["frequency"]
    return 12 * np.log2(np.maximum(hertz, LOWEST_HZ) / 440), frames["strength"] * (hertz > 0)


def describe_track(pitch: np.ndarray, reliability: np.ndarray) -> np.ndarray:
    """The features, in the order of `_NAMES`. Skewed ones are logarithms or roots."""
    steps = np.abs(np.diff(pitch))
    breaks = np.flatnonzero((steps >= STEADY_SEMITONES) | (reliability[1:] == 0)) + 1
    stretches = [slice(*ends) for ends in pairwise([0, *breaks, len(pitch)])]
    stretches = [run for run in stretches if run.stop - run.start >= 3]
    inside = np.zeros(len(pitch))
    for run in stretches:
        inside[run] = 1
    lengths = np.array([run.stop - run.start for run in stretches])
    ranges = np.array([np.ptp(pitch[run]) for run in stretches])
    paths = np.array([np.abs(np.diff(pitch[run])).sum() for run in stretches])
    weights = inside * reliability**2
    centre = _mean(pitch, weights)
    return np.array(
        [
            inside.mean(),
            np.log((1 + lengths.max(initial=0)) * FRAME_SECONDS),
            np.log((1 + _mean(lengths, lengths)) * FRAME_SECONDS),
            np.log(0.05 + _mean(ranges, lengths)),
            ranges.sum() / (paths.sum() + 1e-9),
            _mean(reliability, inside),
            _mean(reliability, 1 - inside),
            _mean(np.abs(pitch - pitch.round()), weights),
            abs(_mean(np.exp(2j * np.pi * pitch), weights)),
            np.log1p(len(np.unique(pitch[inside > 0].round()))),
            *np.sqrt(np.histogram(100 * steps, _STEP_CENTS)[0] / len(steps)),
            pitch.mean(),
            np.log(0.1 + pitch.std()),
            np.log(0.01 + steps.mean()),
            centre,
            np.log(0.1 + np.sqrt(_mean((pitch - centre) ** 2, weights))),
            reliability.mean(),
            np.log(0.001 + reliability.std()),
            np.log(0.001 + np.abs(np.diff(reliability)).mean()),
            np.quantile(reliability, 0.1),
            -np.log(1.001 - min(1, np.quantile(reliability, 0.9))),
        ]
    )


def _mean(values: np.ndarray, weights: np.ndarray) -> float:
    """The weighted mean, or 0 where nothing has weight."""
    return values @ weights / (weights.sum() or 1)
