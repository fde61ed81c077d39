"""What differs between the jobs: the networks, one step of learning, and the validation scores."""

from abc import ABC, abstractmethod
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..checkpoints import Checkpoint
from .devices import Devices
from .recipes import Recipe
from .speed import speed_up_training
from .views import ImageNetView, View

_L1_WEIGHT = 100


class Job(ABC):
    """`pixels` are uint8 (image, y, x, channel) on the device. Scores are means over the images."""

    TRAINING: ClassVar[tuple[str, ...]]
    VALIDATION: ClassVar[tuple[str, ...]]
    CURVES: ClassVar[dict[str, dict[str, str]]]
    """The scores to draw, by panel and label."""
    view: View

    def __init__(self, network: Checkpoint, devices: Devices) -> None:
        self.network, self.devices = network, devices
        self.modules: dict[str, nn.Module] = {}
        self.optimisers: dict[str, torch.optim.Optimizer] = {}
        self.scaler = devices.scaler()
        scaling = torch.tensor([network.preprocessing.mean, network.preprocessing.sd], device=devices.device)
        self._mean, self._sd = 255 * scaling

    @abstractmethod
    def step(self, pixels: Tensor, labels: Tensor, weight: float) -> Tensor:
        """Learn from one batch. Returns the TRAINING scores."""

    @abstractmethod
    def validate(self, pixels: Tensor, labels: Tensor) -> Tensor:
        """The VALIDATION scores, in float32."""

    @abstractmethod
    def merit(self, scores: dict[str, float]) -> float:
        """Higher is better."""

    @abstractmethod
    def summary(self, scores: dict[str, float]) -> str: ...

    def _add(self, name: str, module: nn.Module) -> nn.Module:
        self.modules[name] = module.requires_grad_()
        if self.devices.device.type == "cpu" and self.devices.precision == "float32":
            speed_up_training(module)
        return self.devices.place(module)

    def _normalised(self, pixels: Tensor) -> Tensor:
        return pixels.float().sub_(self._mean).div_(self._sd).permute(0, 3, 1, 2)

    def _descend(self, name: str, loss: Tensor) -> None:
        optimiser = self.optimisers[name]
        self.scaler.scale(loss).backward()
        self.scaler.step(optimiser)
        self.scaler.update()
        optimiser.zero_grad()


class Classification(Job):
    TRAINING = ("training_loss", "training_accuracy")
    VALIDATION = ("validation_loss", "validation_accuracy")
    CURVES: ClassVar = {
        "Cross-entropy": {"training": "training_loss", "validation": "validation_loss"},
        "Accuracy": {"training": "training_accuracy", "validation": "validation_accuracy"},
    }

    def __init__(self, network: Checkpoint, recipe: Recipe, devices: Devices) -> None:
        super().__init__(network, devices)
        self.view = ImageNetView(network.preprocessing, recipe.min_crop or 1)
        self._classify = self._add("network", network.module)
        self.optimisers["network"] = torch.optim.SGD(
            network.module.parameters(),
            recipe.rate,
            recipe.momentum,
            weight_decay=recipe.weight_decay,
            fused=True,
        )

    def step(self, pixels: Tensor, labels: Tensor, weight: float) -> Tensor:
        with self.devices.autocast():
            logits = self._classify(self._normalised(pixels))
        loss, accuracy = _scored(logits, labels)
        self._descend("network", weight * loss)
        return torch.stack([loss.detach(), accuracy])

    def validate(self, pixels: Tensor, labels: Tensor) -> Tensor:
        return torch.stack(_scored(self.network.module(self._normalised(pixels)), labels))

    def merit(self, scores: dict[str, float]) -> float:
        return scores["validation_accuracy"]

    def summary(self, scores: dict[str, float]) -> str:
        return f"loss {scores['training_loss']:.3f}, validation accuracy {scores['validation_accuracy']:.1%}"


def _scored(logits: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    return functional.cross_entropy(logits.float(), labels), (logits.argmax(1) == labels).float().mean()


class Inpainting(Job):
    """Errors are mean absolute differences in grey levels, 0 to 255."""

    TRAINING = ("discriminator_loss", "adversarial_loss", "training_error")
    VALIDATION = ("validation_error", "hidden_error", "mean_fill_error")
    CURVES: ClassVar = {
        "Loss": {"discriminator": "discriminator_loss", "generator, adversarial": "adversarial_loss"},
        "Error, whole image (grey levels)": {"training": "training_error", "validation": "validation_error"},
        "Validation error, hidden part (grey levels)": {
            "inpainter": "hidden_error",
            "visible mean": "mean_fill_error",
        },
    }

    def __init__(self, network: Checkpoint, critic: nn.Module, recipe: Recipe, devices: Devices) -> None:
        super().__init__(network, devices)
        assert network.occluder is not None
        self.view, self._grey = View(network.preprocessing), network.occluder.grey
        self._rows, self._columns = network.occluder.box.slices(
            network.preprocessing.height, network.preprocessing.width
        )
        self._paint = self._add("network", network.module)
        self._judge = self._add("discriminator", critic)
        for name, module in self.modules.items():
            self.optimisers[name] = torch.optim.Adam(
                module.parameters(),
                recipe.rate,
                (recipe.momentum, 0.999),
                weight_decay=recipe.weight_decay,
                fused=True,
            )

    def step(self, pixels: Tensor, labels: Tensor, weight: float) -> Tensor:
        inputs, targets = self._normalised(self.occluded(pixels)), self._normalised(pixels)
        with self.devices.autocast():
            outputs = self._paint(inputs).float()
            real, fake = self._judge(inputs, targets), self._judge(inputs, outputs.detach())
        critic_loss = _doubt(real) + _doubt(-fake)
        self._descend("discriminator", weight * critic_loss)

        critic = self.modules["discriminator"].requires_grad_(False)
        with self.devices.autocast():
            fake = critic(inputs, outputs)
        adversarial, error = _doubt(fake), functional.l1_loss(outputs, targets)
        self._descend("network", weight * (adversarial + _L1_WEIGHT * error))
        critic.requires_grad_()
        return torch.stack([critic_loss, adversarial, error * self._sd.mean()]).detach()

    def occluded(self, pixels: Tensor) -> Tensor:
        covered = pixels.clone()
        covered[:, self._rows, self._columns] = self._grey
        return covered

    def painted(self, pixels: Tensor) -> Tensor:
        """The output for the occluded pictures, in float grey levels."""
        outputs = self.network.module(self._normalised(self.occluded(pixels)))
        return outputs.permute(0, 2, 3, 1) * self._sd + self._mean

    def validate(self, pixels: Tensor, labels: Tensor) -> Tensor:
        hidden = torch.zeros(pixels.shape[1:3], dtype=torch.bool, device=pixels.device)
        hidden[self._rows, self._columns] = True
        errors = (self.painted(pixels) - pixels).abs()
        fill = pixels[:, ~hidden].float().mean(1, keepdim=True)
        return torch.stack([errors.mean(), errors[:, hidden].mean(), (pixels[:, hidden] - fill).abs().mean()])

    def merit(self, scores: dict[str, float]) -> float:
        return -scores["hidden_error"]

    def summary(self, scores: dict[str, float]) -> str:
        return (
            f"validation error behind the occluder {scores['hidden_error']:.1f} grey levels "
            f"(filling with the visible mean: {scores['mean_fill_error']:.1f})"
        )


def _doubt(logits: Tensor) -> Tensor:
    """The mean of -ln(sigmoid): the loss for not calling a picture real."""
    return -functional.logsigmoid(logits.float()).mean()
