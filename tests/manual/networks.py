"""Tiny, untrained stand-ins for the trained networks that the manual names, so that nothing is downloaded."""

from functools import cache

import timm
import torch
from timm.models.vgg import VGG, cfgs

_NARROW = {
    "resnet18.a1_in1k": {"channels": (8, 8, 8, 8)},
    "convnext_tiny": {"depths": (1, 1, 1, 1), "dims": (8, 8, 8, 8)},
    "vit_base_patch16_224": {"img_size": 64, "embed_dim": 8, "depth": 2, "num_heads": 1},
}


@cache
def stand_in(name):
    """As `load_pretrained`: timm's own architecture and layer names, for 64 pixels."""
    config = timm.get_pretrained_cfg(name)
    assert config.has_weights
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        if name == "vgg16.tv_in1k":
            widths = [{"M": "M", 256: 42}.get(width, 8) for width in cfgs["vgg16"]]
            module = VGG(widths, num_classes=10, mlp_ratio=1 / 256)
        else:
            module = timm.create_model(name, **_NARROW[name])
    module.pretrained_cfg = config.to_dict() | {"input_size": (3, 64, 64), "architecture": name.split(".")[0]}
    return name, module.eval()
