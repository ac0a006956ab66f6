"""How `folder.tar.xz` and `folder.json` were made, by accentsep 0.1.0 (commit 988e9b8).

Do not run it again: their worth is that the release wrote them. Every value and sound in them is
synthesised. It ran as `PYTHONPATH=RELEASE python make.py OUTPUT`.
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import wave
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
from optuna.storages.journal import JournalFileBackend, JournalStorage
from scipy.signal import lfilter

PLACE = Path("/srv/accentsep-format-1")
RATE = 16000
FORMANTS = {"ah": (730, 1090), "ee": (270, 2290)}
QUICK = "--method generative --folds 3 --workers 1"
# The command of each study, its stored trials, and the trials of its uninterrupted longer twin.
STUDIES = {
    "named": (f"search --data table.csv --study named {QUICK} --register-as pinned", 4, 14),
    "default": ("search --data table.csv --workers 1", 2, 4),
    "components": ("search --data table.csv --study fewest --objective components", 2, 4),
    "audio": (f"search --data vowels.csv --study audio --space pca {QUICK}", 2, 4),
}
ANALYZE = "analyze --data table.csv --n-trials 2"


def accentsep(command):
    words = [sys.executable, "-m", "accentsep", *command.split(), "--json"]
    return json.loads(subprocess.run(words, stdout=subprocess.PIPE, check=True).stdout)


def write_table(name, rows, random):
    codes = np.arange(rows) % 3
    frame = pd.DataFrame(2 * np.eye(3)[codes] + random.normal(size=(rows, 3)), columns=[*"uvw"])
    speakers = [f"s{row % 9}" for row in range(rows)]
    frame.round(3).assign(speaker=speakers, label=np.array([*"abc"])[codes]).to_csv(
        name, index=False
    )


def write_vowel(path, formants, pitch, random):
    sound = (np.arange(RATE // 6) % (RATE // pitch) == 0) + 0.02 * random.normal(size=RATE // 6)
    for hertz in formants:
        radius = np.exp(-np.pi * 100 / RATE)
        sound = lfilter([1], [1, -2 * radius * np.cos(2 * np.pi * hertz / RATE), radius**2], sound)
    path.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((16000 * sound / abs(sound).max()).astype("<i2").tobytes())


def trials(result):
    storage = JournalStorage(JournalFileBackend(result["storage"]))
    study = optuna.load_study(study_name=result["study"], storage=storage)
    return [{"params": trial.params, "values": trial.values} for trial in study.trials]


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def main(output):
    os.environ.update(LOGNAME="user", USER="user")
    PLACE.mkdir()
    os.chdir(PLACE)
    random = np.random.default_rng(0)
    write_table("table.csv", 45, random)
    write_table("new.csv", 6, random)
    for vowel, formants in FORMANTS.items():
        for pitch in (100, 140, 200):
            for take in range(2):
                path = Path(f"vowels/{vowel}/voice{pitch}/{take}.wav")
                write_vowel(path, formants, pitch + 5 * take, random)
    accentsep("features vowels --n-mfcc 4 --output vowels.csv")
    expected = {"studies": {}, "analysis": {"command": ANALYZE, "result": accentsep(ANALYZE)}}
    for key, (command, stored, _) in STUDIES.items():
        result = accentsep(f"{command} --n-trials {stored}")
        expected["studies"][key] = {"command": command, "result": result}
    names = {key: study["result"]["study"] for key, study in expected["studies"].items()}
    expected["predictions"] = {
        key: accentsep(f"predict --model {names[key]} --data {data}")
        for key, data in {"named": "new.csv", "default": "new.csv", "audio": "vowels"}.items()
    }
    with tarfile.open(output / "folder.tar.xz", "w:xz", preset=9) as archive:
        archive.add(".", filter=anonymous)

    shutil.rmtree("mlruns")
    Path("mlflow.db").unlink()
    for key, (command, _, longer) in STUDIES.items():
        expected["studies"][key]["longer"] = trials(accentsep(f"{command} --n-trials {longer}"))
    (output / "folder.json").write_text(json.dumps(expected, indent=1) + "\n")
    shutil.rmtree(PLACE)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
