"""A network with the preprocessing that belongs to its weights."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch import nn

from ..core.atomic import PathLike
from ..core.errors import InputError
from ..stimuli.boxes import Occluder
from .architecture import Architecture
from .checkpoints import read_checkpoint
from .preprocessing import Preprocess, Preprocessing
from .sources import is_checkpoint


@dataclass(frozen=True, eq=False)
class Network:
    name: str
    module: nn.Module
    preprocess: Preprocess
    classes: Sequence[str] | None = None
    """The names of a classifier's outputs, where its checkpoint records them."""
    occluder: Occluder | None = None
    """What an inpainter was trained to fill."""

    def describe(self) -> str:
        """How images reach the network: a phrase that completes "Images were ..."."""
        if isinstance(self.preprocess, Preprocessing):
            return str(self.preprocess)
        name = getattr(self.preprocess, "__name__", type(self.preprocess).__name__)
        return f"prepared by a custom function ({name})"

    def weights_sha256(self) -> str:
        """A digest of every parameter and buffer, whatever file, device or layout holds them."""
        digest = hashlib.sha256()
        for name, value in sorted(self.module.state_dict().items()):
            if isinstance(value, torch.Tensor):
                digest.update(f"{name} {value.dtype} {tuple(value.shape)}".encode())
                digest.update(value.cpu().contiguous().view(-1).view(torch.uint8).numpy().data)
        return digest.hexdigest()

    def __repr__(self) -> str:
        return f"<Network {self.name}: images {self.describe()}>"


NetworkLike = PathLike | nn.Module | Network


def load_network(network: NetworkLike, preprocess: Preprocess | None = None) -> Network:
    """Load a checkpoint or timm's trained weights, or wrap a module. `preprocess` overrides their own."""
    if preprocess is not None and not callable(preprocess):
        raise InputError(f"preprocess must be a function from a PIL image to a tensor; got {preprocess!r}.")
    if isinstance(network, Network):
        return network if preprocess is None else replace(network, preprocess=preprocess)
    if isinstance(network, str | os.PathLike) and is_checkpoint(network):
        stored = read_checkpoint(network, state=False)
        steps = preprocess or stored.preprocessing
        return Network(Path(network).stem, stored.module, steps, stored.classes, stored.occluder)
    if isinstance(network, Architecture):
        return Network(network.name, network, preprocess or network.preprocessing)
    if isinstance(network, str | os.PathLike):
        from .pretrained import load_pretrained  # Importing timm takes seconds.

        name, module = load_pretrained(os.fspath(network))
    elif isinstance(network, nn.Module):
        name, module = type(network).__name__, network
    else:
        raise InputError(
            f"network must be a timm name, a checkpoint or a torch.nn.Module; got {type(network).__name__}."
        )
    if any(isinstance(part, torch.jit.ScriptModule) for part in module.modules()):
        raise InputError(f"{name}: the layers of TorchScript code cannot be read; give the original module.")
    if preprocess is None:
        config = getattr(module, "pretrained_cfg", None)
        if not config:
            raise InputError(
                f"{name} carries no preprocessing; give preprocess=, a function from a PIL image to a tensor."
            )
        preprocess = Preprocessing.from_timm(config)
    return Network(name, module, preprocess)
