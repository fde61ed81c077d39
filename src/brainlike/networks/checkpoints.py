"""One safetensors file that holds all there is to know about a trained network."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import save_file

from .. import __version__
from ..core.atomic import PathLike, replacing_file
from ..core.errors import InputError
from ..core.paths import on_disk
from ..stimuli.boxes import Box, Occluder
from .architecture import Architecture
from .failures import one_line
from .inpainting import Inpainter
from .preprocessing import Preprocessing
from .resnet_shapes import resnet_arguments
from .resnets import Classifier, ResNet, TiedResNet
from .weights import Weights, load_weights, read_tensors, without_prefix

FORMAT_VERSION = 1
SUFFIX = ".safetensors"
_KINDS: dict[str, type[Architecture]] = {"resnet": ResNet, "tied-resnet": TiedResNet, "inpainter": Inpainter}
_STATE = "state/"


@dataclass(frozen=True, eq=False)
class Checkpoint:
    module: Architecture
    preprocessing: Preprocessing
    classes: Sequence[str] | None = None
    occluder: Occluder | None = None
    """What an inpainter was trained to fill."""
    record: dict[str, Any] = field(default_factory=dict)
    """How it was trained, as JSON values."""
    state: Weights = field(default_factory=dict)
    """What else a run needs to resume."""

    def __post_init__(self) -> None:
        outputs = self.module.fc.out_features if isinstance(self.module, Classifier) else 0
        if self.classes is not None and len(self.classes) != outputs:
            raise InputError(f"{len(self.classes)} classes do not fit a network with {outputs} outputs.")

    def save(self, path: PathLike) -> None:
        """Write it whole or not at all."""
        if Path(path).suffix != SUFFIX:
            raise InputError(f"{path}: a checkpoint's name ends in {SUFFIX}.")
        kinds = {kind: name for name, kind in _KINDS.items()}
        if type(self.module) not in kinds:
            raise InputError(
                f"A checkpoint holds one of brainlike's networks; got {type(self.module).__name__}."
            )
        header = {
            "format_version": FORMAT_VERSION,
            "brainlike_version": __version__,
            "architecture": kinds[type(self.module)],
            "arguments": self.module.arguments(),
            "preprocessing": asdict(self.preprocessing),
            "classes": None if self.classes is None else [str(name) for name in self.classes],
            "occluder": self.occluder and asdict(self.occluder),
            "record": self.record,
        }
        tensors = self.module.state_dict() | {_STATE + name: value for name, value in self.state.items()}
        plain = {name: value.detach().cpu().contiguous() for name, value in tensors.items()}
        with replacing_file(path) as draft:
            try:
                save_file(plain, draft, {"brainlike": json.dumps(header)})
            except SafetensorError as error:
                raise InputError(f"{path}: cannot be written ({one_line(error)}).") from error


def read_checkpoint(path: PathLike, *, state: bool = True) -> Checkpoint:
    """Open a checkpoint, or a bare ResNet state dict, which is taken to expect ImageNet's preprocessing."""
    source = on_disk(path)
    tensors, metadata = read_tensors(source, skip=None if state else _STATE)
    if "brainlike" not in metadata:
        weights = without_prefix(tensors)
        module = _filled(ResNet, resnet_arguments(weights, source), weights, source)
        return Checkpoint(module, module.preprocessing)
    extra = {
        name.removeprefix(_STATE): tensors.pop(name) for name in list(tensors) if name.startswith(_STATE)
    }
    try:
        header = json.loads(metadata["brainlike"])
        if header["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{source}: has format version {header['format_version']}, and this release reads up to "
                f"{FORMAT_VERSION}; upgrade brainlike."
            )
        module = _filled(_KINDS[header["architecture"]], header["arguments"], tensors, source)
        steps, hidden = header["preprocessing"], header["occluder"]
        module.preprocessing = Preprocessing(**steps | {name: tuple(steps[name]) for name in ("mean", "sd")})
        occluder = hidden and Occluder(Box(**hidden["box"]), hidden["grey"])
        return Checkpoint(module, module.preprocessing, header["classes"], occluder, header["record"], extra)
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(
            f"{source}: its description of the network is damaged ({one_line(error)})."
        ) from error


def _filled(
    kind: type[Architecture], arguments: dict[str, Any], weights: Weights, source: Path
) -> Architecture:
    with torch.device("meta"):  # No memory or random numbers are spent on weights about to be replaced.
        module = kind(**arguments)
    load_weights(module, weights, source)
    return module.eval()
