"""Regenerate the built-in demo table: `python -m experiments.make_demo [OUTPUT.csv]`.

eSpeak NG synthesises 15 words in 6 accents, with 4 voices for each accent, and accentsep's own
MFCC code turns each word into 12 means. Needs the `espeak-ng` program and the audio extra.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

from accentsep.audio.decoding import decode, to_mono
from accentsep.audio.feature_sets.mfcc import Features
from accentsep.data.builtin import DEMO_PATH
from accentsep.runtime.serialise import csv_bytes

MFCC = Features(sample_rate=16000, n_mfcc=12)
WORDS = [
    *("water", "garden", "better", "dance", "thirty", "house", "morning", "rather"),
    *("little", "weather", "bottle", "after", "yellow", "nurse", "price"),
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


def synthesise(folder: Path) -> pd.DataFrame:
    sound = folder / "word.wav"
    rows = []
    for accent, (language, variants) in ACCENTS.items():
        for number, variant in enumerate(variants, 1):
            for word in WORDS:
                voice = f"{language}+{variant}"
                subprocess.run(["espeak-ng", "-v", voice, "-w", sound, word], check=True)
                samples = to_mono(*decode(sound), MFCC.sample_rate)
                means = MFCC.extract(samples)[: MFCC.n_mfcc]
                rows.append([accent, f"{accent}-{number}", *means.round(4)])
    features = [f"mfcc{order}" for order in range(1, MFCC.n_mfcc + 1)]
    return pd.DataFrame(rows, columns=["accent", "speaker", *features])


if __name__ == "__main__":
    output = Path(sys.argv[1]) if len(sys.argv) > 1 else DEMO_PATH
    with tempfile.TemporaryDirectory() as scratch:
        output.write_bytes(csv_bytes(synthesise(Path(scratch))))
    print(f"Wrote {output}")
