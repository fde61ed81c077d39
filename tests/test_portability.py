"""What an install promises, and what macOS and Windows do differently, acted out where need be."""

import ast
import re
import sys
import tomllib
from importlib import import_module
from importlib.metadata import packages_distributions
from pathlib import Path

import numpy as np
import pytest
from references import rdms

import brainlike as bl
from brainlike.core.atomic import replacing_in
from brainlike.core.paths import file_name
from brainlike.stimuli.sets import check_file_names

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]


def canonical(requirement):
    return re.split(r"[^\w.-]", requirement)[0].lower().replace("_", "-")


def test_every_library_that_the_source_imports_is_declared():
    imported = set()
    for file in (ROOT / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.partition(".")[0])
    extras = [one for name, own in PROJECT["optional-dependencies"].items() if name != "dev" for one in own]
    declared, sources = set(map(canonical, PROJECT["dependencies"] + extras)), packages_distributions()
    libraries = imported - sys.stdlib_module_names
    assert not [name for name in libraries if not declared & set(map(canonical, sources[name]))]


@pytest.mark.parametrize(
    ("module", "library", "extra"),
    [
        ("brain.fmri.brainvoyager", "bvbabel", "brainvoyager"),
        ("brain.fmri.registration", "SimpleITK", "registration"),
        ("studies.engine.cluster", "dask_jobqueue", "cluster"),
    ],
)
def test_a_missing_extra_names_its_install_command(module, library, extra, monkeypatch):
    monkeypatch.setitem(sys.modules, library, None)
    monkeypatch.delitem(sys.modules, f"brainlike.{module}", raising=False)
    with pytest.raises(bl.InputError, match=f"'{extra}': pip install {library.replace('_', '-')}$"):
        import_module(f"brainlike.{module}")
    assert canonical(library) in map(canonical, PROJECT["optional-dependencies"][extra])


def test_converting_without_rsatoolbox_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "rsatoolbox.rdm", None)
    with pytest.raises(bl.InputError, match="pip install rsatoolbox$"):
        rdms(np.ones((2, 6)), "layer").to_rsatoolbox()


def test_the_citation_is_of_this_version():
    assert f"\nversion: {bl.__version__}\n" in (ROOT / "CITATION.cff").read_text("utf-8")


@pytest.mark.parametrize(("label", "name"), [("CON", "%43ON"), ("aux.1", "%61ux.1"), ("Com3", "%43om3")])
def test_no_file_is_named_after_a_windows_device(label, name):
    assert (file_name(label), file_name("control")) == (name, "control")
    check_file_names(["control"], "Levels")
    with pytest.raises(bl.InputError, match="Windows keeps"):
        check_file_names([label], "Levels")


def test_a_table_that_is_open_on_windows_leaves_all_outputs_as_they_were(tmp_path, monkeypatch):
    def replace(source, target, plain=Path.replace):
        if target == tmp_path / "b.csv":
            raise PermissionError
        return plain(source, target)

    names = ["a.csv", "b.csv"]
    for name in names:
        (tmp_path / name).write_bytes(b"old")
    monkeypatch.setattr(Path, "replace", replace)
    with pytest.raises(bl.InputError, match="b.csv: .*open in another"), replacing_in(tmp_path) as draft:
        for name in names:
            (draft / name).write_bytes(b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old", b"old"]


def test_networks_give_the_same_without_onednn(monkeypatch, tmp_path, rng):
    """PyTorch for Apple's processors comes without it."""
    import torch
    from PIL import Image

    for name in "abc":
        Image.fromarray(rng.integers(0, 256, (16, 16, 3), np.uint8)).save(tmp_path / f"{name}.png")
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        module = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 3), torch.nn.ConvTranspose2d(4, 2, 3))
    options = {
        "layers": ["0", "1"],
        "preprocess": lambda image: torch.tensor(np.array(image) / 255).permute(2, 0, 1).float(),
    }
    expected = bl.network_rdms(module, tmp_path, **options)
    monkeypatch.setattr(torch.ops, "mkldnn", None, raising=False)
    np.testing.assert_allclose(bl.network_rdms(module, tmp_path, **options).values, expected.values, 1e-5)
