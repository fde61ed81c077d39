"""`brainlike train`."""

import re
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..core.errors import InputError
from .options import comma_list


def train(
    job: Annotated[str, Argument(metavar="JOB", help="classify, finetune or inpaint.")],
    data: Annotated[
        Path,
        Option(metavar="DIR|JSON", help="Class folders, with or without train/ and val/; or a COCO file."),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="Where the checkpoints and curves go.")],
    depths: Annotated[
        list[str] | None, Option("--depths", "--depth", metavar="A,B", help="classify: 4, 6, 10, 18 or 34.")
    ] = None,
    tied_steps: Annotated[
        list[str] | None, Option(metavar="A,B", help="classify: weight-tied networks of so many steps.")
    ] = None,
    start: Annotated[
        list[Path] | None, Option(metavar="FILE", help="finetune: a checkpoint. Repeat for more.")
    ] = None,
    seeds: Annotated[
        list[str] | None, Option("--seeds", "--seed", metavar="A,B|A-B", help="Such as 0-9.  [default: 0]")
    ] = None,
    width: Annotated[
        int | None, Option(help="The first layer's channels.  [default: 64; inpaint 128]")
    ] = None,
    size: Annotated[
        int | None, Option(help="The input's side in pixels.  [default: 224; inpaint 256]")
    ] = None,
    validation: Annotated[
        Path | None, Option(metavar="DIR|JSON", help="By default val/, or else a tenth of the images.")
    ] = None,
    images: Annotated[Path | None, Option(metavar="DIR", help="The photographs of a COCO file.")] = None,
    classes: Annotated[str | None, Option(metavar="A,B", help="Only these classes, in this order.")] = None,
    min_size: Annotated[
        int | None, Option(help="inpaint: drop images with a shorter side.  [default: 200/256 of the size]")
    ] = None,
    occlude: Annotated[
        str | None, Option(metavar="QUADRANT", help="inpaint: what is hidden.  [default: lower-right]")
    ] = None,
    epochs: Annotated[int | None, Option(help="The rate's steps scale with it.")] = None,
    batch_size: Annotated[int | None, Option(help="Images in a step, over all processes.")] = None,
    rate: Annotated[float | None, Option(help="The first learning rate.")] = None,
    rate_step: Annotated[float | None, Option(help="Epochs after which the rate falls to a tenth.")] = None,
    weight_decay: Annotated[float | None, Option(help="The L2 penalty on the weights.")] = None,
    min_crop: Annotated[float | None, Option(help="The least share of an image in a random crop.")] = None,
    keep: Annotated[str | None, Option(help="The last epoch, or the best in validation.")] = None,
    device: Annotated[str, Option(help="auto, cpu or cuda.")] = "auto",
    precision: Annotated[str, Option(help="auto, float32, bfloat16 or float16.")] = "auto",
    workers: Annotated[int | None, Option(help="Processes that decode images for each device.")] = None,
    checkpoint_minutes: Annotated[float, Option(help="How often to save within an epoch.")] = 10,
) -> None:
    """Train ResNets or an inpainter, by their papers' recipes. Run it again to resume."""
    numbers = _numbers("--depths", depths), _numbers("--tied-steps", tied_steps), _numbers("--seeds", seeds)
    from ..networks.training import runs

    runs.train(
        job,
        data,
        out,
        depths=numbers[0],
        tied_steps=numbers[1],
        seeds=numbers[2] or 0,
        start=start or None,
        width=width,
        size=size,
        validation=validation,
        images=images,
        classes=None if classes is None else comma_list(classes),
        min_size=min_size,
        occlude=occlude,
        epochs=epochs,
        batch_size=batch_size,
        rate=rate,
        rate_step=rate_step,
        weight_decay=weight_decay,
        min_crop=min_crop,
        keep=keep,
        device=device,
        precision=precision,
        workers=workers,
        checkpoint_minutes=checkpoint_minutes,
        log=partial(print, flush=True),
    )


def _numbers(option: str, texts: list[str] | None) -> list[int] | None:
    if not texts:
        return None
    numbers: list[int] = []
    for part in ",".join(texts).split(","):
        match = re.fullmatch(r"\s*(\d+)(?:-(\d+))?\s*", part)
        span = range(int(match[1]), int(match[2] or match[1]) + 1) if match else None
        if not span:
            raise InputError(f"{option} takes whole numbers, such as 4,6 or 0-9; got {part!r}.")
        numbers += span
    return numbers
