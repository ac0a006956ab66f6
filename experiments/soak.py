"""Kill a study at seeded random moments, then check that nothing was lost or doubled.

    python -m experiments.soak [KILLS] [SEED]

A third of the kills fall anywhere in the start-up, which at first creates the database. The rest
fall just after a trial was stored, while the next is written.
"""

import json
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

from experiments.benchmarks.harness import command, scratch_folder
from tests.support import ACCENTSEP, assert_stores_agree, background, course, wait_until

SEARCH = ["search", "--method", "generative", "--components-range", 2, 30, "--json", "--study"]


def stored() -> list[bytes]:
    journal = Path("mlruns/studies/soak.journal")
    return journal.read_bytes().split(b"\n")[:-1] if journal.exists() else []


def main(kills: int = 100, seed: int = 0) -> None:
    from accentsep.tracking.store import Store

    chance = random.Random(seed)
    with scratch_folder():
        for kill in range(kills):
            before = stored()
            number = chance.choice([signal.SIGKILL] * 4 + [signal.SIGTERM])
            words = [*ACCENTSEP, *SEARCH, "soak", "--n-trials", 10**6]
            with background(words, stderr=subprocess.PIPE) as process:
                if kill < 4 or chance.random() < 0.3:
                    time.sleep(chance.uniform(0.5, 4))
                else:
                    enough = len(before) + 2
                    wait_until(lambda n=enough: len(stored()) >= n or process.poll())
                    time.sleep(chance.uniform(0, 0.1))
                assert process.poll() is None, process.stderr.read()
                process.send_signal(number)
                process.wait()
            assert stored()[: len(before)] == before, "a stored trial was lost"
            print(f"kill {kill + 1}: {number.name}, {len(stored())} journal lines", flush=True)
        budget = len(stored()) + 5
        result = json.loads(command(*SEARCH, "soak", "--n-trials", budget).output)
        assert_stores_agree(Store().client, result, budget)
        whole = json.loads(command(*SEARCH, "uninterrupted", "--n-trials", budget).output)
        assert course(result) == course(whole), "the kills changed the study's course"
    print(f"After {kills} kills both stores hold the {budget} trials of an uninterrupted study.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
