"""Where a retinotopic mapping run shows its pattern: one (row, column) frame for each volume."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from ..core.atomic import PathLike
from ..core.errors import InputError, check_count
from ..core.image_files import find_images
from ..core.limits import MOST_REPEATS
from ..core.memory import check_size
from ..core.paths import on_disk
from ..rdm.files.numpy_files import read_npy
from ..rdm.files.variables import Unreadable
from .field import SCREEN, Screen, Shape, check_degrees, polar_angle, turn
from .images import pixels, unit_range
from .sets import write_pictures

_MOST_STRETCH = 0.03


@dataclass(frozen=True)
class Sweep:
    """A run's timing in volumes: rest, cycles forwards, rest, cycles backwards, rest.

    With both directions, a response that is slower than its model does not shift the fitted centres.
    """

    cycle: int = 32
    cycles: int = 2
    rest: int = 12

    def __post_init__(self) -> None:
        check_count("cycle", self.cycle, 4, MOST_REPEATS)
        check_count("cycles", self.cycles, 1, MOST_REPEATS)
        check_count("rest", self.rest, 0, MOST_REPEATS)

    @property
    def steps(self) -> np.ndarray:
        """Each volume's place in the cycle, or -1 at rest."""
        rest, forwards = np.full(self.rest, -1), np.tile(np.arange(self.cycle), self.cycles)
        return np.concatenate([rest, forwards, rest, forwards[::-1], rest])

    @property
    def volumes(self) -> int:
        return 3 * self.rest + 2 * self.cycles * self.cycle

    def frames(self, at_phase: Callable[[float], np.ndarray]) -> np.ndarray:
        check_size(f"{self.volumes:,} apertures", self.volumes * at_phase(0).nbytes)
        cycle = [at_phase(step / self.cycle) for step in range(self.cycle)]
        return np.stack([*cycle, np.zeros_like(cycle[0])])[self.steps]


SWEEP = Sweep()


def wedge_apertures(
    shape: Shape, screen: Screen = SCREEN, sweep: Sweep = SWEEP, width: float = 45
) -> np.ndarray:
    """A wedge of `width` degrees of polar angle, which turns anticlockwise from the right, and back."""
    if not 0 < width <= 180:
        raise InputError(f"A wedge's width is a polar angle above 0 and up to 180; got {width!r}.")
    angles = polar_angle(*np.meshgrid(*screen.centres(shape)))
    return sweep.frames(lambda phase: np.abs(turn(angles, 360 * phase)) <= width / 2)


def ring_apertures(
    shape: Shape, screen: Screen = SCREEN, sweep: Sweep = SWEEP, width: float = 1.5
) -> np.ndarray:
    """A ring `width` degrees thick, which grows at a steady pace from fixation to the corners, and back."""
    check_degrees("A ring's width", width)
    eccentricities = np.hypot(*np.meshgrid(*screen.centres(shape)))
    return sweep.frames(lambda phase: np.abs(eccentricities - screen.radius * phase) <= width / 2)


def write_apertures(frames: np.ndarray, folder: Path) -> None:
    """A new folder with a picture for each volume, white where the pattern is."""
    shown = frames if frames.dtype == bool else np.rint(255 * unit_range(frames)).astype(np.uint8)
    digits = len(str(len(frames)))
    write_pictures(folder, {f"volume-{number:0{digits}}": frame for number, frame in enumerate(shown, 1)})


def read_apertures(source: PathLike) -> np.ndarray:
    """(volume, row, column), from a .npy file of that shape or a folder's pictures in natural order."""
    path = on_disk(source)
    if path.suffix.lower() != ".npy":
        return _from_pictures(path)
    try:
        (frames,) = read_npy(path).values()
        if isinstance(frames, Unreadable):
            raise InputError(f"{frames.reason}.")
        return as_apertures(np.asarray(frames))
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from error


def _from_pictures(folder: Path) -> np.ndarray:
    frames: list[np.ndarray] = []
    paths = find_images(folder).values()
    for path in paths:
        frame = pixels(path)
        check_size(f"{folder}: its {len(paths):,} apertures", len(paths) * frame.nbytes)
        if frame.ndim == 3:
            if frame.shape[2] == 4 and frame[..., 3].min() < 255:
                raise InputError(f"{path}: is partly transparent; an aperture is white on black.")
            frame = np.asarray(Image.fromarray(frame).convert("L"))
        if frames and frame.shape != frames[0].shape:
            raise InputError(
                f"{path}: has {frame.shape} pixels, but the first aperture has {frames[0].shape}."
            )
        frames.append(frame)
    try:
        return as_apertures(np.stack(_on_one_scale(frames)))
    except InputError as error:
        raise InputError(f"{folder}: {error}") from error


def _on_one_scale(frames: list[np.ndarray]) -> list[np.ndarray]:
    """White is another number in each bit depth."""
    if len({frame.dtype for frame in frames}) == 1:
        return frames
    return [unit_range(frame).astype(np.float32) for frame in frames]


def as_apertures(frames: np.ndarray) -> np.ndarray:
    """Checked frames from 0 to 1; as booleans where there are only two values."""
    frames = np.asarray(frames)
    if frames.ndim != 3 or not frames.size or frames.dtype.kind not in "buif":
        raise InputError(f"Apertures are numbers of shape (volume, row, column); got {frames.shape}.")
    low, high = frames.min(), frames.max()
    if not (low == 0 and 0 < high < np.inf):
        raise InputError(
            f"Apertures are 0 (black) where nothing is shown, and above 0 elsewhere; got {low:g} to {high:g}."
        )
    if frames.dtype == bool:
        return frames
    shown = frames == high
    return shown if np.count_nonzero(shown) == np.count_nonzero(frames) else frames / np.float32(high)


def check_proportions(frames: np.ndarray, screen: Screen) -> None:
    """A frame that is stretched over the field would misplace every pRF."""
    rows, columns = frames.shape[1:]
    expected = columns * screen.height / screen.width
    if abs(rows - expected) > max(1, _MOST_STRETCH * expected):
        raise InputError(
            f"Apertures of {columns} x {rows} pixels do not have the proportions of a field of "
            f"{screen.width:g} x {screen.height:g} degrees; their axes are (volume, row, column)."
        )
