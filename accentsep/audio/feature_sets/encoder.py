"""The mean and standard deviation over time of each layer of a pretrained speech encoder."""

import hashlib
import json
import threading
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import Field

from accentsep.audio.feature_sets import FeatureSet, require_sound
from accentsep.errors import InputError
from accentsep.runtime.console import count

DEFAULT = "openai/whisper-base"
_PINNED = ("e37978b90ca9030d5170a5c07aadb050351a65bb", 6, 512)
"""The default's revision, layers and width."""
_FAMILIES = ("whisper", "wav2vec2", "hubert", "wavlm", "data2vec-audio", "unispeech-sat")
SHORTEST_SECONDS = 0.04
DECIMALS = 5
"""Further digits differ from one processor to the next, and only lengthen a table."""
_LOADING = threading.Lock()
"""transformers cannot load in two threads at once, and a Dask worker runs its tasks in threads."""


class Features(FeatureSet):
    sample_rate: int = Field(16000, ge=4000, le=48000)
    encoder: str = DEFAULT
    """A model on the Hugging Face hub, or a folder."""
    revision: str = ""
    """The hub's commit, or a digest of the folder's files. `resolved` fills it in, and the next."""
    layers: int = Field(0, ge=0, le=200)
    """How many layers are measured, from the lowest."""
    width: int = Field(0, ge=0, le=10_000)
    device: str = Field("auto", exclude=True)
    upsamples = True
    requirements = ("torch", "transformers")

    def parts(self) -> dict[str, list[str]]:
        numbers = [f"{kind}{unit + 1}" for kind in ("mean", "std") for unit in range(self.width)]
        names = [f"encoder.layer{layer + 1}" for layer in range(self.layers)]
        return {name: [f"{name}.{number}" for number in numbers] for name in names}

    def columns(self) -> list[str]:
        return [column for part in self.parts().values() for column in part]

    def describe(self) -> str:
        return (
            f"the mean and standard deviation of {count(self.layers, 'layer')} of "
            f"{self.encoder}, analysed at {self.sample_rate:,} Hz"
        )

    def resolved(self, rates: Iterable[int]) -> Self:
        folder = Path(self.encoder).expanduser()
        name = str(folder.resolve()) if folder.is_dir() else self.encoder
        with _explained(name):
            revision, depth, width = _look_up.__wrapped__(name, self.revision)
        if self.layers > depth:
            raise InputError(f"{name} has {count(depth, 'layer')}; lower encoder.layers")
        # The band that all recordings share cannot tell them apart, and new ones are cut to it too.
        given = "sample_rate" in self.model_fields_set
        rate = self.sample_rate if given else max(8000, min([self.sample_rate, *rates]))
        found = {"revision": revision, "layers": self.layers or depth, "width": width}
        return self.model_copy(update={"encoder": name, "sample_rate": rate, **found})

    def shortened(self, needed: Collection[str]) -> Self:
        used = [any(column in needed for column in part) for part in self.parts().values()]
        return self.model_copy(update={"layers": len(used) - used[::-1].index(True)})

    def cache_key(self) -> str:
        return f"{self.name} {self.model_dump_json(exclude={'layers', 'encoder'})}"

    def cost(self) -> float:
        return 2e-8 * self.layers * self.width**2

    def memory(self) -> float:
        with _explained(self.encoder):
            from accentsep.audio.devices import choose_device

            if choose_device(self.device).type != "cpu":
                return 1e18  # one process keeps a GPU busy, which might not hold a model a core
            if not _is_on_disk(self.encoder, self.revision):
                self.prepare()  # downloads it once, and not in every worker
            _, depth, width = _look_up(self.encoder, self.revision)
        return 1e9 + 200 * depth * width**2

    def prepare(self) -> None:
        with _LOADING, _explained(self.encoder):
            from accentsep.audio import network

            if _look_up(self.encoder, self.revision)[0] != self.revision:
                raise InputError(
                    f"The encoder in {self.encoder} has changed since the model's features were "
                    "made; restore it, or make the features and the model again"
                )
            network.load(self.encoder, self.revision, self.device)

    def extract(self, samples: np.ndarray) -> np.ndarray:
        import soxr

        from accentsep.audio import network

        require_sound(samples, self.sample_rate, SHORTEST_SECONDS)
        samples = soxr.resample(samples, self.sample_rate, network.RATE)
        size, sums = 0, np.zeros((2, self.layers, self.width))
        model = (self.encoder, self.revision, self.layers, self.device)
        for frames in network.layer_frames(samples, *model):
            size += frames.shape[1]
            sums += [frames.sum(axis=1, dtype=float), np.square(frames).sum(axis=1, dtype=float)]
        mean, square = sums / size
        return np.hstack([mean, np.sqrt(np.maximum(square - mean**2, 0))]).ravel().round(DECIMALS)


@cache
def _look_up(name: str, revision: str) -> tuple[str, int, int]:
    """A model's exact revision, its layers and their width."""
    if name == DEFAULT and revision in ("", _PINNED[0]):
        return _PINNED
    if Path(name).is_dir():
        file, revision = Path(name, "config.json"), _digest(Path(name))
    else:
        from huggingface_hub import hf_hub_download

        file = Path(hf_hub_download(name, "config.json", revision=revision or None))
        revision = file.parent.name
    config = json.loads(file.read_bytes())
    if config.get("model_type") not in _FAMILIES:
        raise InputError(
            f"{name} is a model of the type {config.get('model_type')!r}; "
            f"give `encoder` one of the types {', '.join(_FAMILIES)}"
        )
    if config["model_type"] == "whisper":
        return revision, config["encoder_layers"], config["d_model"]
    return revision, config["num_hidden_layers"], config["hidden_size"]


def _is_on_disk(name: str, revision: str) -> bool:
    from huggingface_hub import try_to_load_from_cache

    file = "preprocessor_config.json"
    return Path(name).is_dir() or bool(try_to_load_from_cache(name, file, revision=revision))


def _digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for pattern in ("*config.json", "*.safetensors", "pytorch_model*.bin"):
        for path in sorted(folder.glob(pattern)):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:40]


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except ImportError as error:
        raise InputError(
            f"The encoder needs the encoders extra ({error}); install it with pip install "
            "'.[encoders]' in accentsep's source folder, or do without it with `extract='mfcc'`"
        ) from None
    except Exception as error:  # the hub, its HTTP client and safetensors share no base class
        cause = str(error).strip().partition("\n")[0].partition(". ")[0] or type(error).__name__
        raise InputError(
            f"Cannot get the encoder {name} ({cause}); check its name and the connection to "
            "Hugging Face, give `encoder` a folder that holds it, or use `extract='mfcc'`"
        ) from None
