"""Synthesised vowels, saved by libsndfile so that the writer shares nothing with the decoder."""

import numpy as np
import soundfile
import soxr
from scipy.signal import lfilter

RATE = 48000
FORMANTS = {"ah": (730, 1090, 2440), "ee": (270, 2290, 3010)}


def vowel(name, pitch=120):
    """Half a second of a pulse train through three resonances."""
    sound = (np.arange(RATE // 2) % (RATE // pitch) == 0).astype(float)
    for hertz in FORMANTS[name]:
        radius = np.exp(-np.pi * 100 / RATE)
        sound = lfilter([1], [1, -2 * radius * np.cos(2 * np.pi * hertz / RATE), radius**2], sound)
    sound = np.diff(sound) * np.hanning(len(sound) - 1)
    return 0.5 * sound / abs(sound).max()


def save(path, sound, rate=16000, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, soxr.resample(sound, RATE, rate), rate, **options)
    return path


def save_corpus(folder, takes=2):
    """Two vowels by two speakers, as label/speaker/file."""
    for name in FORMANTS:
        for speaker, pitch in (("low", 100), ("high", 200)):
            for take in range(takes):
                save(folder / f"{name}/{speaker}/{take}.wav", vowel(name, pitch + 4 * take))
    return folder


def save_encoder(folder, family="whisper", seed=0):
    """An untrained model of three layers, eight wide, in `folder`/encoder."""
    import torch
    import transformers as hf

    if family == "whisper":
        shape = {"layers": 3, "attention_heads": 1, "ffn_dim": 8}
        sizes = {f"{half}_{key}": shape[key] for half in ("encoder", "decoder") for key in shape}
        config, front_end = hf.WhisperConfig(d_model=8, **sizes), hf.WhisperFeatureExtractor()
    else:
        sizes = {"hidden_size": 8, "intermediate_size": 8, "conv_dim": [8] * 7}
        counts = {"num_hidden_layers": 3, "num_attention_heads": 1}
        config = hf.AutoConfig.for_model(family, **sizes, **counts, num_conv_pos_embedding_groups=1)
        front_end = hf.Wav2Vec2FeatureExtractor()
    torch.manual_seed(seed)
    for part in (hf.AutoModel.from_config(config), front_end):
        part.save_pretrained(folder / "encoder")
    return folder / "encoder"
