"""The layout of a torchvision-named ResNet, read from the shapes of its weights."""

from itertools import count, takewhile
from pathlib import Path
from typing import Any

from ..core.errors import InputError, listing
from .resnets import BlockPlan
from .weights import Weights


def resnet_arguments(weights: Weights, source: Path) -> dict[str, Any]:
    """Arguments of `ResNet`. Strides leave no trace in a shape, so they are torchvision's."""
    shapes = {name.removesuffix(".weight"): tuple(value.shape) for name, value in weights.items()}
    if any(len(shapes.get(name, ())) != axes for name, axes in {"conv1": 4, "layer1.0.conv1": 4}.items()):
        raise InputError(
            f"{source}: is neither a brainlike checkpoint nor a ResNet with torchvision's names (it holds "
            f"{listing(weights, 3)}); load it into its torch.nn.Module and give that."
        )
    if shapes["conv1"][1:] != (3, 7, 7):
        raise InputError(
            f"{source}: its stem has shape {shapes['conv1']}, not torchvision's 7 x 7 on 3 channels, so its "
            "strides are unknown; load it into its torch.nn.Module and give that."
        )
    if len(shapes.get("fc", ())) != 2:
        raise InputError(
            f"{source}: has no linear head 'fc'; load it into its torch.nn.Module and give that."
        )
    stages: list[list[BlockPlan]] = []
    inputs = shapes["conv1"][0]
    for stage in takewhile(lambda stage: f"layer{stage}.0.conv1" in shapes, count(1)):
        stages.append([])
        names = (f"layer{stage}.{block}" for block in count())
        for name in takewhile(lambda name: f"{name}.conv1" in shapes, names):
            plan = _block(shapes, name, inputs, enters=stage > 1 and not stages[-1], source=source)
            stages[-1].append(plan)
            inputs = plan["widths"][-1]
    return {"stem": shapes["conv1"][0], "stages": stages, "classes": shapes["fc"][0]}


def _block(
    shapes: dict[str, tuple[int, ...]], name: str, inputs: int, enters: bool, source: Path
) -> BlockPlan:
    convs = [shapes.get(f"{name}.conv{number}", ()) for number in (1, 2, 3)]
    convs = convs if convs[2] else convs[:2]
    if any(len(shape) != 4 or 0 in shape for shape in convs):
        raise InputError(f"{source}: block {name!r} lacks a convolution.")
    widths = [shape[0] for shape in convs]
    groups = max(1, widths[0] // convs[1][1]) if len(convs) == 3 else 1
    if widths[0] % groups or widths[1] % groups:
        raise InputError(f"{source}: the convolutions of block {name!r} do not fit each other.")
    projects = enters or inputs != widths[-1] or f"{name}.downsample.0" in shapes
    return {"widths": widths, "groups": groups, "stride": 2 if enters else 1, "projects": projects}
