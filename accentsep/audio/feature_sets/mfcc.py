"""The means and standard deviations of mel-frequency cepstral coefficients, without silence."""

import numpy as np
from pydantic import Field

from accentsep.audio.feature_sets import FeatureSet, require_sound
from accentsep.runtime.console import count

MEL_BANDS = 23
LOWEST_HZ = 60
BANDWIDTH = 0.45
"""The top of the mel bands over the sample rate: resamplers and codecs differ above it."""
FLOOR_DB = 50
"""Band energies are floored this far below the peak, which hides quantisation and codec noise."""
LIFTER = 22
SHORTEST_SECONDS = 0.04
"""Two 25 ms frames, 10 ms apart, with a margin."""


class Features(FeatureSet):
    sample_rate: int = Field(8000, ge=4000, le=48000)
    n_mfcc: int = Field(12, ge=1, le=22)
    silence_db: int = Field(35, ge=10, le=90)
    requirements = ("kaldi-native-fbank",)

    def columns(self) -> list[str]:
        return [f"mfcc{n + 1}_{kind}" for kind in ("mean", "std") for n in range(self.n_mfcc)]

    def describe(self) -> str:
        return (
            f"the mean and standard deviation of {count(self.n_mfcc, 'MFCC')}, "
            f"analysed at {self.sample_rate:,} Hz with silence removed"
        )

    def cost(self) -> float:
        return 0.0015

    def extract(self, samples: np.ndarray) -> np.ndarray:
        frames = self.cepstra(samples)
        return np.concatenate([frames.mean(axis=0), frames.std(axis=0)])

    def cepstra(self, samples: np.ndarray) -> np.ndarray:
        """(frames, n_mfcc) liftered coefficients from 1 up, which do not depend on the volume."""
        from scipy.fft import dct

        require_sound(samples, self.sample_rate, 0)
        peak = np.abs(samples).max()
        # Starting at the first loud sample puts the frames in the same place whatever precedes it.
        loud = np.flatnonzero(np.abs(samples) >= peak * 10 ** (-self.silence_db / 20))
        samples = samples[loud[0] : loud[-1] + 1] / peak
        require_sound(samples, self.sample_rate, SHORTEST_SECONDS)
        frames = _mel_energies(samples, self.sample_rate)
        energy, bands = frames[:, 0], frames[:, 1:]
        bands = bands[energy >= energy.max() * 10 ** (-self.silence_db / 10)]
        logs = np.log(bands + bands.max() * 10 ** (-FLOOR_DB / 10))
        orders = np.arange(1, self.n_mfcc + 1)
        lifter = 1 + LIFTER / 2 * np.sin(np.pi * orders / LIFTER)
        return dct(logs, norm="ortho")[:, orders] * lifter


def _mel_energies(samples: np.ndarray, rate: int) -> np.ndarray:
    """(frames, 1 + MEL_BANDS) each frame's energy, then its energy in each band."""
    import kaldi_native_fbank as kaldi

    options = kaldi.FbankOptions()
    options.frame_opts.samp_freq = rate
    options.frame_opts.dither = 0
    options.mel_opts.num_bins = MEL_BANDS
    options.mel_opts.low_freq = LOWEST_HZ
    options.mel_opts.high_freq = BANDWIDTH * rate
    options.use_energy = True
    bank = kaldi.OnlineFbank(options)
    for start in range(0, len(samples), 10 * rate):
        bank.accept_waveform(rate, (samples[start : start + 10 * rate] * 2**15).tolist())
    bank.input_finished()
    logs = [bank.get_frame(frame) for frame in range(bank.num_frames_ready)]
    return np.exp(np.array(logs, dtype=float))
