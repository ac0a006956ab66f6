"""Runs a pretrained speech encoder. The only importer of transformers."""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from typing import Any

import numpy as np
import torch
import transformers

from accentsep.audio.devices import choose_device
from accentsep.runtime import console

RATE = 16000
LONGEST_SECONDS = 30
"""Whisper's limit. It also bounds the memory that attention takes in the other models."""
_LEVEL = 0.1
"""Every clip is scaled to this root mean square, so that a recording's gain is no feature."""


class _DeepEnough(Exception):
    """Ends a pass through the network."""


def layer_frames(
    samples: np.ndarray, name: str, revision: str, layers: int, device: str
) -> Iterator[np.ndarray]:
    """For each equal part of at most 30 s, the (layers, frames, width) normalised outputs."""
    front_end, encoder = load(name, revision, device)
    samples = samples * np.float32(_LEVEL / np.sqrt(np.mean(np.square(samples), dtype=float)))
    for part in np.array_split(samples, -(-len(samples) // (LONGEST_SECONDS * RATE))):
        inputs = front_end(part, sampling_rate=RATE, padding="longest", return_tensors="pt")
        run = _whisper if encoder.config.model_type == "whisper" else _wav2vec2
        with torch.inference_mode():
            states = torch.cat(run(encoder, inputs.to(encoder.device), layers))
            frames = torch.layer_norm(states, states.shape[-1:]).cpu().numpy()
        yield frames


def _whisper(encoder: Any, inputs: Any, layers: int) -> list[torch.Tensor]:
    # The encoder's own `forward` insists on 30 s, and its padding would be averaged in.
    gelu = torch.nn.functional.gelu
    state = gelu(encoder.conv2(gelu(encoder.conv1(inputs["input_features"])))).transpose(1, 2)
    state = state + encoder.embed_positions.weight[: state.shape[1]]
    return [state := layer(state, None) for layer in encoder.layers[:layers]]


def _wav2vec2(model: Any, inputs: Any, layers: int) -> list[torch.Tensor]:
    states, thread = [], threading.get_ident()

    def keep(layer: Any, arguments: Any, output: Any) -> None:
        if threading.get_ident() != thread:  # a Dask worker's threads share the model
            return
        states.append(output[0] if isinstance(output, tuple) else output)
        if len(states) == layers:
            raise _DeepEnough

    with ExitStack() as hooks, suppress(_DeepEnough):
        for layer in model.encoder.layers:
            hooks.enter_context(layer.register_forward_hook(keep))
        model(inputs[model.main_input_name])
    return states


@lru_cache(maxsize=1)
def load(name: str, revision: str, device: str) -> tuple[Any, Any]:
    """The model's front end and its encoder. Code in its repository is never run."""

    def read(offline: bool) -> tuple[Any, Any]:
        where = {"revision": revision, "local_files_only": offline, "trust_remote_code": False}
        front_end = transformers.AutoFeatureExtractor.from_pretrained(name, **where)
        return front_end, transformers.AutoModel.from_pretrained(name, dtype=torch.float32, **where)

    _keep_no_kernels()
    with _quiet():
        try:
            front_end, model = read(offline=True)
        except OSError:
            console.note(f"Downloading {name} from Hugging Face, once.")
            front_end, model = read(offline=False)
    encoder = model.encoder if model.config.model_type == "whisper" else model
    return front_end, encoder.to(choose_device(device)).eval()


def _keep_no_kernels() -> None:
    """oneDNN would keep a kernel for each length of clip, and memory would grow with the corpus.

    It reads this variable once, at its first call.
    """
    if (name := "ONEDNN_PRIMITIVE_CACHE_CAPACITY") not in os.environ:
        os.environ[name] = "0"
        torch.nn.functional.gelu(torch.ones(2))
        del os.environ[name]


@contextmanager
def _quiet() -> Iterator[None]:
    """Without transformers' report on the weights of output layers, which are not needed."""
    logging = transformers.logging
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
