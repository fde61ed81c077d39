import numpy as np
import pandas as pd
import pytest
from PIL import Image

from brainlike.cli import main
from brainlike.core.errors import InputError
from brainlike.stimuli.apertures import Sweep, read_apertures, ring_apertures, wedge_apertures
from brainlike.stimuli.boxes import Box, quadrant
from brainlike.stimuli.field import Rectangle, Screen
from brainlike.stimuli.occlusion import checkerboard, grey_scenes, localiser_areas

SCREEN, SHAPE = Screen(20, 10), (20, 40)  # Two pixels to a degree.


def command(*arguments):
    with pytest.raises(SystemExit) as stop:
        main(["stimuli", "occlusion", *map(str, arguments)])
    return stop.value.code


def test_rows_run_down_while_y_runs_up():
    x, y = SCREEN.centres(SHAPE)
    np.testing.assert_allclose([x[0], x[-1], y[0], y[-1]], [-9.75, 9.75, 4.75, -4.75])
    assert SCREEN.rectangle(quadrant("lower-right")) == Rectangle(0, 10, -5, 0)
    assert SCREEN.rectangle(Box(0, 0, 0.25, 0.75)) == Rectangle(-10, -5, -2.5, 5)


def test_the_surround_lines_the_edges_that_meet_the_scene():
    areas, target = localiser_areas(SHAPE, SCREEN), np.zeros(SHAPE, bool)
    target[14:, 24:] = True
    assert np.array_equal(areas["target"], target)
    assert areas["surround"].sum() == 10 * 20 - 6 * 16 and not areas["visible"][10:, 20:].any()
    assert (sum(areas.values()) == 1).all()
    island = localiser_areas(SHAPE, SCREEN, Box(0.1, 0.1, 0.6, 0.7), border=1)["target"]
    assert island[4:12, 6:22].all() and island.sum() == 8 * 16
    with pytest.raises(InputError, match="no target area"):
        localiser_areas(SHAPE, SCREEN, border=5)


def test_checks_have_their_size_and_reverse():
    area = localiser_areas(SHAPE, SCREEN)["target"]
    first, second = (checkerboard(area, SCREEN, 1.5, phase).astype(int) for phase in (0, 1))
    assert (first[~area] == 128).all() and ((first + second)[area] == 255).all()
    assert set(np.diff(np.flatnonzero(np.diff(first[-1, 24:])))) == {3}


def test_the_wedge_turns_anticlockwise_and_back_and_the_ring_grows():
    sweep = Sweep(cycle=8, cycles=1, rest=2)
    wedge, ring = wedge_apertures(SHAPE, SCREEN, sweep), ring_apertures(SHAPE, SCREEN, sweep, width=1)
    assert len(wedge) == 22 and not wedge[[0, 1, 10, 11, 20, 21]].any()
    assert wedge[2, 10, 39] and wedge[4, 0, 20] and wedge[6, 10, 0] and wedge[8, 19, 20]
    assert not wedge[3, 10:].any() and not wedge[3, :, :20].any() and np.array_equal(wedge, wedge[::-1])
    assert ring[2, 9:11, 19:21].all() and np.flatnonzero(ring[6, 10]).tolist() == [8, 9, 30, 31]


def test_scenes_are_cropped_unless_they_are_to_be_stretched(tmp_path):
    wide = np.zeros((10, 40), np.uint8)
    wide[:, :8] = 255
    Image.fromarray(wide).save(tmp_path / "wide.png")
    assert grey_scenes(tmp_path, (10, 20))["wide"].max() == 0
    assert grey_scenes(tmp_path, (10, 20), stretch=True)["wide"][:, 0].min() == 255


def test_the_command_writes_every_stimulus_and_never_replaces_them(tmp_path, capsys):
    (tmp_path / "in").mkdir()
    Image.new("RGB", (50, 30), (200, 0, 0)).save(tmp_path / "in" / "béach.png")
    options = tmp_path / "in", "--field", 20, 10, "--width", 40, "--cycle", 4, "--rest", 1, "--out"
    assert command(*options, tmp_path / "a") == 0
    assert command(*options, tmp_path / "b", "--fill", "grey", "--occluder", "0,0,0.25,0.5") == 0
    white, grey = (np.asarray(Image.open(tmp_path / out / "occluded" / "béach.png")) for out in "ab")
    assert white.shape == SHAPE and (white[10:, 20:] == 255).all() and (white == 60).sum() == 600
    assert (grey[:10, :10] == 128).all() and (grey == 60).sum() == 700
    wedge = wedge_apertures(SHAPE, SCREEN, Sweep(4, 2, 1))
    assert np.array_equal(read_apertures(tmp_path / "a" / "apertures" / "wedge"), wedge)
    assert pd.read_csv(tmp_path / "a" / "mapping.csv")["wedge_angle"][1:5].tolist() == [0, 90, 180, 270]
    assert command(*options, tmp_path / "a") == 1 and "already holds" in capsys.readouterr().err
    assert command(*options, tmp_path / "c", "--occluder", "1,2") == 1 and not (tmp_path / "c").exists()


def test_apertures_come_in_natural_order_whatever_their_mode(tmp_path):
    frames = np.eye(12, dtype=bool).reshape(12, 3, 4)
    for number, frame in enumerate(frames, 1):
        picture = Image.fromarray(frame)
        picture.convert(["1", "L", "RGB", "RGBA", "P"][number % 5]).save(tmp_path / f"{number}.png")
    assert np.array_equal(read_apertures(tmp_path), frames)
    np.save(tmp_path / "on-grey.npy", np.where(frames, 255, 128))
    with pytest.raises(InputError, match=r"on-grey.npy: Apertures are 0 \(black\)"):
        read_apertures(tmp_path / "on-grey.npy")
