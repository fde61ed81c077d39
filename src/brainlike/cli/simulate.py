"""Commands that write an experiment with a known truth."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from ..core.errors import InputError
from .printing import show

simulate = Typer(no_args_is_help=True, rich_markup_mode=None, help="Write an experiment with a known truth.")


@simulate.command()
def masking(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder.")],
    plant: Annotated[
        str | None,
        Option(
            metavar="WHAT",
            help="masking (the default): the mask weakens a late signal. noise: it only adds noise. "
            "depth: it does nothing. null: as --null.",
        ),
    ] = None,
    null: Annotated[bool, Option("--null", help="Plant no effect of the mask or of depth.")] = False,
    size: Annotated[str, Option(metavar="NAME", help="tiny, small, demo or paper.")] = "small",
    participants: Annotated[int | None, Option(help="Instead of the size's, like the next five.")] = None,
    objects: Annotated[int | None, Option(help="In each of the 5 categories.")] = None,
    rate: Annotated[int | None, Option(metavar="HZ", help="Of the EEG.")] = None,
    depths: Annotated[str | None, Option(metavar="LIST", help="Of the ResNets, such as 4,10,34.")] = None,
    seeds: Annotated[int | None, Option(help="Networks of each depth.")] = None,
    pixels: Annotated[int | None, Option(help="The side of the images.")] = None,
    snr: Annotated[float, Option(help="A signal's peak over the noise in a cell's average.")] = 2.0,
    seed: Annotated[int, Option(help="Another seed is another experiment.")] = 0,
) -> None:
    """Stimuli, trained networks, logs, raw EEG and study.toml of a masking experiment."""
    from ..simulate.masking.files import simulate_masking

    study = simulate_masking(
        folder,
        _plant(plant, null) or "masking",
        size=size,
        snr=snr,
        seed=seed,
        participants=participants,
        objects=objects,
        rate=rate,
        depths=None if depths is None else depths.replace(",", " ").split(),
        seeds=seeds,
        pixels=pixels,
    )
    _done(study)


@simulate.command()
def occlusion(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder.")],
    plant: Annotated[
        str | None,
        Option(
            metavar="WHAT",
            help="layers (the default): the occluded and the visible cortex each have the geometry of one of "
            "the inpainter's layers. unrelated: they have random ones. null: as --null.",
        ),
    ] = None,
    null: Annotated[bool, Option("--null", help="Plant no difference between the scenes.")] = False,
    occluded: Annotated[
        str | None,
        Option(metavar="TAP", help="The layer planted there; by default, the first spatial decoder."),
    ] = None,
    visible: Annotated[
        str | None,
        Option(metavar="TAP", help="The layer planted there; by default, the last spatial encoder."),
    ] = None,
    size: Annotated[str, Option(metavar="NAME", help="tiny, small or paper.")] = "small",
    participants: Annotated[int | None, Option(help="Instead of the size's, like the next four.")] = None,
    scenes: Annotated[int | None, Option(help="Over all 6 categories.")] = None,
    runs: Annotated[int | None, Option(help="Runs of scenes.")] = None,
    references: Annotated[int | None, Option(help="Other scenes, for the principal components.")] = None,
    pixels: Annotated[int | None, Option(help="The side of the images: a power of two.")] = None,
    snr: Annotated[float, Option(help="A voxel's SD over scenes, over the noise in a scene's mean.")] = 2.0,
    seed: Annotated[int, Option(help="Another seed is another experiment.")] = 0,
) -> None:
    """Scenes, trained networks, BOLD runs, mapping runs and study.toml of an occlusion experiment."""
    from ..simulate.occlusion.files import simulate_occlusion

    study = simulate_occlusion(
        folder,
        _plant(plant, null) or "layers",
        size=size,
        occluded=occluded,
        visible=visible,
        snr=snr,
        seed=seed,
        participants=participants,
        scenes=scenes,
        runs=runs,
        references=references,
        pixels=pixels,
    )
    _done(study)


def _plant(plant: str | None, null: bool) -> str | None:
    if null and plant not in (None, "null"):
        raise InputError(f"--null plants nothing, so it cannot go with --plant {plant}.")
    return "null" if null else plant


def _done(study: Path) -> None:
    show(f"Wrote a simulated experiment; truth.json says what was planted. Next: brainlike run {study}")
