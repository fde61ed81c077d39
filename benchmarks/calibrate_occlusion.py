"""How often `network_differences` finds a difference in simulated studies of the occlusion paper's size.

Each study has 18 participants, 24 new scenes, 4 regions, and networks of 15 and 5 taps. In two of the
regions, the spatial encoder and 3 of the 5 taps are blind. Usage: calibrate_occlusion.py [studies]
"""

import sys

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist

import brainlike as bl

N_SUBJECTS, N_SCENES, N_VOXELS, WIDTH, N_BOOT = 18, 24, 60, 6, 200
LAYERS = [f"encoder_{k}" for k in range(1, 9)] + [f"decoder_{k}" for k in range(8, 1, -1)]
SECTIONS = np.repeat(["spatial encoder", "latent", "spatial decoder"], 5)
TAPS = bl.tap_table({"inpainter": dict(zip(LAYERS, SECTIONS, strict=True)), "vgg": list("abcde")})
BLIND = [*LAYERS[:5], *"abc"]
REGIONS = {"V1 visible": 1.5, "V2 visible": 1.5, "V1 occluded": 3.0, "V2 occluded": 3.0}  # noise
# The brain's signal, its share in every tap, participants' leaning to one network, and the decoder's extra.
CASES = {
    "Null: noise only": (0, 0, 0, 0),
    "Null: a geometry that no tap has": (1, 0, 0, 0),
    "Null: all seeing taps equally good; participants lean to either network": (1, 0.8, 0.5, 0),
    "The spatial decoder is better": (1, 0.8, 0.5, 0.6),
}


def study(rng, signal, shared, leaning, extra):
    def features():
        return rng.normal(size=(N_SCENES, WIDTH))

    truth, own, rdms = features(), {name: features() for name in ("inpainter", "vgg")}, {}
    for network, taps in TAPS.groupby("network"):
        drift = features()
        for tap in taps.itertuples():
            drift = 0.8 * drift + 0.6 * features()  # Neighbouring taps are alike.
            weight = shared + extra * (tap.section == "spatial decoder")
            rdms[tap.layer] = pdist(np.hstack([weight * truth, own[network], drift]), "sqeuclidean")

    first, second = np.triu_indices(N_SCENES, 1)
    leanings = leaning * rng.exponential(size=(2, N_SUBJECTS, 1, 1))
    models, brain = {}, {}
    for region, noise in REGIONS.items():
        sees = {layer: not ("occluded" in region and layer in BLIND) for layer in rdms}
        models[region] = {
            network: bl.RDMs([rdms[one] * sees[one] for one in layers], range(N_SCENES), {"layer": [*layers]})
            for network, layers in TAPS.groupby("network")["layer"]
        }
        patterns = sum(
            size * part @ rng.normal(size=(N_SUBJECTS, WIDTH, N_VOXELS)) / np.sqrt(WIDTH)
            for size, part in zip([signal, *leanings], [truth, *own.values()], strict=True)
        )
        runs = patterns + noise * rng.normal(size=(2, N_SUBJECTS, N_SCENES, N_VOXELS))
        distances = (runs[:, :, first] - runs[:, :, second]).prod(0).mean(-1)
        brain[region] = bl.RDMs(distances, range(N_SCENES), ["subject"])
    return models, brain


def outcome(rng, case):
    tables = bl.network_differences(*study(rng, *case), TAPS, n_boot=N_BOOT, seed=int(rng.integers(2**31)))
    tests = tables["differences"].query("defined")
    headline, mirrors = (tests[tests["family"] == family] for family in ("headline", "mirrors"))
    scores = tables["subjects"]
    by_layer = scores.fillna({"score": 0}).groupby(["region", "network", "layer"], as_index=False)["score"]
    published = bl.pairwise_tests(by_layer.mean(), "network", test="t", over=None, by="region")
    return {
        "One headline test": (headline["p"] < 0.05).mean(),
        "Any headline, corrected": (headline["higher"] != "").any(),
        "Any mirror pair, corrected": (mirrors["higher"] != "").any(),
        "One t test over layers": (published["p"] < 0.05).mean(),
    }


if __name__ == "__main__":
    n_studies = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    for index, (name, case) in enumerate(CASES.items()):
        rng, count = np.random.default_rng(index), n_studies if name.startswith("Null") else n_studies // 4
        rates = pd.DataFrame([outcome(rng, case) for _ in range(count)]).mean()
        if not index:
            print("| Case | Studies |", " | ".join(rates.index), "|")
        print(f"| {name} | {count} |", " | ".join(f"{rate:.1%}" for rate in rates), "|", flush=True)
