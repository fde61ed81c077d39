"""A masking study in memory, with no images, training or preprocessing: for calibration and power."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from ...core.errors import check_count
from ...fit.experiment import Experiment, LayerScores
from .brain import SNR, SOURCES, STATES, TIMES, Brain
from .noise import epoch_basis, epoch_noise

CATEGORIES = ("bird", "cat", "hydrant", "frisbee", "suitcase")
BACKGROUNDS = ("segmented", "low", "medium", "high")
_LATENT = 6


@dataclass(frozen=True, eq=False)
class SimulatedNetwork:
    family: str
    depth: int
    seed: int
    layers: dict[str, np.ndarray]
    """(image, component) scores, in the order of depth and of the stimulus table."""


@dataclass(frozen=True, eq=False)
class SimulatedEpochs:
    stimuli: pd.DataFrame
    """`image`, `object`, `category` and `background`."""
    trials: pd.DataFrame
    """`image` and `mask`, for every participant."""
    times: np.ndarray
    networks: list[SimulatedNetwork]
    brain: Brain
    participants: int
    channels: int
    seed: int

    def epochs(self) -> Iterator[tuple[str, np.ndarray]]:
        """Each participant's name and float32 (trial, channel, time), made when asked for."""
        states, images = np.divmod(np.arange(len(self.trials)), len(self.stimuli))
        basis = epoch_basis(self.times)
        for number in range(1, self.participants + 1):
            rng = np.random.default_rng([self.seed, number])
            data = self.brain.responses(images, states, self.times, self.channels, rng)
            data += epoch_noise(data.shape[:2], basis, rng)
            yield str(number), data

    def experiment(self) -> Experiment:
        """All of it, as the analyses take it."""
        networks = [LayerScores(one.layers, one.family, one.depth, one.seed) for one in self.networks]
        return Experiment(self.stimuli, dict(self.epochs()), networks, tables=self.trials, times=self.times)


def simulate_epochs(
    plant: str = "masking",
    *,
    participants: int = 12,
    objects: int = 8,
    depths: Sequence[int] = (4, 6, 10),
    seeds: int = 3,
    components: int = 20,
    channels: int = SOURCES,
    times: np.ndarray = TIMES,
    snr: float = SNR,
    seed: int = 0,
) -> SimulatedEpochs:
    """Clean epochs and made-up layer scores for 5 categories of `objects` objects on 4 backgrounds.

    `plant` is `masking`, `noise`, `depth` or `null`. A network of depth N has N + 1 layers, which pass from
    a geometry of backgrounds to one of categories. Only the deepest networks get all the way.
    """
    counts = {"participants": participants, "objects": objects, "seeds": seeds}
    for name, count in counts.items():
        check_count(name, count, 1)
    check_count("components", components, 2)
    check_count("channels", channels, 2)
    rng = np.random.default_rng([seed, 0])
    category, exemplar, background = np.array(
        list(product(range(len(CATEGORIES)), range(objects), range(len(BACKGROUNDS))))
    ).T
    thing, cells = category * objects + exemplar, category * len(BACKGROUNDS) + background
    stimuli = pd.DataFrame({"category": np.take(CATEGORIES, category)})
    stimuli["background"] = np.take(BACKGROUNDS, background)
    stimuli.insert(0, "object", stimuli["category"] + [f"_{number + 1:02d}" for number in exemplar])
    stimuli.insert(0, "image", stimuli["object"] + "_" + stimuli["background"])

    def coded(codes: np.ndarray) -> np.ndarray:
        values = rng.standard_normal((codes.max() + 1, _LATENT))
        return (values - values.mean(0))[codes]

    each = np.arange(len(stimuli))
    early, middle, deep = (
        coded(main) + 0.5 * coded(thing) + 0.5 * coded(each) for main in (background, cells, category)
    )

    def layer(level: float) -> np.ndarray:
        mix = [(1 - level) * early, level * (1 - level) * middle, level * deep]
        scores = np.hstack(mix) + 0.15 * rng.standard_normal((len(each), 3 * _LATENT))
        turn = np.linalg.qr(rng.standard_normal((max(components, 3 * _LATENT),) * 2))[0]
        return (scores @ turn[: 3 * _LATENT, :components]).astype(np.float32)

    networks = [
        SimulatedNetwork(
            f"ResNet-{depth}",
            depth,
            number,
            {f"layer{index + 1}": layer((index / max(depths)) ** 2) for index in range(depth + 1)},
        )
        for depth in depths
        for number in range(seeds)
    ]
    trials = pd.DataFrame(product(STATES, stimuli["image"]), columns=["mask", "image"])[["image", "mask"]]
    brain = Brain.planted(plant, early, deep, cells, snr, rng)
    return SimulatedEpochs(stimuli, trials, np.asarray(times), networks, brain, participants, channels, seed)
