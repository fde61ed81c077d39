"""What the masking study recovers from simulated raw files, beside what was planted.

python benchmarks/recover_masking.py [--seeds 0 1 2] [--plants masking noise null] [--size small]
"""

import argparse
import json
import tempfile

import brainlike as bl
from brainlike.simulate.masking.files import simulate_masking


def print_layers(fit, truth):
    """For the deepest networks, without a mask, at each wave's peak."""
    deepest = fit.isel(network=(fit["depth"] == fit["depth"].max()).values)
    names = deepest["layer_name"].values[0].tolist()
    weights = deepest["weights"].sel(layer_set="all", state="unmasked").mean("network")
    for wave in ("feedforward", "late"):
        at = weights.sel(time=sum(truth[wave]["span"]) / 2, method="nearest").values
        planted = names.index(truth[wave]["layer"])
        near = at[max(planted - 1, 0) : planted + 2].sum() / at.sum()
        print(
            f"  {wave}: planted {names[planted]}, heaviest {names[at.argmax()]}; "
            f"{near:.0%} of the weight within one layer of the planted one"
        )


def print_effects(effects, truth):
    for name in effects["effect"].values:
        one = effects.sel(effect=name)
        raw, corrected = one["p"].min("time").sel(scale=["raw", "corrected"]).values
        print(f"  {name}: {one['verdict'].item()} (p = {raw:.3f} raw, {corrected:.3f} corrected)")
    if truth["plant"] == "masking":
        masking, planted = effects.sel(effect="masking"), 1000 * truth["effect"]["half_peak"]
        found, low, high = (1000 * masking[f"half_peak{end}"].item() for end in ("", "_low", "_high"))
        print(
            f"  half-peak: planted {planted:.0f} ms, found {found:.0f} ({low:.0f} to {high:.0f}); "
            f"off by {found - planted:+.0f}, target 20"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plants", nargs="+", default=["masking", "noise", "null"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--size", default="small")
    options = parser.parse_args()
    for seed in options.seeds:
        for plant in options.plants:
            with tempfile.TemporaryDirectory() as folder:
                study = simulate_masking(folder, plant, size=options.size, seed=seed)
                truth = json.loads(study.with_name("truth.json").read_text())
                data = bl.run(study).data
            print(f"{plant}, seed {seed}: {truth['meaning']}")
            print_effects(data["headline"].to_dataset().sel(models="trained"), truth)
            print_layers(data["published"].to_dataset(), truth)


if __name__ == "__main__":
    main()
