"""Download a public data set, and write it ready for `brainlike compare`."""

import logging
import os
import tempfile
from pathlib import Path

import pandas as pd
import pooch
from PIL import Image
from scipy.io import loadmat

from ..core.atomic import PathLike, replacing_in
from ..core.errors import InputError, check_choice
from ..core.progress import progress
from ..rdm.files.read import read_rdms
from ..rdm.rdms import RDMs

DATA_SETS = ("objects92",)

_COMMIT = "f1f83cadb7243492a1aae7460466e0f0140b20ac"
_SOURCE = f"https://raw.githubusercontent.com/rsagroup/rsatoolbox/{_COMMIT}/demos/92imageData/"
_BRAIN = "92_brainRDMs.mat"
_STIMULI = "Kriegeskorte_Neuron2008_supplementalData.mat"
_SHA256 = {
    _BRAIN: "1743f90a15e895798a94318649e80e1123a7e5943a1703fa1dd7c31ea5780b7c",
    _STIMULI: "06f21214399a5d43dc264eed19a7f4b8daf11c8622a59eec3e106064ce5e3504",
}
_CREDIT = f"""\
objects92: 92 object images, and RDMs of human inferior temporal cortex (4 participants x 2 sessions).

The images and data belong to their authors. Wherever you quote a result, cite
Kriegeskorte et al. 2008 (Neuron) and Nili et al. 2014.

Converted by brainlike from {_BRAIN} and {_STIMULI}
in the rsatoolbox repository (MIT licence):
{_SOURCE}
"""


def fetch(name: str, folder: PathLike) -> Path:
    """Write `images/`, `stimuli.csv`, `hIT.nc` and `CREDIT.txt` into `folder`, and return it.

    BRAINLIKE_MIRROR names another address that holds the same files.
    """
    check_choice("The data set", name, DATA_SETS)
    source = os.environ.get("BRAINLIKE_MIRROR") or _SOURCE
    with (
        replacing_in(folder) as draft,
        tempfile.TemporaryDirectory() as downloads,
        progress(f"Fetching {name}", len(_SHA256) + 1) as advance,
    ):
        paths = {}
        for file, sha256 in _SHA256.items():
            paths[file] = _download(f"{source.rstrip('/')}/{file}", sha256, Path(downloads, file))
            advance(1)
        labels = _write_stimuli(paths[_STIMULI], draft)
        brain = read_rdms(paths[_BRAIN], conditions=labels)
        # Without the reader's note on row order: these labels come from the same publication.
        RDMs(brain.values, labels, brain.coords).save(draft / "hIT.nc")
        (draft / "CREDIT.txt").write_text(_CREDIT, encoding="utf-8")
        advance(1)
    return Path(folder).expanduser()


def _download(url: str, sha256: str, path: Path) -> Path:
    logger = pooch.get_logger()
    level = logger.level
    logger.setLevel(logging.WARNING)
    try:
        return Path(pooch.retrieve(url, f"sha256:{sha256}", path.name, path.parent))
    except (OSError, ValueError) as error:
        raise InputError(
            f"{url}: the download failed ({' '.join(str(error).split())}). "
            "BRAINLIKE_MIRROR can name another address that holds the file."
        ) from error
    finally:
        logger.setLevel(level)


def _write_stimuli(path: Path, folder: Path) -> list[str]:
    """Write the images and their categories, and return their labels in the order of the RDMs' rows."""
    stored = loadmat(path, simplify_cells=True)
    stimuli = stored["stimuli_92objs"]
    labels = [f"image_{number:02d}" for number in range(1, len(stimuli) + 1)]
    (folder / "images").mkdir()
    for label, stimulus in zip(labels, stimuli, strict=True):
        Image.fromarray(stimulus["image"]).save(folder / "images" / f"{label}.png")
    table = pd.DataFrame(stored["categoryVectors"], columns=stored["categoryLabels"])
    table.insert(0, "category", [stimulus["category"] for stimulus in stimuli])
    table.insert(0, "stimulus", labels)
    table.to_csv(folder / "stimuli.csv", index=False)
    return labels
