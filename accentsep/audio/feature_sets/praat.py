"""The measurements of a phonetician's voice report, made by Praat through Parselmouth."""

from typing import Any

import numpy as np
from pydantic import Field

from accentsep.audio.feature_sets import FeatureSet, require_sound
from accentsep.errors import InputError

SHORTEST_SECONDS = 0.04
_PERIODS = (0, 0, 0.0001, 0.02, 1.3)
"""Praat's standard time range, shortest and longest period, and ratio of neighbouring periods."""
_JITTER = {"local": "local", "absolute": "local, absolute", "rap": "rap"}
_SHIMMER = {"local": "local", "dB": "local_dB", "apq3": "apq3"}
_FORMANTS = (1, 2, 3)


class Features(FeatureSet):
    pitch_floor: int = Field(75, ge=20, le=500)
    pitch_ceiling: int = Field(600, ge=100, le=2000)
    formant_ceiling: int = Field(5500, ge=2500, le=8000)
    """Five formants are sought below this; phoneticians take 5000 Hz for men."""
    sample_rate: int = Field(16000, ge=8000, le=48000)
    upsamples = True
    requirements = ("praat-parselmouth",)

    def columns(self) -> list[str]:
        return [
            "duration",
            "voiced_fraction",
            *(f"F0_{kind}" for kind in ("mean", "median", "sd", "min", "max")),
            *(f"F{number}{kind}" for kind in ("", "_sd") for number in _FORMANTS),
            *(f"jitter_{kind}" for kind in _JITTER),
            *(f"shimmer_{kind}" for kind in _SHIMMER),
            "HNR",
            "intensity_mean",
            "intensity_sd",
        ]

    def describe(self) -> str:
        return "Praat's duration, F0, formants, jitter, shimmer, harmonicity and intensity"

    def cost(self) -> float:
        return 0.035

    def extract(self, samples: np.ndarray) -> np.ndarray:
        import parselmouth

        require_sound(samples, self.sample_rate, SHORTEST_SECONDS)
        try:
            row = np.array(
                self._measure(parselmouth.Sound(samples.astype(float), self.sample_rate))
            )
        except parselmouth.PraatError as error:
            raise InputError(f"cannot be measured ({str(error).splitlines()[0]})") from None
        if not np.isfinite(row).all():
            raise InputError("has too little voicing for Praat's measurements")
        return row

    def _measure(self, sound: Any) -> list[float]:
        from parselmouth.praat import call

        # Each analysis window is some periods of the floor, which so must rise for a short vowel.
        def floor(periods: float) -> float:
            return max(self.pitch_floor, 1.01 * periods / sound.duration)

        pitch = sound.to_pitch_ac(pitch_floor=floor(3), pitch_ceiling=self.pitch_ceiling)
        hertz = pitch.selected_array["frequency"]
        f0, times = hertz[hertz > 0], pitch.xs()[hertz > 0]
        if not len(f0):
            return [np.nan]
        tracks = sound.to_formant_burg(0.01, maximum_formant=self.formant_ceiling)
        times = times.clip(tracks.xs()[0], tracks.xs()[-1])
        formants = np.array([[tracks.get_value_at_time(n, t) for t in times] for n in _FORMANTS])
        found = [row[np.isfinite(row)] if np.isfinite(row).any() else row for row in formants]
        pulses = call([sound, pitch], "To PointProcess (cc)")
        return [
            sound.duration,
            len(f0) / len(hertz),
            *(summary(f0) for summary in (np.mean, np.median, np.std, np.min, np.max)),
            *(summary(row) for summary in (np.median, np.std) for row in found),
            *(call(pulses, f"Get jitter ({kind})", *_PERIODS) for kind in _JITTER.values()),
            *(
                call([sound, pulses], f"Get shimmer ({kind})", *_PERIODS, 1.6)
                for kind in _SHIMMER.values()
            ),
            call(sound.to_harmonicity_cc(minimum_pitch=floor(2)), "Get mean", 0, 0),
            sound.get_intensity(),
            np.maximum(sound.to_intensity(floor(6.4)).values, 0).std(),
        ]
