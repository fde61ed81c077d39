"""A whole comparison with a known answer and no download."""

from pathlib import Path

import numpy as np

from ..core.atomic import PathLike, replacing_in
from ..networks.extract import network_rdms
from ..simulate.participants import simulate_participants
from ..simulate.shapes import draw_shapes
from ..simulate.untrained import untrained_network
from .outputs import Results
from .runner import run_settings, settings_from

PLANTED = {
    "early": ("untrained-deep", "stage1"),
    "late": ("untrained-deep", "stage4"),
    "sensors": ("untrained-shallow", "pool"),
}
"""The network and layer that each simulated region copies."""
NETWORKS = {
    "untrained-deep": {"name": "untrained-deep", "widths": [8, 16, 32, 32], "seed": 0},
    "untrained-shallow": {"name": "untrained-shallow", "widths": [4, 6], "seed": 1},
}
_TIMES = {"sensors": np.arange(-5, 26) / 50}


def run_demo(out: PathLike) -> Results:
    """Write stimuli and simulated participants to `out/inputs`, and compare them as real ones would be."""
    inputs = Path(out).expanduser() / "inputs"
    rng = np.random.default_rng(0)
    with replacing_in(inputs) as draft:
        draw_shapes(draft / "images", 48, rng)
        for region, (name, layer) in PLANTED.items():
            network = untrained_network(**NETWORKS[name])  # type: ignore[arg-type]
            truth = network_rdms(network, draft / "images", layers=layer).sel(layer=layer)
            brain = simulate_participants(truth, f"layer {layer} of {name}", rng, times=_TIMES.get(region))
            brain.save(draft / f"{region}.nc")
    factory = {"factory": "brainlike.simulate.untrained:untrained_network", "layers": ["stage*", "pool"]}
    study = {
        "study": "compare",
        "images": "images",
        "brain": [f"{region}.nc" for region in PLANTED],
        "networks": [
            {"name": name, "arguments": arguments, **factory} for name, arguments in NETWORKS.items()
        ],
        "simulated": "participants who copy a layer of a small, untrained network.",
    }
    return run_settings(settings_from(study, inputs), out)
