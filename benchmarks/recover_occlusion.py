"""What the occlusion study recovers from simulated raw runs, beside what was planted.

python benchmarks/recover_occlusion.py [--seeds 0 1] [--plants layers unrelated null] [--size small]
"""

import json

import numpy as np
import pandas as pd
from recovery import simulated_studies

import brainlike as bl


def print_voxels(found, truth):
    found["participant"] = "sub-" + found["subject"]
    both = truth.merge(found, "left", ["participant", "i", "j", "k"], suffixes=("", "_found"))
    errors = np.hypot(both["x"] - both["x_found"], both["y"] - both["y_found"]).fillna(np.inf)
    sizes = (both["sigma_found"] / both["sigma"]).median()
    print(
        f"  {len(both)} pRF centres: off by {errors.median():.2f} degrees (median; target 0.3), "
        f"{errors.quantile(0.95):.2f} at the 95th percentile; sizes x {sizes:.2f}"
    )
    for region in sorted(both["region"].dropna().unique()):
        planted, kept = both["region"] == region, both["region_found"] == region
        astray = kept & ((both["y"] > 0) | ((both["x"] > 0) != region.endswith("occluded")))
        print(
            f"  {region}: {kept[planted].mean():.0%} of {planted.sum()} planted voxels found, "
            f"{planted[kept].mean():.0%} of those found are planted, {astray.sum()} from another quadrant"
        )


def print_layers(name, table, layers):
    for region, own in table.groupby("region"):
        first, second = own.nlargest(2, "mean").itertuples()
        print(
            f"  {name}, {region}: planted {layers.get(region.split()[-1], 'none')}; best {first.layer} "
            f"({first.mean:.3f}), then {second.layer} ({second.mean:.3f})"
        )


def print_tests(name, table, p):
    values = table[p].dropna()
    print(f"  {name}: {(values < 0.05).sum()} of {len(values)} with {p} < .05, the least {values.min():.3f}")


def print_recovery(inputs, results):
    def table(name):
        return pd.read_csv(results / f"{name}.csv", dtype={"subject": str})

    truth = json.loads((inputs / "truth.json").read_text())
    print(f"{truth['plant']}, seed {truth['seed']}: {truth['meaning']}")
    print_voxels(table("voxels"), pd.read_csv(inputs / "truth.csv"))
    print_layers("published", table("published_layers"), truth["layers"])
    print_layers("headline", table("headline_layers").query("not control"), truth["layers"])
    print_tests("headline, layers above zero", table("headline_layers"), "p_corrected")
    for question, own in table("headline_differences").groupby("question"):
        print_tests(f"headline, {question}", own, "p_corrected")
    for question in ("networks", "mirrors"):
        print_tests(f"published, {question}", table(f"published_{question}"), "p")


def main():
    studies = simulated_studies(bl.simulate_occlusion, ["layers", "unrelated", "null"], __doc__)
    for _, _, inputs, results in studies:
        print_recovery(inputs, results.folder)


if __name__ == "__main__":
    main()
