import numpy as np
import pytest
from drawn import draw_shapes, untrained_network
from studies.experiment import Experiment

from brainlike.cli import main
from brainlike.networks import extract, loading
from brainlike.rdm.pairs import to_square


class Lab:
    """A working folder with 12 images and `brain.npy`, and the command with a network called `tiny`."""

    conditions = tuple(f"shape_{index:02d}" for index in range(1, 13))

    def __init__(self, folder, capsys):
        self.folder, self.out, self.capsys = folder, folder / "out", capsys
        self.rng = np.random.default_rng(0)
        self.network = untrained_network("tiny", (4, 4), 0)
        self.passes = 0
        draw_shapes(folder / "images", 12, self.rng)
        np.save(folder / "brain.npy", self.squares(4))

    def squares(self, *sizes, n=12):
        return to_square(self.rng.uniform(size=(*sizes, n * (n - 1) // 2)), n)

    def compare(self, *more, brain=("brain.npy",), network="tiny"):
        """The exit status, standard output and standard error."""
        files = [part for file in brain for part in ("--brain", file)]
        fixed = ["compare", "--images", "images", "--out", "out", "--n-boot", "50", "--network", network]
        with pytest.raises(SystemExit) as stop:
            main([*fixed, *files, *more])
        return stop.value.code, *self.capsys.readouterr()

    def written(self):
        return {path: path.is_file() and path.read_bytes() for path in self.out.rglob("*")}


@pytest.fixture
def lab(tmp_path, monkeypatch, capsys):
    lab = Lab(tmp_path, capsys)
    load, run = loading.load_network, extract.network_rdms

    def counted(*arguments, **options):
        lab.passes += 1
        return run(*arguments, **options)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("brainlike.studies.engine.store.default_folder", lambda: tmp_path / "cache")
    monkeypatch.setattr(
        loading, "load_network", lambda name, *more: lab.network if name == "tiny" else load(name, *more)
    )
    monkeypatch.setattr(extract, "network_rdms", counted)
    return lab


@pytest.fixture
def experiment(tmp_path):
    return Experiment(tmp_path)


@pytest.fixture
def no_figures(monkeypatch):
    """For tests about numbers: drawing would take most of their time."""
    monkeypatch.setattr(
        "brainlike.studies.rendering.write_page", lambda page, path, _: path.write_text(repr(page))
    )
