"""The residual networks of Loke et al. (2022), under torchvision's names, and a weight-tied variant."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import nn

from ..core.errors import InputError, check_count
from ..core.limits import MOST_STEPS, MOST_WIDTH
from .architecture import Architecture
from .preprocessing import Preprocessing

BLOCKS = {4: (1,), 6: (1, 1), 10: (1, 1, 1, 1), 18: (2, 2, 2, 2), 34: (3, 4, 6, 3)}
"""Blocks in each stage, by depth: the count of convolutions and one pool, without the shortcuts."""

RESNET_TAPS = ("conv1", "maxpool", "layer*.conv?", "fc")

BlockPlan = dict[str, Any]
"""`widths` out of each convolution (two, or a bottleneck's three), `groups`, `stride` and `projects`."""


def imagenet_preprocessing(size: int = 224) -> Preprocessing:
    return Preprocessing(size, size, "bilinear", (0.485, 0.456, 0.406), (0.229, 0.224, 0.225))


def resnet(depth: int, *, classes: int = 1000, width: int = 64) -> "ResNet":
    """An untrained ResNet-4, -6, -10, -18 or -34. `width` is the first stage's, and doubles in each next."""
    if depth not in tuple(BLOCKS):
        raise InputError(f"depth must be one of {', '.join(map(str, BLOCKS))}; got {depth!r}.")
    check_count("classes", classes, 1)
    check_count("width", width, 1, MOST_WIDTH)
    stages = [
        [_basic_block(int(width) << stage, enters=stage > 0 and block == 0) for block in range(count)]
        for stage, count in enumerate(BLOCKS[depth])
    ]
    return ResNet(int(width), stages, int(classes))


def tied_resnet(steps: int, *, classes: int = 1000, width: int = 64) -> "TiedResNet":
    """An untrained network of four stages, each of which applies one block `steps` times."""
    check_count("steps", steps, 1)
    check_count("classes", classes, 1)
    check_count("width", width, 1, MOST_WIDTH)
    return TiedResNet(int(steps), int(width), int(classes))


def _basic_block(width: int, enters: bool) -> BlockPlan:
    return {"widths": [width, width], "groups": 1, "stride": 2 if enters else 1, "projects": enters}


def _convolution(inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1) -> nn.Conv2d:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
    if not conv.weight.is_meta:  # There it would draw nothing, and import torch's compiler for a second.
        nn.init.kaiming_normal_(conv.weight, mode="fan_out", nonlinearity="relu")
    return conv


class Classifier(Architecture):
    """A stem, stages named `layer1`, `layer2`, ..., an average pool and a linear head."""

    def __init__(self, stem: int, stages: Sequence[nn.Module], features: int, classes: int) -> None:
        super().__init__()
        self.preprocessing = imagenet_preprocessing()
        self.default_layers = RESNET_TAPS
        self.conv1 = _convolution(3, stem, 7, 2)
        self.bn1 = nn.BatchNorm2d(stem)
        self.relu = nn.ReLU(inplace=True)
        self.maxpool = nn.MaxPool2d(3, 2, 1)
        self._stages = [f"layer{number}" for number in range(1, len(stages) + 1)]
        for name, stage in zip(self._stages, stages, strict=True):
            self.add_module(name, stage)
        self.avgpool = nn.AdaptiveAvgPool2d(1)
        self.fc = nn.Linear(features, classes)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        maps = self.maxpool(self.relu(self.bn1(self.conv1(images))))
        for name in self._stages:
            maps = self.get_submodule(name)(maps)
        return self.fc(self.avgpool(maps).flatten(1))

    def replace_head(self, classes: int) -> None:
        """Put an untrained head for other classes in place of `fc`."""
        check_count("classes", classes, 1)
        self.fc = nn.Linear(self.fc.in_features, classes).to(self.fc.weight)


class ResNet(Classifier):
    def __init__(self, stem: int, stages: list[list[BlockPlan]], classes: int) -> None:
        features, layers = stem, []
        for plans in stages:
            layers.append(nn.Sequential())
            for plan in plans:
                layers[-1].append(_Block(features, **plan))
                features = plan["widths"][-1]
        super().__init__(stem, layers, features, classes)
        self.name = f"ResNet-{2 + sum(len(plan['widths']) for plans in stages for plan in plans)}"
        self._plans = stages

    def arguments(self) -> dict[str, Any]:
        return {"stem": self.conv1.out_channels, "stages": self._plans, "classes": self.fc.out_features}


class _Block(nn.Module):
    def __init__(self, inputs: int, widths: list[int], groups: int, stride: int, projects: bool) -> None:
        super().__init__()
        kernels = (3, 3) if len(widths) == 2 else (1, 3, 1)
        self._length = len(widths)
        for index, (kernel, ends) in enumerate(zip(kernels, pairwise([inputs, *widths]), strict=True)):
            spacing = (stride, groups) if index == kernels.index(3) else (1, 1)
            self.add_module(f"conv{index + 1}", _convolution(*ends, kernel, *spacing))
            self.add_module(f"bn{index + 1}", nn.BatchNorm2d(ends[1]))
        self.downsample = None
        if projects:
            self.downsample = nn.Sequential(
                _convolution(inputs, widths[-1], 1, stride), nn.BatchNorm2d(widths[-1])
            )

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        change = maps
        for number in range(1, self._length + 1):
            change = getattr(self, f"conv{number}")(change.relu_() if number > 1 else change)
            change = getattr(self, f"bn{number}")(change)
        change += maps if self.downsample is None else self.downsample(maps)
        return change.relu_()


class TiedResNet(Classifier):
    def __init__(self, steps: int, width: int, classes: int) -> None:
        check_count("steps", steps, 1, MOST_STEPS)  # Here, since a checkpoint's header states them too.
        widths = [width << stage for stage in range(4)]
        stages = [_TiedStage(*ends, steps) for ends in pairwise([width, *widths])]
        super().__init__(width, stages, widths[-1], classes)
        self.name = f"Tied ResNet ({steps} steps)"
        self._steps = steps

    def arguments(self) -> dict[str, Any]:
        return {"steps": self._steps, "width": self.conv1.out_channels, "classes": self.fc.out_features}


class _TiedStage(nn.Module):
    """The convolutions are shared. Each step has its own batch norms, since its statistics differ."""

    def __init__(self, inputs: int, width: int, steps: int) -> None:
        super().__init__()
        # A block that is applied again must keep its input's shape, so the stage changes that beforehand.
        self.downsample = None
        if inputs != width:
            pool = nn.AvgPool2d(2, ceil_mode=True)
            self.downsample = nn.Sequential(pool, _convolution(inputs, width, 1), nn.BatchNorm2d(width))
        self.conv1, self.conv2 = (_convolution(width, width, 3) for _ in range(2))
        self.bn1, self.bn2 = (nn.ModuleList(nn.BatchNorm2d(width) for _ in range(steps)) for _ in range(2))

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        if self.downsample is not None:
            maps = self.downsample(maps)
        for bn1, bn2 in zip(self.bn1, self.bn2, strict=True):
            maps = (bn2(self.conv2(bn1(self.conv1(maps)).relu_())) + maps).relu_()
        return maps
