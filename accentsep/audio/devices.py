"""Where torch computes. Asking costs far less than importing transformers and loading a model."""

import torch

from accentsep.errors import InputError


def choose_device(device: str) -> torch.device:
    if device == "auto":
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        torch.ones(1, device=device).item()
    except (AssertionError, ImportError, RuntimeError):
        raise InputError(f"torch cannot use {device!r} here; give `device='cpu'`") from None
    return torch.device(device)
