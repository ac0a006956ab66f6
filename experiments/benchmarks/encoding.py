"""The whole command `features`, from an empty cache: its time beside transformers, its memory."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from experiments.benchmarks.harness import Finished, Row, command, same_work, table

PEER_FILES = 30
"""Padded, every file takes the same time, so the peer's time for the others is extrapolated."""


def recordings(corpus: str) -> list[Path]:
    return sorted(table(corpus).rglob("*.opus"))


def extract(paths: Sequence[Path], *sets: str) -> tuple[Finished, int]:
    """The run, and the bytes of the table that it made, as numbers in memory."""
    with tempfile.TemporaryDirectory() as place:
        os.environ["ACCENTSEP_CACHE_DIR"] = f"{place}/cache"
        Path(place, "corpus").mkdir()
        for number, path in enumerate(paths):
            shutil.copy(path, f"{place}/corpus/{number}.opus")
        output = ["--output", f"{place}/features.csv", "--json"]
        run = command("features", f"{place}/corpus", "--extract", *sets, *output)
    result = json.loads(run.output)
    same_work(result["rows"] == len(paths), "a row for each recording")
    return run, 8 * result["rows"] * len(result["features"])


def beside_transformers(what: str, paths: Sequence[Path], must: float, goal: float) -> Row:
    peer = command(*paths[:PEER_FILES], module=f"{__package__}.usual_encoder")
    rest = float(peer.output) / (PEER_FILES - 1) * (len(paths) - PEER_FILES)
    return Row(
        f"Encoding {len(paths)} {what}",
        "transformers, padded",
        extract(paths, "encoder")[0].seconds,
        peer.seconds + rest,
        must,
        goal,
        f"the peer's time is extrapolated from {PEER_FILES} files",
    )


def short_clips() -> Iterator[Row]:
    yield beside_transformers("clips of about 3 s", recordings("emodb"), 8, 30)


def long_recordings() -> Iterator[Row]:
    yield beside_transformers("half-minute recordings", recordings("accents")[::3], 1.2, 3)


def memory() -> list[Row]:
    """There is no peer: a tenth of the clips are measured, and then all of them."""
    for paths in (recordings("emodb")[::10], recordings("emodb")):
        run, size = extract(paths, "mfcc", "encoder")
        print(
            f"{'':11}{len(paths)} recordings: all processes peak at {run.peak / 1e6:,.0f} MB, "
            f"of which the table is {size / 1e6:.0f} MB",
            flush=True,
        )
    return []


CASES = {
    "short-clips": short_clips,
    "long-recordings": long_recordings,
    "extraction-memory": memory,
}
