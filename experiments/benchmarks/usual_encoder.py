"""Whisper's features as transformers gives them: `python -m ...usual_encoder FILE...`.

Prints the seconds that the files took, without the imports and the loading of the model.
"""

import sys
import time
from functools import cache
from pathlib import Path

import numpy as np

from accentsep.audio.decoding import decode, to_mono

RATE = 16000
MODEL = "openai/whisper-base"


@cache
def _whisper() -> tuple:
    from transformers import WhisperFeatureExtractor, WhisperModel

    encoder = WhisperModel.from_pretrained(MODEL).encoder.requires_grad_(False)
    return WhisperFeatureExtractor.from_pretrained(MODEL), encoder


def usual_whisper(path: Path) -> np.ndarray:
    """Pad or cut to 30 s, and average the last layer over all of it."""
    front_end, encoder = _whisper()
    inputs = front_end(to_mono(*decode(path), RATE), sampling_rate=RATE, return_tensors="pt")
    return encoder(inputs.input_features).last_hidden_state[0].mean(dim=0).numpy()


if __name__ == "__main__":
    usual_whisper(Path(sys.argv[1]))
    start = time.perf_counter()
    for name in sys.argv[2:]:
        usual_whisper(Path(name))
    print(time.perf_counter() - start)
