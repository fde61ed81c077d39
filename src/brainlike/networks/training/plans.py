"""Which networks a call asks for, and how each begins."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from ...core.atomic import PathLike
from ...core.errors import InputError, check_choice, check_count
from ...core.labels import check_unique
from ...core.limits import MOST_SIDE, MOST_STEPS, MOST_WIDTH
from ...stimuli.boxes import QUADRANTS, Occluder, quadrant
from ..checkpoints import Checkpoint, read_checkpoint
from ..inpainting import discriminator, inpainter
from ..loading import load_network
from ..resnets import BLOCKS, Classifier, imagenet_preprocessing, resnet, tied_resnet
from .devices import Devices
from .jobs import Classification, Inpainting, Job
from .recipes import Recipe

_LEAST_SIZE = 8


@dataclass(frozen=True)
class Plan:
    name: str
    settings: dict[str, Any]
    begin: Callable[[Sequence[str], Recipe, Devices], Job]
    """From the classes to the job. Its first weights come from torch's random state."""


def classifier_plans(
    depths: Sequence[int], tied_steps: Sequence[int], width: int = 64, size: int = 224
) -> list[Plan]:
    check_count("width", width, 1, MOST_WIDTH)
    check_count("size", size, _LEAST_SIZE, MOST_SIDE)
    if not depths and not tied_steps:
        raise InputError(
            f"Say which networks to train: depths from {', '.join(map(str, BLOCKS))}, or tied steps."
        )
    for depth in depths:
        check_choice("depth", str(depth), list(map(str, BLOCKS)))
    for steps in tied_steps:
        check_count("tied_steps", steps, 1, MOST_STEPS)

    def begin(build: Callable[..., Classifier], classes: Sequence[str], *rest: Any) -> Job:
        module = build(classes=len(classes), width=width)
        return Classification(Checkpoint(module, imagenet_preprocessing(int(size)), classes), *rest)

    builders: dict[str, Callable[..., Classifier]] = {
        f"resnet{depth}": partial(resnet, int(depth)) for depth in depths
    }
    builders |= {f"tied{steps}": partial(tied_resnet, steps) for steps in tied_steps}
    settings = {"width": int(width), "size": int(size)}
    return [Plan(name, settings, partial(begin, build)) for name, build in builders.items()]


def finetuning_plans(starts: Sequence[PathLike], size: int | None) -> list[Plan]:
    if not starts:
        raise InputError("Fine-tuning needs a checkpoint to start from.")
    if size is not None:
        check_count("size", size, _LEAST_SIZE, MOST_SIDE)
    check_unique([Path(start).stem for start in starts], "The names of the checkpoints to start from")

    def begin(start: PathLike, classes: Sequence[str], *rest: Any) -> Job:
        stored = read_checkpoint(start, state=False)
        stored.module.replace_head(len(classes))  # type: ignore[operator]
        steps = stored.preprocessing
        steps = steps if size is None else replace(steps, height=int(size), width=int(size))
        return Classification(Checkpoint(stored.module, steps, classes), *rest)

    plans = []
    for start in starts:
        module = read_checkpoint(start, state=False).module
        if not isinstance(module, Classifier):
            raise InputError(f"{os.fspath(start)}: is not a classifier, so it has no head to replace.")
        settings = {"start": load_network(module).weights_sha256(), "size": size and int(size)}
        plans.append(Plan(f"{Path(start).stem}-finetuned", settings, partial(begin, start)))
    return plans


def inpainting_plans(width: int = 128, size: int = 256, occlude: str = "lower-right") -> list[Plan]:
    check_count("width", width, 1, MOST_WIDTH)
    check_choice("occlude", occlude, QUADRANTS)
    inpainter(width=1, size=size)  # A bad size is refused before the images are measured.

    def begin(classes: Sequence[str], *rest: Any) -> Job:
        module = inpainter(width=width, size=size)
        network = Checkpoint(module, module.preprocessing, occluder=Occluder(quadrant(occlude)))
        return Inpainting(network, discriminator(width=width), *rest)

    return [Plan("inpainter", {"width": int(width), "size": int(size), "occlude": occlude}, begin)]
