"""Regenerate a built-in table: `python -m experiments.make_demo [OUTPUT.csv | OUTPUT.npz]`.

eSpeak NG synthesises 6 accents, with 4 voices for each. For `demo` (.csv) they say 15 words, and
each becomes 12 mean MFCCs. For `demo-sentences` (.npz) they say 8 sentences, which get the default
MFCC and encoder features. Needs the `espeak-ng` program and the encoders extra.
"""

import io
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from accentsep.audio.decoding import decode, to_mono
from accentsep.audio.feature_sets.mfcc import Features
from accentsep.audio.settings import as_text
from accentsep.data import load
from accentsep.data.builtin import DEMO_PATH, SENTENCES_PATH
from accentsep.runtime.serialise import csv_bytes

MFCC = Features(sample_rate=16000, n_mfcc=12)
WORDS = [
    *("water", "garden", "better", "dance", "thirty", "house", "morning", "rather"),
    *("little", "weather", "bottle", "after", "yellow", "nurse", "price"),
]
SENTENCES = [
    "The water in the garden was rather cold after the storm.",
    "My father parked the car outside the house on Thursday.",
    "She bought a little bottle of milk and a loaf of bread.",
    "They asked the nurse about the price of a better room.",
    "Thirty birds flew south over the yellow fields this morning.",
    "I can't dance, but my daughter goes to a class every night.",
    "Put the butter down and come around for a cup of coffee.",
    "Nobody thought the weather would change so early in the year.",
]
# Accent -> eSpeak's language and four of its voice variants. No voice has two accents.
ACCENTS = {
    "Caribbean": ("en-029", ["m1", "f1", "Andy", "linda"]),
    "Lancaster": ("en-gb-x-gbclan", ["m2", "f2", "Denis", "steph"]),
    "Midlands": ("en-gb-x-gbcwmd", ["m3", "f3", "Gene", "Annie"]),
    "RP": ("en-gb-x-rp", ["m4", "f4", "Lee", "belinda"]),
    "Scottish": ("en-gb-scotland", ["m5", "f5", "Mario", "Andrea"]),
    "US": ("en-us", ["m6", "aunty", "Michael", "anika"]),
}


def speak(texts: list[str], folder: Path) -> Iterator[tuple[str, str, Path]]:
    """The accent, the speaker and the recording of each text by each voice."""
    for accent, (language, variants) in ACCENTS.items():
        for number, variant in enumerate(variants, 1):
            for place, text in enumerate(texts):
                sound, voice = folder / f"{accent}-{number}-{place}.wav", f"{language}+{variant}"
                subprocess.run(["espeak-ng", "-v", voice, "-w", sound, text], check=True)
                yield accent, f"{accent}-{number}", sound


def words(folder: Path) -> bytes:
    rows = []
    for accent, speaker, sound in speak(WORDS, folder):
        means = MFCC.extract(to_mono(*decode(sound), MFCC.sample_rate))[: MFCC.n_mfcc]
        rows.append([accent, speaker, *means.round(4)])
    features = [f"mfcc{order}" for order in range(1, MFCC.n_mfcc + 1)]
    return csv_bytes(pd.DataFrame(rows, columns=["accent", "speaker", *features]))


def sentences(folder: Path) -> bytes:
    """Each column is stored as 256 levels between its extremes, which keeps the file small."""
    manifest = pd.DataFrame(speak(SENTENCES, folder), columns=["accent", "speaker", "path"])
    manifest.to_csv(folder / "manifest.csv", index=False)
    data = load(folder / "manifest.csv")
    lowest, step = np.float32(data.X.min(axis=0)), np.float32(np.ptp(data.X, axis=0) / 255)
    buffer = io.BytesIO()
    np.savez_compressed(
        buffer,
        codes=((data.X - lowest) / step).round().astype(np.uint8),
        lowest=lowest,
        step=step,
        settings=as_text(data.audio),
        **{name: manifest[name].to_numpy(str) for name in ("accent", "speaker")},
    )
    return buffer.getvalue()


if __name__ == "__main__":
    for output in map(Path, sys.argv[1:] or (DEMO_PATH, SENTENCES_PATH)):
        with tempfile.TemporaryDirectory() as scratch:
            output.write_bytes((sentences if output.suffix == ".npz" else words)(Path(scratch)))
        print(f"Wrote {output}")
