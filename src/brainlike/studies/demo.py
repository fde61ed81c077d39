"""A whole comparison with a known answer and no download."""

from pathlib import Path

import numpy as np

from ..core.atomic import PathLike, replacing_in
from ..networks.extract import network_rdms
from ..report.comparison import Comparison
from ..simulate.participants import simulate_participants
from ..simulate.shapes import draw_shapes
from ..simulate.untrained import untrained_network
from .compare import run_compare
from .settings import BrainFile, CompareStudy, NetworkChoice

PLANTED = {
    "early": ("untrained-deep", "stage1"),
    "late": ("untrained-deep", "stage4"),
    "sensors": ("untrained-shallow", "pool"),
}
"""The network and layer that each simulated region copies."""
_WIDTHS = {"untrained-deep": (8, 16, 32, 32), "untrained-shallow": (4, 6)}
_TIMES = {"sensors": np.arange(-5, 26) / 50}


def run_demo(out: PathLike) -> Comparison:
    """Write stimuli and simulated participants to `out/inputs`, and compare them as real ones would be."""
    inputs = Path(out).expanduser() / "inputs"
    rng = np.random.default_rng(0)
    networks = {
        name: untrained_network(name, widths, seed) for seed, (name, widths) in enumerate(_WIDTHS.items())
    }
    with replacing_in(inputs) as draft:
        draw_shapes(draft / "images", 48, rng)
        for region, (name, layer) in PLANTED.items():
            truth = network_rdms(networks[name], draft / "images", layers=layer).sel(layer=layer)
            brain = simulate_participants(truth, f"layer {layer} of {name}", rng, times=_TIMES.get(region))
            brain.save(draft / f"{region}.nc")
    study = CompareStudy(
        inputs / "images",
        [BrainFile(inputs / f"{region}.nc") for region in PLANTED],
        [NetworkChoice(network, ["stage*", "pool"]) for network in networks.values()],
        announcements=["This is a demonstration: the networks are small and untrained, with random weights."],
    )
    return run_compare(study, out)
