"""The stimuli of an occlusion experiment: scenes, and the checkerboards that find the occluded cortex."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from PIL import Image, ImageOps

from ..core.atomic import PathLike, replacing_in
from ..core.errors import InputError
from ..core.image_files import Images, find_images
from ..core.tables import write_csv
from .apertures import SWEEP, Sweep, ring_apertures, wedge_apertures, write_apertures
from .boxes import Box, Occluder
from .field import SCREEN, Screen, Shape, check_degrees
from .images import BACKGROUND, open_image
from .sets import check_free, write_pictures, write_settings

FILLS = {"white": 255, "grey": 128}
"""Participants saw a white occluder; the networks were trained with a grey one."""
WHITE = Occluder(grey=FILLS["white"])

_OUTPUTS = (
    "scenes",
    "occluded",
    "checkerboards",
    "apertures",
    "mapping.csv",
    "overview.png",
    "settings.json",
)
_TILE, _GAP, _ACROSS = 160, 4, 6


def grey_scenes(images: Images, shape: Shape, stretch: bool = False) -> dict[str, np.ndarray]:
    """By stem. A picture of other proportions is cropped about its centre, unless it is to be stretched."""
    resize = Image.Image.resize if stretch else ImageOps.fit
    return {
        name: np.asarray(resize(open_image(path).convert("L"), shape[::-1], Image.Resampling.LANCZOS))
        for name, path in find_images(images).items()
    }


def occluded_scenes(scenes: Mapping[str, np.ndarray], occluder: Occluder = WHITE) -> dict[str, np.ndarray]:
    return {name: np.asarray(occluder.apply(Image.fromarray(scene))) for name, scene in scenes.items()}


def localiser_areas(
    shape: Shape, screen: Screen = SCREEN, occluder: Box = WHITE.box, border: float = 2.0
) -> dict[str, np.ndarray]:
    """The `target`, `surround` and `visible` pixels, which share the picture out between them.

    The surround reaches `border` degrees into the occluder, from each of its edges that meets the scene.
    """
    check_degrees("The surround's border", border)
    hidden = np.zeros(shape, bool)
    hidden[occluder.slices(*shape)] = True
    x, y = np.meshgrid(*screen.centres(shape))
    edges = screen.rectangle(occluder)
    near = (x < edges.left + border) & (occluder.left > 0)
    near |= (x > edges.right - border) & (occluder.right < 1)
    near |= (y > edges.top - border) & (occluder.top > 0)
    near |= (y < edges.bottom + border) & (occluder.bottom < 1)
    areas = {"target": hidden & ~near, "surround": hidden & near, "visible": ~hidden}
    for name, area in areas.items():
        if not area.any():
            raise InputError(
                f"An occluder of {edges.right - edges.left:g} x {edges.top - edges.bottom:g} degrees with a "
                f"border of {border:g} leaves no {name} area."
            )
    return areas


def checkerboard(area: np.ndarray, screen: Screen = SCREEN, check: float = 0.5, phase: int = 0) -> np.ndarray:
    """Checks of `check` degrees inside `area`, on mid-grey. Phase 1 swaps black and white."""
    check_degrees("A check's side", check)
    if check < max(screen.height / area.shape[0], screen.width / area.shape[1]):
        raise InputError(f"Checks of {check:g} degrees would be smaller than a pixel.")
    x, y = screen.centres((area.shape[0], area.shape[1]))
    white = (np.floor(x / check) + np.floor(y / check)[:, None] + phase) % 2
    return np.where(area, 255 * white, BACKGROUND[0]).astype(np.uint8)


def write_occlusion_stimuli(
    images: Images,
    out: PathLike,
    *,
    screen: Screen = SCREEN,
    columns: int = 1024,
    stretch: bool = False,
    occluder: Occluder = WHITE,
    border: float = 2.0,
    check: float = 0.5,
    sweep: Sweep = SWEEP,
    wedge: float = 45,
    ring: float = 1.5,
    settings: Mapping[str, object] | None = None,
) -> list[str]:
    """Write every stimulus into a folder that holds none yet. Returns the scenes' names."""
    check_free(out, _OUTPUTS)
    shape = screen.shape(columns)
    areas = localiser_areas(shape, screen, occluder.box, border) | {"full": np.ones(shape, bool)}
    boards = {
        f"{name}-{phase + 1}": checkerboard(area, screen, check, phase)
        for name, area in areas.items()
        for phase in (0, 1)
    }
    runs = {
        "wedge": wedge_apertures(shape, screen, sweep, wedge),
        "ring": ring_apertures(shape, screen, sweep, ring),
    }
    scenes = grey_scenes(images, shape, stretch)
    occluded = occluded_scenes(scenes, occluder)
    with replacing_in(out) as draft:
        for folder, pictures in {"scenes": scenes, "occluded": occluded, "checkerboards": boards}.items():
            write_pictures(draft / folder, pictures)
        for name, frames in runs.items():
            write_apertures(frames, draft / "apertures" / name)
        write_csv(_positions(sweep, screen), draft / "mapping.csv")
        early = [frames[sweep.rest + sweep.cycle // 3] for frames in runs.values()]
        patterns = [*list(boards.values())[::2], *(checkerboard(one, screen, check) for one in early)]
        _overview([*patterns, *occluded.values()], screen).save(draft / "overview.png")
        write_settings(draft, settings)
    return list(scenes)


def _positions(sweep: Sweep, screen: Screen) -> pd.DataFrame:
    phase = np.where(sweep.steps < 0, np.nan, sweep.steps / sweep.cycle)
    volumes = np.arange(sweep.volumes) + 1
    return pd.DataFrame(
        {"volume": volumes, "wedge_angle": 360 * phase, "ring_eccentricity": screen.radius * phase}
    )


def _overview(pictures: list[np.ndarray], screen: Screen) -> Image.Image:
    height, width = screen.shape(_TILE)
    size = _ACROSS * (width + _GAP) + _GAP, -(-len(pictures) // _ACROSS) * (height + _GAP) + _GAP
    sheet = Image.new("L", size, 0)
    for place, picture in enumerate(pictures):
        row, column = divmod(place, _ACROSS)
        corner = _GAP + column * (width + _GAP), _GAP + row * (height + _GAP)
        sheet.paste(Image.fromarray(picture).resize((width, height)), corner)
    return sheet
