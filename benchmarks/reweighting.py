"""How far reweighting takes ResNet-18 on algonauts92, with participants and images both held out.

Every variant is reported, each with the default settings.
"""

import numpy as np
from timing import real_data

import brainlike as bl

NETWORK = "resnet18.a1_in1k"
STAGES = {"maxpool": 64, "layer1": 64, "layer2": 128, "layer3": 256, "layer4": 512}  # channels


def channel_rdms(images):
    """One RDM of squared distances per channel of each stage, with each image's pattern at unit length."""
    blocks = []
    for layer, features in bl.network_features(NETWORK, images, layers=list(STAGES)).items():
        values = features.values / np.linalg.norm(features.values, axis=1, keepdims=True)
        by_channel = values.reshape(len(values), STAGES[layer], -1).transpose(0, 2, 1)
        rdms = bl.compute_rdms(by_channel, features["image"].values, metric="sqeuclidean")
        blocks.append(rdms.values)
    return bl.RDMs(np.concatenate(blocks), rdms.conditions, ["channel"])


def rows():
    folder = real_data("algonauts92")
    images = folder / "images"
    regions = [
        bl.read_rdms(folder / "target_fmri_92.mat", key=key, images=images) for key in ("IT_RDMs", "EVC_RDMs")
    ]
    brain = bl.RDMs(
        [one.values for one in regions], regions[0].conditions, {"region": ["IT", "EVC"], "subject": None}
    )
    blocks, every = (
        bl.network_rdms(NETWORK, images),
        bl.network_rdms(NETWORK, images, layers=["*conv?", "*act?", "maxpool", "fc"]),
    )
    variants = {
        "6 default layers, non-negative": (blocks, None),
        "6 default layers, ridge": (blocks, bl.Ridge()),
        f"{every.sizes['layer']} layers, non-negative": (every, None),
        f"{every.sizes['layer']} layers, ridge": (every, bl.Ridge()),
        "1,024 channels, ridge": (channel_rdms(images), bl.Ridge()),
    }
    for name, (models, ridge) in variants.items():
        result = bl.cross_validate(models, brain, ridge=ridge, repeats=4)
        yield name, *(f"{score:.3f}" for score in result["score"].values)
    bounds = zip(result["lower"].values, result["upper"].values, strict=True)
    yield "Noise ceiling on the same splits", *(f"{lower:.3f} to {upper:.3f}" for lower, upper in bounds)


if __name__ == "__main__":
    print("| Predictors | IT | EVC |\n|---|---|---|")
    for row in rows():
        print(f"| {' | '.join(row)} |", flush=True)
