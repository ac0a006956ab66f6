"""One recording in, the means and spreads of its mel-frequency cepstral coefficients out."""

from pathlib import Path

import numpy as np
from scipy.fft import dct

from accentsep.data import limits
from accentsep.errors import InputError
from accentsep.settings.data import AudioOptions

try:
    import kaldi_native_fbank as kaldi
    import soundfile
    import soxr
except (ImportError, OSError) as error:
    raise InputError(
        f"Recordings need the audio extra ({error}); "
        "install it with pip install '.[audio]' in accentsep's source folder"
    ) from None

MEL_BANDS = 23
LOWEST_HZ = 60
BANDWIDTH = 0.45
"""The top of the mel bands over the sample rate: resamplers and codecs differ above it."""
FLOOR_DB = 50
"""Band energies are floored this far below the peak, which hides quantisation and codec noise."""
LIFTER = 22
SILENT_PEAK = 3e-4
"""About -70 dB of full scale, above the dither of a 16-bit file."""
SHORTEST_SECONDS = 0.04
"""Two 25 ms frames, 10 ms apart, with a margin."""


def statistics(path: Path, options: AudioOptions) -> np.ndarray:
    """(2 n_mfcc,) means, then standard deviations, over the frames that are not silent.

    The InputError for an unusable file says what is wrong and leaves naming it to the caller.
    """
    frames = cepstra(read_mono(path, options.sample_rate), options)
    return np.concatenate([frames.mean(axis=0), frames.std(axis=0)])


def read_mono(path: Path, rate: int) -> np.ndarray:
    try:
        with path.open("rb") as stream, soundfile.SoundFile(stream) as sound:
            own_rate = sound.samplerate
            if own_rate < rate:
                raise InputError(f"is sampled at {own_rate} Hz, below --sample-rate {rate}")
            if sound.frames > own_rate * 60 * limits.RECORDING_MINUTES:
                raise InputError(f"is cut off or longer than {limits.RECORDING_MINUTES} minutes")
            channels = sound.read(dtype="float32", always_2d=True)
    except OSError as error:
        raise InputError(f"cannot be opened ({error.strerror})") from None
    except soundfile.SoundFileError:
        raise InputError("cannot be read as WAV, FLAC, Ogg or MP3") from None
    if not np.isfinite(channels).all():
        raise InputError("holds samples that are not finite")
    # A channel wired in opposite phase would cancel the others in a plain mean.
    products = channels.T @ channels
    signs = np.copysign(np.float32(1), products[products.diagonal().argmax()])
    mono = channels @ signs / len(signs)
    if len(mono):
        mono -= np.median(mono)
    return soxr.resample(mono, own_rate, rate)


def cepstra(samples: np.ndarray, options: AudioOptions) -> np.ndarray:
    """(frames, n_mfcc) liftered coefficients from 1 up, which do not depend on the volume."""
    peak = np.abs(samples).max(initial=0)
    if peak < SILENT_PEAK:
        raise InputError("is silent")
    # Starting at the first loud sample puts the frames in the same place whatever precedes it.
    loud = np.flatnonzero(np.abs(samples) >= peak * 10 ** (-options.silence_db / 20))
    samples = samples[loud[0] : loud[-1] + 1] / peak
    if len(samples) < SHORTEST_SECONDS * options.sample_rate:
        raise InputError(f"has under {SHORTEST_SECONDS * 1000:g} ms of sound")
    frames = _mel_energies(samples, options.sample_rate)
    energy, bands = frames[:, 0], frames[:, 1:]
    bands = bands[energy >= energy.max() * 10 ** (-options.silence_db / 10)]
    logs = np.log(bands + bands.max() * 10 ** (-FLOOR_DB / 10))
    orders = np.arange(1, options.n_mfcc + 1)
    return dct(logs, norm="ortho")[:, orders] * (1 + LIFTER / 2 * np.sin(np.pi * orders / LIFTER))


def _mel_energies(samples: np.ndarray, rate: int) -> np.ndarray:
    """(frames, 1 + MEL_BANDS) each frame's energy, then its energy in each band."""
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
