import errno

import numpy as np
import pytest

import brainlike as bl
from brainlike.report import page


@pytest.fixture
def faulty(lab):
    """An earlier output, and files with one fault each."""
    (lab.out / "figures").mkdir(parents=True)
    for name in ("report.html", "scores.csv", "results.nc"):
        (lab.out / name).write_text("earlier")
    (lab.out / "figures" / "09-old.svg").write_text("brainlike figure 09-old.")
    np.save("eleven.npy", lab.squares(4, n=11))
    lopsided, empty = lab.squares(4), lab.squares(4)
    lopsided[1, 2, 3] += 1
    empty[2] = np.nan
    np.save("lopsided.npy", lopsided)
    np.save("empty.npy", empty)
    np.save("axes.npy", lab.squares(3, 30))
    np.savez("sets.npz", V1=lab.squares(4), IT=lab.squares(4))
    (lab.folder / "order.txt").write_bytes("shape_01".encode("utf-16-le"))
    return lab


def check_refused(lab, words, *more, **options):
    before = lab.written()
    status, out, error = lab.compare(*more, **options)
    assert (status, out, lab.passes) == (1, "", 0)
    assert error.count("\n") == 1
    assert [word for word in words if word not in error] == []
    assert lab.written() == before


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--brain eleven.npy", ["eleven.npy", "11", "12"]),
        ("--brain lopsided.npy", ["lopsided.npy", "not symmetric"]),
        ("--brain sets.npz:V4", ["sets.npz", "no key 'V4'", "V1"]),
        ("--brain absent.mat", ["absent.mat", "No such file"]),
        ("--brain empty.npy", ["empty.npy", "subject 3", "missing"]),
        ("--brain brain.npy", ["brain.npy", "twice"]),
        ("--brain axes.npy", ["axes.npy", "dims"]),
        ("--brain axes.npy --dims subject --dims subject,tiem", ["axes.npy", "'tiem'", "'time'"]),
        ("--network resnet81", ["Unknown network 'resnet81'", "resnet18"]),
        ("--network tiny", ["'tiny'", "twice"]),
        ("--layers stage9", ["tiny", "no layer 'stage9'"]),
        ("--layers other=stage1", ["'other'", "not among the networks"]),
        ("--method kendall", ["method", "'kendall'", "tau-a"]),
        ("--metric crossnobis", ["metric", "'crossnobis'"]),
        ("--n-boot 3", ["n_boot", "at least 20"]),
        ("--conditions absent.txt", ["absent.txt", "No such file"]),
        ("--conditions order.txt", ["order.txt", "UTF-8"]),
        ("--out brain.npy", ["brain.npy", "cannot write"]),
        ("--out images/out", ["among the images"]),
    ],
)
def test_one_line_before_any_network_runs(faulty, arguments, words):
    check_refused(faulty, words, *arguments.split())


def test_unreadable_image(faulty):
    image = faulty.folder / "images" / "shape_07.png"
    image.write_bytes(image.read_bytes()[:200])
    check_refused(faulty, ["shape_07.png", "cannot be read as an image"])


def test_too_few_conditions_gives_the_minimum(faulty):
    for name in faulty.conditions[5:]:
        (faulty.folder / "images" / f"{name}.png").unlink()
    bl.RDMs(faulty.squares(n=5), faulty.conditions[:5]).save("five.nc")
    check_refused(faulty, ["five.nc", "one participant", "at least 6"], brain=["five.nc"])


@pytest.mark.parametrize(
    ("failure", "expected"),
    [
        (
            OSError(errno.ENOSPC, "No space left", "a.svg"),
            (1, "Error: Report, tables and figures: a.svg: No space left."),
        ),
        (KeyboardInterrupt(), (130, "")),
    ],
)
def test_a_failure_while_writing_leaves_the_earlier_output(faulty, monkeypatch, failure, expected):
    def fail(figure, folder, name):
        assert (folder.parent / "scores.csv").exists()
        raise failure

    monkeypatch.setattr(page, "export", fail)
    before = faulty.written()
    status, _, error = faulty.compare()
    assert (status, error.strip()) == expected
    assert faulty.written() == before
