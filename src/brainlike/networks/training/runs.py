"""Train every network that a call asks for, one after the other."""

import os
from collections.abc import Callable, Iterable
from dataclasses import asdict
from pathlib import Path
from random import Random
from typing import Any

import torch

from ...core.atomic import PathLike, replacing_in
from ...core.errors import InputError, check_choice, check_count
from .batches import Batches, Decoder
from .devices import Devices
from .examples import labelled_examples, unlabelled_examples
from .loop import Run
from .outputs import RunFiles
from .plans import classifier_plans, finetuning_plans, inpainting_plans
from .recipes import RECIPES, recipe_for

_OWN_OPTIONS = {
    "classify": {"depths", "tied_steps", "width", "size", "classes", "images", "min_crop"},
    "finetune": {"start", "size", "classes", "images", "min_crop"},
    "inpaint": {"width", "size", "min_size", "occlude"},
}
_MIN_SIZE_SHARE = 200 / 256


def train(
    job: str,
    data: PathLike,
    out: PathLike,
    *,
    depths: int | Iterable[int] | None = None,
    tied_steps: int | Iterable[int] | None = None,
    start: PathLike | Iterable[PathLike] | None = None,
    seeds: int | Iterable[int] = 0,
    width: int | None = None,
    size: int | None = None,
    validation: PathLike | None = None,
    images: PathLike | None = None,
    classes: Iterable[str] | None = None,
    min_size: int | None = None,
    occlude: str | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    rate: float | None = None,
    rate_step: float | None = None,
    weight_decay: float | None = None,
    min_crop: float | None = None,
    keep: str | None = None,
    device: str = "auto",
    precision: str = "auto",
    workers: int | None = None,
    checkpoint_minutes: float = 10,
    figures: bool = True,
    log: Callable[[str], object] | None = None,
) -> list[Path]:
    """Train each network with each seed, and return their checkpoints, the seeds varying fastest.

    `job` is `classify` (`depths` or `tied_steps`), `finetune` (from the checkpoints in `start`) or
    `inpaint`. `data` is a folder or, for classifiers, a COCO JSON file. What is left at None follows the
    job's paper. The same call again skips finished runs and resumes an unfinished one. `log`, such as
    `print`, receives a line for each epoch.
    """
    check_choice("job", job, RECIPES)
    own = _given(depths=depths, tied_steps=tied_steps, start=start, width=width, size=size, images=images)
    own |= _given(classes=classes, min_size=min_size, occlude=occlude, min_crop=min_crop)
    if foreign := [name for name in own if name not in _OWN_OPTIONS[job]]:
        raise InputError(f"{foreign[0]} does not apply to the job {job!r}.")
    recipe = recipe_for(
        job,
        epochs=epochs,
        batch_size=batch_size,
        rate=rate,
        rate_step=rate_step,
        weight_decay=weight_decay,
        min_crop=min_crop,
        keep=keep,
    )
    seeds = _several(seeds)
    for seed in seeds or [None]:
        check_count("Each seed", seed, 0)
    if not checkpoint_minutes >= 0:
        raise InputError(f"checkpoint_minutes must be at least 0; got {checkpoint_minutes!r}.")
    devices = Devices(device, precision, workers)
    say = log if log and devices.rank == 0 else lambda line: None

    with torch.random.fork_rng([]):
        if job == "classify":
            plans = classifier_plans(_several(depths), _several(tied_steps), **_given(width=width, size=size))
        elif job == "finetune":
            plans = finetuning_plans(_several(start), size)
        else:
            plans = inpainting_plans(**_given(width=width, size=size, occlude=occlude))
    if job == "inpaint":
        least = round(_MIN_SIZE_SHARE * plans[0].settings["size"]) if min_size is None else min_size
        check_count("min_size", least, 0)
        examples = unlabelled_examples(data, validation, least)
    else:
        examples = labelled_examples(data, validation, images, None if classes is None else _several(classes))
    if min(recipe.batch_size, len(examples.training)) < 2 * devices.count:
        raise InputError(
            f"Batch norm needs 2 images in each of {devices.count} processes, but batch_size is "
            f"{recipe.batch_size} and there are {len(examples.training)} training images."
        )
    folder = Path(out).expanduser()
    _check_apart(folder, examples.sources)

    shared: dict[str, Any] = {"job": job, "images": examples.digest(), "classes": list(examples.classes)}
    shared |= {"training_images": len(examples.training), **asdict(recipe)}
    runs = [
        (
            plan,
            shared | plan.settings | {"seed": int(seed)},
            RunFiles(folder, f"{plan.name}-seed{seed}", figures),
        )
        for plan in plans
        for seed in seeds
    ]
    for _, settings, files in runs:
        files.check(settings)
    if devices.rank == 0:
        with replacing_in(folder):  # A place that cannot be written fails now, not after an epoch.
            pass
    devices.wait()
    for note in examples.notes:
        say(note)
    say(
        f"{len(examples.training)} training and {len(examples.validation)} validation images; "
        f"{devices.count} x {devices.device.type}, {devices.precision}"
    )
    decoder = Decoder()
    for plan, settings, files in runs:
        if files.result.exists():
            say(f"{files.name}: already trained, in {files.result}")
            continue
        with devices.session():
            devices.seed(Random(settings["seed"]).getrandbits(63))
            task = plan.begin(examples.classes, recipe, devices)
            batches = Batches(examples, task.view, decoder, recipe.batch_size, settings["seed"], devices)
            Run(task, batches, recipe, settings, files, checkpoint_minutes, say).complete()
    return [files.result for _, _, files in runs]


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _several(values: Any) -> list[Any]:
    if isinstance(values, str | os.PathLike) or not isinstance(values, Iterable):
        return [] if values is None else [values]
    return list(dict.fromkeys(values))


def _check_apart(out: Path, sources: list[Path]) -> None:
    for source in sources:
        if out.resolve().is_relative_to(source.resolve()):
            raise InputError(
                f"{out}: lies among the images of {source}, where its figures would be trained on."
            )
