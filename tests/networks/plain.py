"""The slow, obvious way to read a network, and small networks to read."""

import copy

import numpy as np
import torch
from PIL import Image
from scipy.spatial.distance import pdist
from torch import nn


def draw(folder, count, seed=0, size=16):
    folder.mkdir(exist_ok=True)
    rng = np.random.default_rng(seed)
    paths = [folder / f"{index + 1}.png" for index in range(count)]
    for path in paths:
        Image.fromarray(rng.integers(0, 256, (size, size, 3), dtype=np.uint8)).save(path)
    return paths


def to_tensor(image):
    return torch.from_numpy(np.array(image)).permute(2, 0, 1).contiguous() / 255


def outputs(module, paths, layer, preprocess=to_tensor):
    """Each call's output for one batch of all the images, in float64."""
    module, kept = copy.deepcopy(module).eval(), []
    module.get_submodule(layer).register_forward_hook(
        lambda _, __, out: kept.append((out[0] if isinstance(out, tuple) else out).clone())
    )
    with torch.no_grad():
        module(torch.stack([preprocess(Image.open(path)) for path in paths]))
    return [output.double().numpy() for output in kept]


def units(module, paths, layer, preprocess=to_tensor):
    (output,) = outputs(module, paths, layer, preprocess)
    return output.reshape(len(paths), -1)


def rdm(patterns, metric="correlation", center=True):
    patterns = patterns.reshape(len(patterns), -1)
    if center:
        patterns = patterns - patterns.mean(0)
    if metric == "correlation":
        return 1 - np.corrcoef(patterns)[np.triu_indices(len(patterns), 1)]
    return pdist(patterns, metric) / (patterns.shape[1] if metric == "sqeuclidean" else 1)


def small_net():
    """In training mode, with in-place ReLUs, and a convolution of each kind that has a fast form."""
    net = nn.Sequential(
        nn.Conv2d(3, 64, 3, padding=1),
        nn.ReLU(inplace=True),
        nn.Conv2d(64, 64, 3, padding=1, bias=False),
        nn.BatchNorm2d(64),
        nn.ReLU(inplace=True),
        nn.MaxPool2d(4),
        nn.Conv2d(64, 20, 4),
        nn.Dropout(),
        nn.Flatten(),
        nn.Linear(20, 5),
    )
    net[3].running_mean.normal_(std=0.1)
    net[3].running_var.uniform_(0.5, 2)
    return net


class Custom(nn.Module):
    """A module from its forward function and its parts."""

    def __init__(self, function, **parts):
        super().__init__()
        self.function = function
        for name, part in parts.items():
            setattr(self, name, part)

    def forward(self, x):
        return self.function(self, x)
