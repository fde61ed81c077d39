import subprocess
import sys
from pathlib import Path

import pytest

import brainlike
from brainlike.cli import main
from brainlike.cli.compare import split_key

HEAVY = {"numpy", "torch", "numba", "matplotlib", "pandas", "xarray", "scipy", "mne"}


def imported_by(*arguments):
    run = subprocess.run([sys.executable, "-X", "importtime", *arguments], capture_output=True, text=True)
    modules = {line.rpartition("|")[2].strip().partition(".")[0] for line in run.stderr.splitlines()}
    assert "brainlike" in modules
    return run, modules


@pytest.mark.parametrize("arguments", [["-c", "import brainlike"], ["-m", "brainlike", "--help"]])
def test_starting_loads_no_heavy_module(arguments):
    run, modules = imported_by(*arguments)
    assert run.returncode == 0
    assert not modules & HEAVY


def test_a_bad_file_is_found_before_torch_is_imported(tmp_path):
    (tmp_path / "images").mkdir()
    (tmp_path / "images" / "a.png").touch()
    paths = ["--images", tmp_path / "images", "--brain", tmp_path / "absent.mat", "--out", tmp_path / "out"]
    run, modules = imported_by("-m", "brainlike", "compare", *paths, "--network", "resnet18")
    assert run.returncode == 1
    assert "absent.mat: No such file" in run.stderr and "Traceback" not in run.stderr
    assert "torch" not in modules
    assert not (tmp_path / "out").exists()


def test_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"brainlike {brainlike.__version__}\n"


def test_fetch_reports_where_it_wrote(monkeypatch, capsys):
    monkeypatch.setattr("brainlike.studies.fetch.fetch", lambda name, folder: folder / name)
    with pytest.raises(SystemExit, match="0"):
        main(["fetch", "objects92", "here"])
    assert str(Path("here", "objects92")) in capsys.readouterr().out


@pytest.mark.parametrize(
    ("text", "path", "key"),
    [
        ("a.mat", "a.mat", None),
        ("a.mat:data.IT", "a.mat", "data.IT"),
        (r"C:\data\a.mat", r"C:\data\a.mat", None),
        (r"C:\v1.2\a.mat:IT", r"C:\v1.2\a.mat", "IT"),
        ("C:a.mat", "C:a.mat", None),
        ("run.1:2/a.npz", "run.1:2/a.npz", None),
    ],
)
def test_a_key_is_told_from_a_drive(text, path, key):
    assert split_key(text) == (Path(path), key)
