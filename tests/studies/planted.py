"""A whole comparison with a known answer."""

import numpy as np
from drawn import draw_shapes, untrained_network

from brainlike import RDMs, network_rdms
from brainlike.core.atomic import replacing_in
from brainlike.studies.runner import run_settings, settings_from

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


def run_planted(out):
    """Write stimuli and simulated participants to `out/inputs`, and compare them as real ones would be."""
    inputs = out / "inputs"
    rng = np.random.default_rng(0)
    with replacing_in(inputs) as draft:
        draw_shapes(draft / "images", 48, rng)
        for region, (name, layer) in PLANTED.items():
            network = untrained_network(**NETWORKS[name])
            truth = network_rdms(network, draft / "images", layers=layer).sel(layer=layer)
            brain = simulate_participants(truth, f"layer {layer} of {name}", rng, times=_TIMES.get(region))
            brain.save(draft / f"{region}.nc")
    factory = {"factory": "drawn:untrained_network", "layers": ["stage*", "pool"]}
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


def simulate_participants(truth, source, rng, times=None):
    """Twelve noisy copies of one RDM. With `times`, the signal is absent until 0 and peaks at 0.15 s."""
    signal = (truth.values - truth.values.mean()) / truth.values.std()
    dims = {"subject": np.arange(1, 13)}
    if times is not None:
        rise = np.maximum(times, 0) / 0.15
        signal = signal * (rise**2 * np.exp(2 - 2 * rise))[:, None]
        dims["time"] = times
    values = 1 + 0.1 * (signal + 1.5 * rng.standard_normal((12, *signal.shape)))
    notes = [f"simulated participants, who are noisy copies of {source}."]
    return RDMs(values, truth.conditions, dims, notes=notes)
