"""What the masking study recovers from simulated raw files, beside what was planted.

python benchmarks/recover_masking.py [--seeds 0 1 2] [--plants masking noise null] [--size small]
"""

import json

from recovery import simulated_studies

import brainlike as bl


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
    studies = simulated_studies(bl.simulate_masking, ["masking", "noise", "null"], __doc__)
    for plant, seed, inputs, results in studies:
        truth = json.loads((inputs / "truth.json").read_text())
        print(f"{plant}, seed {seed}: {truth['meaning']}")
        print_effects(results.data["headline"].to_dataset().sel(models="trained"), truth)
        print_layers(results.data["published"].to_dataset(), truth)


if __name__ == "__main__":
    main()
