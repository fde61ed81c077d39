"""`brainlike stimuli`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option, Typer

from .. import __version__
from ..core.errors import InputError, check_choice, check_count
from ..core.limits import MOST_REPEATS
from .options import comma_list
from .printing import show

stimuli = Typer(help="Make an experiment's stimuli.", no_args_is_help=True, rich_markup_mode=None)


@stimuli.command()
def masking(
    context: Context,
    source: Annotated[
        Path, Argument(metavar="DIR|JSON", help="A subfolder of pictures for each category, or a COCO file.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="Where the stimuli and trial lists go.")],
    images: Annotated[Path | None, Option(metavar="DIR", help="The photographs of a COCO file.")] = None,
    object_masks: Annotated[
        Path | None, Option(metavar="DIR", help="White objects on black, named as the pictures. Else alpha.")
    ] = None,
    scenes: Annotated[
        Path | None, Option(metavar="DIR", help="Photographs to scramble.  [default: the objects' own]")
    ] = None,
    categories: Annotated[
        str | None, Option(metavar="A,B", help="In this order.  [default: all; COCO: the paper's five]")
    ] = None,
    per_category: Annotated[int | None, Option(help="Objects.  [default: all; COCO: 24]")] = None,
    min_pixels: Annotated[int, Option(help="COCO: the least length of an object.")] = 64,
    size: Annotated[int, Option(help="A stimulus's side in pixels.")] = 512,
    object_size: Annotated[float, Option(help="An object's share of it; 0 is as photographed.")] = 0.6,
    levels: Annotated[str, Option(metavar="A,B", help="Of complexity, lowest first.")] = "low,medium,high",
    grey: Annotated[int, Option(help="The uniform background, from 0 to 255.")] = 128,
    match_mean: Annotated[bool, Option("--match-mean", help="Give every background that mean.")] = False,
    pixel_mm: Annotated[float, Option(help="The display's pitch, for complexity.")] = 0.35,
    distance_mm: Annotated[float, Option(help="The viewing distance, for complexity.")] = 1000,
    mask_pool: Annotated[int, Option(help="Mask patterns to draw from.")] = 100,
    participants: Annotated[int, Option(help="Trial lists, each in its own order.")] = 60,
    repeats: Annotated[int, Option(help="Trials of each stimulus in each mask state.")] = 1,
    blocks: Annotated[int, Option(help="Blocks in a trial list.")] = 8,
    trigger_by: Annotated[
        str, Option(metavar="A,B", help="The columns that a trigger codes, with the mask state.")
    ] = "background,category",
    refresh_hz: Annotated[float, Option(help="The display's frame rate.")] = 60,
    fixation_ms: Annotated[tuple[float, float], Option(metavar="MIN MAX", help="Jittered.")] = (500, 1000),
    stimulus_ms: Annotated[float, Option(help="Like all times, rounded to whole frames.")] = 33.3,
    gap_ms: Annotated[
        list[float] | None, Option(help="Before the first mask. Repeat for more states.  [default: 0]")
    ] = None,
    mask_ms: Annotated[float, Option(help="Each mask.")] = 100,
    masks_per_trial: Annotated[int, Option(help="Masks that follow a stimulus.")] = 5,
    interval_ms: Annotated[float, Option(help="From the response to the next trial.")] = 500,
    seed: Annotated[int, Option(help="For backgrounds, masks and orders.")] = 0,
) -> None:
    """Objects on plain and scrambled backgrounds, dynamic masks, and trial lists for PsychoPy."""
    from ..stimuli import objects
    from ..stimuli.masking import masking_stimuli
    from ..stimuli.sets import check_free
    from ..stimuli.trials import Timing, mask_states, trial_list

    check_free(out)
    check_count("--participants", participants, 0, MOST_REPEATS)
    check_count("--mask-pool", mask_pool, masks_per_trial)
    timing = Timing(refresh_hz, fixation_ms, stimulus_ms, mask_ms, masks_per_trial, interval_ms)
    states = mask_states(gap_ms or [0])
    names = None if categories is None else comma_list(categories)
    if source.suffix.lower() == ".json":
        if object_masks:
            raise InputError("--object-masks goes with a folder of pictures; a COCO file has its own.")
        marked = objects.coco_objects(
            source,
            images,
            categories=objects.CATEGORIES if names is None else names,
            per_category=objects.PER_CATEGORY if per_category is None else per_category,
            min_pixels=min_pixels,
        )
    elif images:
        raise InputError("--images goes with a COCO file.")
    else:
        marked = objects.folder_objects(source, object_masks, categories=names, per_category=per_category)
    made = masking_stimuli(
        objects.cut_objects(marked, size=size, object_size=object_size or None),
        scenes=None if scenes is None else objects.read_scenes(scenes, size),
        levels=comma_list(levels),
        grey=grey,
        match_mean=match_mean,
        masks=mask_pool,
        seed=seed,
        pixel_mm=pixel_mm,
        distance_mm=distance_mm,
    )
    trials = {
        f"sub-{participant:02d}": trial_list(
            made.table,
            participant=participant,
            seed=seed,
            states=states,
            repeats=repeats,
            blocks=blocks,
            masks=made.masks,
            timing=timing,
            trigger_by=comma_list(trigger_by),
        )
        for participant in range(1, participants + 1)
    }
    photographs = {entry.name: entry.photograph for entry in marked}
    made.save(out, trials, {"brainlike": __version__, **context.params, "photographs": photographs})
    show(
        f"{len(made.table)} stimuli of {len(marked)} objects, {mask_pool} masks, and {participants} x "
        f"{len(made.table) * len(states) * repeats} trials. Check them by eye: {out / 'overview.png'}"
    )


@stimuli.command()
def occlusion(
    context: Context,
    scenes: Annotated[Path, Argument(metavar="DIR", help="The scenes, a picture each.")],
    out: Annotated[Path, Option(metavar="DIR", help="Where the stimuli go.")],
    field: Annotated[tuple[float, float], Option(metavar="W H", help="A scene's degrees.")] = (19.5, 14.7),
    width: Annotated[int, Option(help="A scene's width in pixels.")] = 1024,
    stretch: Annotated[bool, Option("--stretch", help="Reshape scenes instead of cropping them.")] = False,
    occluder: Annotated[
        str, Option(metavar="PART", help="A quadrant, or LEFT,TOP,RIGHT,BOTTOM in shares of the scene.")
    ] = "lower-right",
    fill: Annotated[str, Option(metavar="white|grey", help="The occluder's colour.")] = "white",
    border: Annotated[float, Option(help="Degrees that the surround reaches into the occluder.")] = 2.0,
    check: Annotated[float, Option(help="A check's side in degrees.")] = 0.5,
    wedge: Annotated[float, Option(help="The wedge's width in degrees of polar angle.")] = 45,
    ring: Annotated[float, Option(help="The ring's width in degrees.")] = 1.5,
    cycle: Annotated[int, Option(help="Volumes in a cycle of the wedge or ring.")] = 32,
    cycles: Annotated[int, Option(help="Cycles in each direction.")] = 2,
    rest: Annotated[int, Option(help="Blank volumes before, between and after the directions.")] = 12,
) -> None:
    """Occluded grey scenes, localiser checkerboards, and wedge and ring apertures."""
    from ..stimuli.apertures import Sweep
    from ..stimuli.boxes import Box, Occluder, quadrant
    from ..stimuli.field import Screen
    from ..stimuli.occlusion import FILLS, write_occlusion_stimuli

    check_choice("--fill", fill, FILLS)
    box = Box(*_edges(occluder)) if "," in occluder else quadrant(occluder)
    sweep = Sweep(cycle, cycles, rest)
    names = write_occlusion_stimuli(
        scenes,
        out,
        screen=Screen(*field),
        columns=width,
        stretch=stretch,
        occluder=Occluder(box, FILLS[fill]),
        border=border,
        check=check,
        sweep=sweep,
        wedge=wedge,
        ring=ring,
        settings={"brainlike": __version__, **context.params},
    )
    show(
        f"{len(names)} scenes, the checkerboards, and wedge and ring runs of {sweep.volumes} volumes each. "
        f"Check them by eye: {out / 'overview.png'}"
    )


def _edges(text: str) -> tuple[float, float, float, float]:
    try:
        left, top, right, bottom = map(float, text.split(","))
    except ValueError as error:
        raise InputError(f"--occluder takes four numbers, as in 0.5,0.5,1,1; got {text!r}.") from error
    return left, top, right, bottom
