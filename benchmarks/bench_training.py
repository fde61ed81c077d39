"""One training step, from a decoded batch to new weights, beside a plain PyTorch loop."""

import copy

import torch
from timing import Row, best_of

from brainlike.networks.checkpoints import Checkpoint
from brainlike.networks.resnets import imagenet_preprocessing, resnet
from brainlike.networks.training.devices import Devices
from brainlike.networks.training.jobs import Classification
from brainlike.networks.training.recipes import recipe_for

CASES = [(18, 64, 224, 16, 1.5), (34, 64, 224, 16, 1.5), (4, 64, 224, 16, 1.5), (18, 16, 64, 32, None)]


def row(depth, width, size, batch, target):
    torch.manual_seed(0)
    plain, steps, devices = resnet(depth, width=width), imagenet_preprocessing(size), Devices()
    recipe = recipe_for("classify", rate=0.001)
    job = Classification(Checkpoint(copy.deepcopy(plain), steps), recipe, devices)
    plain.to(devices.device)
    optimiser = torch.optim.SGD(
        plain.parameters(), recipe.rate, recipe.momentum, weight_decay=recipe.weight_decay
    )
    pixels = torch.randint(256, (batch, size, size, 3), dtype=torch.uint8)
    images = ((pixels / 255 - torch.tensor(steps.mean)) / torch.tensor(steps.sd)).permute(0, 3, 1, 2)
    pixels, images = pixels.to(devices.device), images.contiguous().to(devices.device)
    labels = torch.randint(1000, (batch,), device=devices.device)

    def plain_step():
        optimiser.zero_grad()
        loss = torch.nn.functional.cross_entropy(plain(images), labels)
        loss.backward()
        optimiser.step()
        return loss.item()

    theirs, plain_loss = best_of(plain_step, 3)
    with devices.session():
        ours, loss = best_of(lambda: job.step(pixels, labels, 1)[0].item(), 3)
    assert abs(loss / plain_loss - 1) < (0.002 if devices.precision == "float32" else 0.05), (
        loss,
        plain_loss,
    )
    work = f"Training step, ResNet-{depth}, width {width}, {batch} images of {size} px, {devices.precision}"
    return Row(work, "a plain PyTorch loop", ours, theirs, target)


def rows():
    for case in CASES:
        yield row(*case)
