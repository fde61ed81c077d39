"""A step of each job against plain PyTorch, written from the papers."""

import copy

import pytest
import torch
from torch.nn import functional

from brainlike.networks.checkpoints import Checkpoint
from brainlike.networks.inpainting import discriminator, inpainter
from brainlike.networks.resnets import imagenet_preprocessing, tied_resnet
from brainlike.networks.training import speed, tiles
from brainlike.networks.training.devices import Devices
from brainlike.networks.training.jobs import Classification, Inpainting
from brainlike.networks.training.recipes import recipe_for
from brainlike.stimuli.boxes import Occluder


@pytest.mark.parametrize("threads", [1, 2, 3])
@pytest.mark.parametrize("shape", [(5, 8, 7, 9), (2, 19, 14, 4), (1, 3, 1, 1), (9, 32, 13, 12)])
def test_tiled_convolution_and_its_gradients_equal_the_direct_sums(shape, threads, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
    monkeypatch.setattr(tiles, "_LEAST_TILES", 12)
    torch.manual_seed(0)
    inputs = torch.randn(shape, requires_grad=True), torch.randn(5, shape[1], 3, 3, requires_grad=True)
    ours, exact = (
        tiles.Workspace().convolve(*inputs),
        functional.conv2d(*(x.double() for x in inputs), padding=1),
    )
    slopes = torch.randn_like(ours)
    for got, wanted in zip(
        *([y, *torch.autograd.grad(y, inputs, slopes.to(y))] for y in (ours, exact)), strict=True
    ):
        assert (got - wanted).abs().max() < 2e-5 * wanted.abs().max()


def test_classification_steps_are_sgd_with_momentum_and_decay(monkeypatch):
    for name in ("_CHANNELS", "_SIDE", "_PIXELS_IN_BATCH"):
        monkeypatch.setattr(speed, name, 1)
    torch.manual_seed(0)
    plain, steps = tied_resnet(2, classes=3, width=4), imagenet_preprocessing(32)
    recipe = recipe_for("classify", rate=0.001, weight_decay=1)
    job = Classification(Checkpoint(copy.deepcopy(plain), steps), recipe, Devices("cpu", "float32"))
    optimiser = torch.optim.SGD(plain.parameters(), 0.001, 0.9, weight_decay=1)
    for _ in range(2):
        pixels, labels = torch.randint(256, (16, 32, 32, 3), dtype=torch.uint8), torch.randint(3, (16,))
        images = (pixels / 255 - torch.tensor(steps.mean)) / torch.tensor(steps.sd)
        optimiser.zero_grad()
        functional.cross_entropy(plain(images.permute(0, 3, 1, 2).contiguous()), labels).backward()
        optimiser.step()
        job.step(pixels, labels, 1)
    torch.testing.assert_close(job.network.module.state_dict(), plain.state_dict(), rtol=1e-4, atol=1e-5)


def test_inpainting_steps_are_pix2pix():
    torch.manual_seed(0)
    painter, critic = inpainter(width=2, size=32), discriminator(width=2)
    for part in painter.modules():
        if isinstance(part, torch.nn.Dropout):
            part.p = 0  # Its draws follow the memory layout.
    network = Checkpoint(copy.deepcopy(painter), painter.preprocessing, occluder=Occluder())
    job = Inpainting(network, copy.deepcopy(critic), recipe_for("inpaint"), Devices("cpu", "float32"))
    optimisers = [torch.optim.Adam(part.parameters(), 2e-4, (0.5, 0.999)) for part in (critic, painter)]

    def descend(optimiser, loss):
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()

    for _ in range(3):
        pixels = torch.randint(256, (5, 32, 32, 3), dtype=torch.uint8)
        targets = pixels.permute(0, 3, 1, 2).contiguous() / 127.5 - 1
        inputs = targets.clone()
        inputs[..., 16:, 16:] = 128 / 127.5 - 1
        outputs = painter(inputs)
        real, fake = critic(inputs, targets).sigmoid(), critic(inputs, outputs.detach()).sigmoid()
        descend(optimisers[0], judged := -(real.log() + (1 - fake).log()).mean())
        fooled, error = -critic(inputs, outputs).sigmoid().log().mean(), (outputs - targets).abs().mean()
        descend(optimisers[1], fooled + 100 * error)
        scores = job.step(pixels, torch.zeros(5), 1)
        torch.testing.assert_close(scores, torch.stack([judged, fooled, 127.5 * error]), rtol=1e-4, atol=0)
    for ours, theirs in zip(job.modules.values(), (painter, critic), strict=True):
        flat = [torch.cat([value.flatten() for value in part.parameters()]) for part in (ours, theirs)]
        assert (flat[0] - flat[1]).abs().mean() < 1e-6  # Each step moves a weight by about 2e-4.


@pytest.mark.parametrize("channels", [2, 4, 7])
def test_a_narrow_shortcut_has_the_right_gradient(channels):
    torch.manual_seed(0)
    conv = torch.nn.Conv2d(channels, 2 * channels, 1, 2, bias=False)
    exact = copy.deepcopy(conv).double()
    speed.speed_up_training(conv.to(memory_format=torch.channels_last))
    images = torch.randn(32, channels, 15, 16).contiguous(memory_format=torch.channels_last)
    conv(images.requires_grad_()).square().sum().backward()
    exact(images.double()).square().sum().backward()
    torch.testing.assert_close(conv.weight.grad, exact.weight.grad.float(), rtol=1e-4, atol=1e-2)
