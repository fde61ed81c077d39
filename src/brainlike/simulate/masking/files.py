"""A whole masking experiment as the files that a lab would have."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...core.atomic import PathLike
from ...core.errors import check_count
from ...core.progress import progress
from ...core.tables import write_csv
from ...stimuli.draws import draws_for
from ...stimuli.masking import masking_stimuli
from ...stimuli.trials import trial_list
from ..folder import STUDY_FILE, simulation_folder, write_study
from .answers import answered, planted_accuracy
from .brain import LEFT_BY_MASK, PLANTS, SNR, STATES, WAVES, Brain, check_plant
from .objects import CATEGORIES, draw_objects, write_photographs
from .recording import EOG, MASTOIDS, MOVED, write_recording
from .sizes import Size, size_of
from .truth import expected_scores, landmarks

_MASKS = 20
_LOGGED = ["trial", "block", "image", "mask", "trigger", "response", "correct"]


def simulate_masking(
    folder: PathLike,
    plant: str = "masking",
    *,
    size: str = "small",
    snr: float = SNR,
    seed: int = 0,
    **sizes: Any,
) -> Path:
    """Write stimuli, trained networks, logs, raw EEG and the truth, and return the path of `study.toml`.

    `plant` is `masking`, `noise`, `depth` or `null`. `size` is `tiny`, `small`, `demo` or `paper`.
    `sizes` changes parts of it, such as `participants`, `objects`, `depths` or `seeds`. With the same seed
    and size, all plants have the same stimuli and networks.
    """
    check_plant(plant, snr)
    check_count("seed", seed, 0)
    chosen = size_of(size, **sizes)
    with simulation_folder(folder) as draft:
        truth = _write_experiment(draft, plant, chosen, snr, seed)
        write_study(draft, _study_file(plant, chosen), truth)
    return Path(folder).expanduser() / STUDY_FILE


def _write_experiment(folder: Path, plant: str, size: Size, snr: float, seed: int) -> dict[str, Any]:
    """Returns what was planted."""
    from .networks import EARLY, deep_layer, planted_scores, train_networks  # Torch is slow to import.

    objects = draw_objects(size.objects * len(CATEGORIES), size.pixels, draws_for(seed, "objects"))
    stimuli = masking_stimuli(list(objects), masks=_MASKS, seed=seed)
    stimuli.save(folder)
    table = stimuli.table
    write_photographs(folder / "reference", size.references, size.pixels, draws_for(seed, "reference"))
    checkpoints = train_networks(folder / "networks", size, draws_for(seed, "training"))

    images = [folder / name for name in table["file"]]
    early, deep = planted_scores(checkpoints, images, folder / "reference", size.components)
    cells = table.groupby(["category", "background"], sort=False).ngroup().to_numpy()
    brain = Brain.planted(plant, early, deep, cells, snr, draws_for(seed, "brain"))
    with progress("Recording participants", size.participants) as advance:
        for number in range(1, size.participants + 1):
            name, rng = f"sub-{number:02d}", draws_for(seed, "participant", number)
            log = answered(trial_list(table, participant=number, seed=seed), plant, rng)
            write_csv(log[_LOGGED], folder / "logs" / f"{name}.csv")
            shown = pd.Index(table["image"]).get_indexer(log["image"])
            states, triggers = pd.Index(STATES).get_indexer(log["mask"]), log["trigger"].to_numpy()
            write_recording(folder / "eeg" / f"{name}.bdf", brain, shown, states, triggers, size.rate, rng)
            advance(1)

    curves = expected_scores(brain, pd.factorize(table["object"])[0], draws_for(seed, "truth"))
    write_csv(curves, folder / "truth.csv")
    deepest = max(size.depths)
    first = {"layer": EARLY, "depths": size.depths}
    late = first if plant == "null" else {"layer": deep_layer(deepest), "depths": [deepest]}
    return {
        "plant": plant,
        "meaning": PLANTS[plant],
        "feedforward": first | {"span": WAVES["feedforward"]},
        "late": late | {"span": WAVES["late"], "left_by_mask": LEFT_BY_MASK if plant == "masking" else 1},
        "effect": landmarks(curves["time"].to_numpy(), np.asarray(curves["effect"])),
        "accuracy": planted_accuracy(plant),
        "snr": snr,
        "seed": seed,
        "size": asdict(size),
    }


def _study_file(plant: str, size: Size) -> str:
    moved = ", ".join(f'{label} = "{place}"' for label, place in MOVED.items())
    return f"""\
# Written by brainlike simulate masking. truth.json says what was planted.
study = "masking"
simulated = "drawn objects and generated EEG, in which {PLANTS[plant]}."
images = "images"
reference = "reference"
components = {size.components}

[stimuli]
table = "stimuli.csv"
masks = "masks"

[design]
timing = {{ stimulus = 0.033, mask = 0.1, frames = 5, gaps = {{ masked = 0 }}, blank = 0.5 }}

[eeg]
raw = "eeg/sub-{{subject}}.bdf"
trials = "logs/sub-{{subject}}.csv"
rename = {{ {moved} }}
eog = {json.dumps([EOG[:2], EOG[2:]])}
reference = {json.dumps(MASTOIDS)}

[[networks]]
checkpoints = "networks/*.safetensors"
"""
