"""The models that the masking effects are computed for: families of networks, and their controls."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..core.errors import InputError, listing
from ..fit.experiment import Experiment, Networks
from ..rdm.pairs import pair_indices

TRAINED, EQUAL, UNTRAINED, DESIGN = "trained", "equal predictors", "untrained", "design"


@dataclass(frozen=True)
class MaskingModels:
    table: pd.DataFrame
    """A row per model: `model`, `set`, `family`, `depth` and `seeds`."""
    experiments: list[Experiment]
    """With the trained networks, and perhaps with the untrained."""
    sources: list[tuple[int, np.ndarray | slice]]
    """For each network, model by model: which of all the RDM stacks it takes, and which layers."""
    design: list[np.ndarray]

    @classmethod
    def of(cls, experiment: Experiment, untrained: Networks | None, controls: bool) -> "MaskingModels":
        if experiment.networks.empty:
            raise InputError("The effects of depth and masking need at least one network.")
        experiments = [experiment]
        sets = [(TRAINED, experiment, 0)] + [(EQUAL, experiment, 0)] * controls
        if untrained:
            experiments.append(experiment.with_networks(untrained))
            sets.append((UNTRAINED, experiments[1], len(experiment.networks)))
            if unknown := set(experiments[1].families) - set(experiment.families):
                raise InputError(
                    f"The untrained families {listing(sorted(unknown))} have no trained networks."
                )
        fewest = experiment.networks["n_layers"].min()
        rows: list[tuple[str, str, str, float, int]] = []
        sources: list[tuple[int, np.ndarray | slice]] = []
        for name, source, start in sets:
            for family in source.families:
                members = source.networks[source.networks["family"] == family]
                depth, n_layers = members["depth"].iloc[0], members["n_layers"].iloc[0]
                label = family if name == TRAINED else f"{family}, {name}"
                rows.append((label, name, family, float(depth), len(members)))
                # From the last layer down, so that a single predictor is the one that depth changes.
                spaced = np.linspace(n_layers - 1, 0, fewest).round().astype(int)[::-1]
                sources += [
                    (start + index, spaced if name == EQUAL else slice(None)) for index in members.index
                ]
        design = _design_models(experiment.cell_table) if controls else {}
        n_networks = sum(len(each.networks) for each in experiments)
        rows += [(name, DESIGN, "", np.nan, 1) for name in design]
        sources += [(n_networks + index, slice(None)) for index in range(len(design))]
        table = pd.DataFrame(rows, columns=["model", "set", "family", "depth", "seeds"])
        return cls(table, experiments, sources, list(design.values()))

    @property
    def codes(self) -> np.ndarray:
        """Each network's model."""
        return np.arange(len(self.table)).repeat(self.table["seeds"])

    def predictors(self, images: np.ndarray) -> list[np.ndarray]:
        """Each network's RDMs (draw, layer, pair) under weights (draw, image)."""
        stacks = [rdms for each in self.experiments for rdms in each.layer_rdms(images)]
        stacks += [np.broadcast_to(rdms, (len(images), *rdms.shape)) for rdms in self.design]
        return [stacks[index][:, layers] for index, layers in self.sources]

    def mean_of(self, name: str) -> np.ndarray:
        """Weights (model,) for the mean of a set's families."""
        members = (self.table["set"] == name).to_numpy()
        return members / members.sum()

    def depth_trend(self, name: str) -> np.ndarray | None:
        """Weights (model,) for what a line over log depth gains from the shallowest family to the deepest."""
        members = (self.table["set"] == name).to_numpy()
        depths = self.table["depth"].to_numpy()[members]
        if np.ptp(depths) == 0:
            return None
        if not (depths > 0).all():
            raise InputError(f"Depths must be positive numbers; got {listing(depths)}.")
        centred = np.log(depths) - np.log(depths).mean()
        weights = np.zeros(len(members))
        weights[members] = centred * np.ptp(centred) / np.square(centred).sum()
        return weights


def _design_models(cells: pd.DataFrame) -> dict[str, np.ndarray]:
    """RDMs (predictor, pair) that know only whether two cells share the level of a factor."""
    first, second = pair_indices(len(cells))
    differs = {
        str(name): levels.to_numpy()[first] != levels.to_numpy()[second] for name, levels in cells.items()
    }
    factors = {name: 1.0 * rdm for name, rdm in differs.items() if rdm.any() and not rdm.all()}
    models = {f"{name} only": rdm[None] for name, rdm in factors.items()}
    if len(factors) > 1:
        models[" and ".join(factors)] = np.array(list(factors.values()))
    return models
