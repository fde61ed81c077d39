"""A whole occlusion experiment as the files that a lab would have."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...core.atomic import PathLike
from ...core.errors import check_choice, check_count
from ...core.progress import progress
from ...core.tables import write_csv
from ...stimuli.draws import draws_for
from ..folder import STUDY_FILE, simulation_folder, write_study
from ..sizes import check_snr
from .cortex import AREAS, PARTS
from .participants import Design, mapping_apertures
from .scenes import write_scenes
from .sizes import Size, size_of

PLANTS = {
    "layers": "the occluded cortex has the geometry of the inpainter's {occluded}, and the visible cortex "
    "that of its {visible}",
    "unrelated": "each part of the cortex has a random geometry, which owes nothing to the networks",
    "null": "every scene evokes the same response",
}
SNR = 2.0
CLASSIFIER_LAYERS = ("conv1", "layer1.0.conv1", "layer1.0.conv2", "layer2.0.conv1", "layer2.0.conv2")
_UNRELATED_FEATURES = 8


def simulate_occlusion(
    folder: PathLike,
    plant: str = "layers",
    *,
    size: str = "small",
    occluded: str | None = None,
    visible: str | None = None,
    snr: float = SNR,
    seed: int = 0,
    **sizes: Any,
) -> Path:
    """Write scenes, trained networks, BOLD runs, labels and the truth, and return the path of `study.toml`.

    `plant` is `layers`, `unrelated` or `null`; `occluded` and `visible` name the inpainter's taps to plant.
    `size` is `tiny`, `small` or `paper`, and `sizes` changes parts of it, such as `participants`, `scenes`
    or `runs`. With the same seed and size, all plants have the same scenes, networks and fields.
    """
    check_choice("plant", plant, PLANTS)
    check_snr(snr)
    check_count("seed", seed, 0)
    chosen = size_of(size, **sizes)
    with simulation_folder(folder) as draft:
        from .networks import planted_layers  # Torch is slow to import.

        layers = planted_layers(plant, chosen, occluded, visible)
        truth: dict[str, Any] = {"plant": plant, "meaning": PLANTS[plant].format(**layers), "layers": layers}
        truth |= {"snr": snr, "seed": seed, "size": asdict(chosen)}
        _write_experiment(draft, plant, layers, chosen, snr, seed)
        write_study(draft, _study_file(truth["meaning"], chosen), truth)
    return Path(folder).expanduser() / STUDY_FILE


def _write_experiment(
    folder: Path, plant: str, layers: dict[str, str], size: Size, snr: float, seed: int
) -> None:
    from .networks import planted_scores, train_networks

    scenes = write_scenes(folder / "scenes", size.scenes, size.pixels, draws_for(seed, "scenes"))
    others = draws_for(seed, "reference")
    write_scenes(folder / "reference", size.references, size.pixels, others, prefix="other_")
    inpainter = train_networks(folder / "networks", size, draws_for(seed, "training"))
    features = planted_scores(inpainter, layers, folder, scenes, size.components[-1]) if layers else {}
    if plant == "unrelated":
        shape = len(scenes), _UNRELATED_FEATURES
        features = {part: draws_for(seed, "geometry", part).standard_normal(shape) for part in PARTS}

    design = Design(size, scenes, features, snr, mapping_apertures(size))
    (folder / "apertures").mkdir()
    for task, frames in design.apertures.items():
        np.save(folder / "apertures" / f"{task}.npy", frames)
    voxels = {}
    with progress("Scanning participants", size.participants) as advance:
        for number in range(1, size.participants + 1):
            name = f"sub-{number:02d}"
            voxels[name] = design.record(folder / name, draws_for(seed, "participant", number))
            advance(1)
    write_csv(pd.concat(voxels, names=["participant"]).reset_index(0).round(4), folder / "truth.csv")


def _study_file(meaning: str, size: Size) -> str:
    runs = "sub-{subject}/func/sub-{subject}_task"
    return f"""\
# Written by brainlike simulate occlusion. truth.json and truth.csv say what was planted.
study = "occlusion"
simulated = "drawn scenes and generated BOLD, in which {meaning}."
images = "scenes"
reference = "reference"
components = {size.components}
runs = {size.runs}

[fmri]
bold = "{runs}-scenes_run-{{run}}_bold.nii.gz"

[regions]
areas = "sub-{{subject}}/areas.nii.gz"
labels = {{ {", ".join(f"{area} = {label}" for area, label in AREAS.items())} }}

[[regions.mapping]]
bold = "{runs}-wedge_bold.nii.gz"
apertures = "apertures/wedge.npy"
wedge = true

[[regions.mapping]]
bold = "{runs}-ring_bold.nii.gz"
apertures = "apertures/ring.npy"

[regions.localiser]
bold = "{runs}-localiser_bold.nii.gz"
events = "{runs}-localiser_events.tsv"

[[networks]]
checkpoint = "networks/inpainter-seed0.safetensors"
name = "inpainter"

[[networks]]  # In place of VGG16: a narrow feedforward classifier of the scenes' categories.
checkpoint = "networks/resnet6-seed0.safetensors"
name = "ResNet-6"
layers = {json.dumps(CLASSIFIER_LAYERS)}
"""
