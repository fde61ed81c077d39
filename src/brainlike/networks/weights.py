"""Named tensors: reading them from a file with no code run, and putting them into a module."""

import os
import pickle
from collections.abc import Iterable, Mapping
from pathlib import Path
from zipfile import BadZipFile, is_zipfile

import torch
from safetensors import SafetensorError, safe_open
from torch import nn

from ..core.errors import InputError, listing
from ..core.memory import check_size, unpacked_bytes
from .failures import one_line

Weights = dict[str, torch.Tensor]

# Where training scripts keep the weights, beside the epoch and the optimiser.
_WRAPPERS = ("state_dict", "model_state_dict", "model")


def read_tensors(path: Path, skip: str | None = None) -> tuple[Weights, dict[str, str]]:
    """A file's tensors, less those whose names start with `skip`, and its metadata."""
    if not path.is_file():
        raise InputError(f"{path}: {'is a folder; give a' if path.is_dir() else 'no such'} file of weights.")
    try:
        is_safetensors = path.suffix.lower() == ".safetensors"
        packed = not is_safetensors and is_zipfile(path)
        check_size(f"{path}: its weights", unpacked_bytes(path) if packed else path.stat().st_size)
        if is_safetensors:
            with safe_open(path, "pt") as file:
                names = [name for name in file.keys() if not (skip and name.startswith(skip))]  # noqa: SIM118
                # Copies, so that the file can be replaced while they live.
                return {name: file.get_tensor(name).clone() for name in names}, file.metadata() or {}
        stored = torch.load(path, map_location="cpu", weights_only=True)
    except InputError:
        raise
    except pickle.UnpicklingError as error:
        raise InputError(
            f"{path}: is not a file of plain tensors, and Python objects are never unpickled; "
            "save the weights alone, with torch.save(model.state_dict(), ...)."
        ) from error
    except (SafetensorError, RuntimeError, EOFError, OSError, LookupError, ValueError, BadZipFile) as error:
        raise InputError(f"{path}: is damaged, or not a file of weights ({one_line(error)}).") from error
    if isinstance(stored, Mapping):
        stored = next((stored[key] for key in _WRAPPERS if isinstance(stored.get(key), Mapping)), stored)
    if not (isinstance(stored, Mapping) and stored and all(map(torch.is_tensor, stored.values()))):
        raise InputError(f"{path}: holds no state dict, neither bare nor under {listing(_WRAPPERS)}.")
    # A tensor that repeats one stored value takes its full size only once it is used.
    check_size(f"{path}: its weights", sum(value.numel() * value.element_size() for value in stored.values()))
    return {str(name): value for name, value in stored.items()}, {}


def without_prefix(weights: Weights, wanted: Iterable[str] = ()) -> Weights:
    """Drop what wrappers put before every name, such as `module.`, but keep what all `wanted` start with."""
    own, kept = _prefix(weights), _prefix(wanted)
    start = len(own) - len(kept) if own.endswith(kept) else 0
    return {name[start:]: value for name, value in weights.items()}


def _prefix(names: Iterable[str]) -> str:
    common = os.path.commonprefix(list(names))  # noqa: RUF071 (names, not paths)
    return common[: common.rfind(".") + 1]


def load_weights(module: nn.Module, weights: Weights, source: Path) -> None:
    """Give the module every one of its tensors, or say what does not fit. It may be on the meta device."""
    wanted = module.state_dict()
    # Weights from before PyTorch 0.4 have no batch counters, which no output depends on.
    counters = {name: torch.tensor(0) for name in wanted if name.endswith("num_batches_tracked")}
    weights = counters | weights
    faults = []
    if missing := [name for name in wanted if name not in weights]:
        faults.append(f"it lacks {listing(missing, 4)}")
    if unknown := [name for name in weights if name not in wanted]:
        faults.append(f"nothing takes {listing(unknown, 4)}")
    for name in wanted:
        if name in weights and weights[name].shape != wanted[name].shape:
            faults.append(f"{name!r} has shape {tuple(weights[name].shape)}, not {tuple(wanted[name].shape)}")
            break
    if faults:
        kind = getattr(module, "name", type(module).__name__)
        raise InputError(f"{source}: does not fit {kind}: {'; '.join(faults)}.")
    empty = any(value.is_meta for value in wanted.values())
    module.load_state_dict({name: weights[name].to(wanted[name].dtype) for name in wanted}, assign=empty)
