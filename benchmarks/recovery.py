"""The simulated studies that a recovery script's command line asks for."""

import argparse
import tempfile

import brainlike as bl


def simulated_studies(simulate, plants, description):
    """Yield each plant, seed, folder of inputs and results. The files last until the next is asked for."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--plants", nargs="+", default=plants)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--size", default="small")
    options = parser.parse_args()
    for seed in options.seeds:
        for plant in options.plants:
            with tempfile.TemporaryDirectory() as folder:
                study = simulate(folder, plant, size=options.size, seed=seed)
                yield plant, seed, study.parent, bl.run(study)
