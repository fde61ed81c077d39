"""Images to RDMs, beside forward hooks and np.corrcoef."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image
from timing import Row, best_of

import brainlike as bl
from brainlike.networks.resnets import imagenet_preprocessing, resnet
from brainlike.networks.taps import check_layers

TINY = "a ResNet-10 of width 8 at 64 px"
HOOKED = f"{TINY}, with a user's hook"
CASES = [
    ("resnet18.a1_in1k", 300),
    ("resnet18.a1_in1k", 10),
    ("vit_tiny_patch16_224", 100),
    ("vit_tiny_patch16_224", 10),
    (TINY, 300),
    (HOOKED, 300),
    ("resnet50.a1_in1k", 100),
]
BATCH = 32


def draw_images(folder, count):
    """Smooth random pictures, as JPEG files in natural order."""
    rng = np.random.default_rng(0)
    paths = [Path(folder, f"{index}.jpg") for index in range(count)]
    for path in paths:
        coarse = Image.fromarray(rng.integers(0, 256, (24, 32, 3), dtype=np.uint8))
        coarse.resize((500, 375), Image.Resampling.BICUBIC).save(path)
    return paths


def hooks_and_corrcoef(model, paths, layers):
    config = model.pretrained_cfg
    size, resample = config["input_size"][:0:-1], Image.Resampling[config["interpolation"].upper()]
    mean, sd = (torch.tensor(config[key])[:, None, None] for key in ("mean", "std"))
    outputs = {layer: [] for layer in layers}
    hooks = [
        model.get_submodule(layer).register_forward_hook(
            lambda module, inputs, output, kept=kept: kept.append(output.flatten(1))
        )
        for layer, kept in outputs.items()
    ]
    with torch.no_grad():
        for start in range(0, len(paths), BATCH):
            batch = [
                Image.open(p).convert("RGB").resize(size, resample) for p in paths[start : start + BATCH]
            ]
            pixels = torch.stack([torch.from_numpy(np.array(image)).permute(2, 0, 1) for image in batch])
            model((pixels / 255 - mean) / sd)
    for hook in hooks:
        hook.remove()
    rdms = []
    for layer in layers:
        features = torch.cat(outputs.pop(layer)).numpy()
        features -= features.mean(0)
        rdms.append(1 - np.corrcoef(features))
    return np.array(rdms)


def tiny_network():
    torch.manual_seed(0)
    model, steps = resnet(10, width=8), imagenet_preprocessing(64)
    model.preprocessing = steps
    model.pretrained_cfg = {  # For the baseline.
        "input_size": (3, steps.height, steps.width),
        "interpolation": steps.interpolation,
        "mean": steps.mean,
        "std": steps.sd,
    }
    return model


def row(name, count, repeats):
    model = (tiny_network() if TINY in name else timm.create_model(name, pretrained=True)).eval()
    if name == HOOKED:
        model.register_forward_hook(lambda *_: None)
    few = count < 100
    layers = check_layers(model)
    with tempfile.TemporaryDirectory() as folder:
        paths = draw_images(folder, count)
        bl.network_rdms(model, paths[:3])
        hooks_and_corrcoef(model, paths[:3], layers)
        ours_s = theirs_s = np.inf
        for _ in range(repeats * (3 if few else 1)):  # In turns, so that a busy spell slows both.
            seconds, ours = best_of(lambda: bl.network_rdms(model, folder), 1, warm_up=False)
            ours_s = min(ours_s, seconds)
            seconds, theirs = best_of(lambda: hooks_and_corrcoef(model, paths, layers), 1, warm_up=False)
            theirs_s = min(theirs_s, seconds)
    np.testing.assert_allclose(ours.square(), theirs, rtol=0, atol=1e-5)
    work = f"Images to RDMs, {name}, {count} images"
    return Row(work, "forward hooks, `np.corrcoef`", ours_s, theirs_s, 1 if few or TINY in name else 2)


def rows(cases=CASES, repeats=2):
    for name, count in cases:
        yield row(name, count, repeats)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="NETWORK:IMAGES")
    parser.add_argument("--repeats", type=int, default=2)
    arguments = parser.parse_args()
    chosen = [(name, int(count)) for name, count in (case.split(":") for case in arguments.cases)]
    print(Row.HEADER)
    for result in rows(chosen or CASES, arguments.repeats):
        print(result, flush=True)
