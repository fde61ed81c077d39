"""Batches whose content follows from the seed, the epoch and the step, whoever loads them and when."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch.utils.data import DataLoader, Dataset, get_worker_info

from ...core.errors import InputError
from ...core.memory import budget
from ...core.threads import spread
from ...stimuli.images import open_image
from .devices import Devices
from .examples import Example, Examples
from .views import View

_STAND_INS = 50
"""Unreadable images in a row that mean the disk is gone, rather than that a file is damaged."""


class Batch(NamedTuple):
    pixels: torch.Tensor
    """uint8 (image, y, x, channel)."""
    labels: torch.Tensor
    wanted: int
    """The images asked for; more than those present where some could not be read."""
    unreadable: dict[str, str]
    """The cause, by path."""


class Decoder:
    """Keeps as many decoded images as fit in a quarter of the memory budget."""

    def __init__(self) -> None:
        self._kept: dict[Path, Image.Image] = {}
        self._room = budget() // 4

    def __call__(self, path: Path) -> Image.Image:
        if path in self._kept:
            return self._kept[path]
        image = open_image(path)
        if self._room > 0 and get_worker_info() is None:
            self._room -= 4 * image.width * image.height
            self._kept[path] = image
        return image


class Batches:
    """This process's share of every batch."""

    def __init__(
        self, examples: Examples, view: View, decoder: Decoder, batch_size: int, seed: int, devices: Devices
    ) -> None:
        self._examples, self._seed, self._devices = examples, seed, devices
        self._view, self._decoder, self._batch_size = view, decoder, batch_size
        count = len(examples.training)
        # Batches are evened out, since a small last one would upset the batch-norm statistics.
        self.steps = min(-(-count // batch_size), count // (2 * devices.count))

    def training(self, epoch: int, first_step: int) -> Iterator[tuple[Batch, float]]:
        """Each with the weight that makes the mean over processes the mean over the whole batch."""
        order = np.random.default_rng([self._seed, epoch]).permutation(len(self._examples.training))
        wholes = np.array_split(order, self.steps)[first_step:]
        shares = [whole[self._devices.rank :: self._devices.count] for whole in wholes]
        batches = self._load(self._examples.training, shares, f"{self._seed} {epoch}")
        for batch, whole in zip(batches, wholes, strict=True):
            if len(batch.labels) < batch.wanted:
                last = list(batch.unreadable.values())[-1]
                raise InputError(f"{_STAND_INS} training images in a row were unreadable; the last: {last}")
            yield batch, batch.wanted * self._devices.count / len(whole)

    def validation(self) -> Iterator[Batch]:
        own = np.arange(len(self._examples.validation))[self._devices.rank :: self._devices.count]
        size = max(16, self._batch_size // self._devices.count)
        return self._load(self._examples.validation, [own[i : i + size] for i in range(0, len(own), size)])

    def sample(self, count: int) -> Batch:
        """Validation images from across the set."""
        spaced = np.linspace(0, len(self._examples.validation) - 1, count).astype(int)
        return self._reader(self._examples.validation, [np.unique(spaced)], None)[0]

    def _reader(self, part: list[Example], shares: list[np.ndarray], seed: str | None) -> "_Reader":
        return _Reader(part, self._examples.classes, shares, self._view, self._decoder, seed)

    def _load(
        self, part: list[Example], shares: list[np.ndarray], seed: str | None = None
    ) -> Iterator[Batch]:
        return iter(
            DataLoader(
                self._reader(part, shares, seed),
                batch_size=None,
                num_workers=min(self._devices.workers, len(shares)),
                pin_memory=self._devices.device.type == "cuda",
            )
        )


class _Reader(Dataset[Batch]):
    """With a `seed`, views are random and another image stands in for an unreadable one."""

    def __init__(
        self,
        examples: list[Example],
        classes: Sequence[str],
        shares: list[np.ndarray],
        view: View,
        decoder: Decoder,
        seed: str | None,
    ) -> None:
        self.examples, self.shares, self.view, self.decoder, self.seed = examples, shares, view, decoder, seed
        self.positions = {name: index for index, name in enumerate(classes or [""])}

    def __len__(self) -> int:
        return len(self.shares)

    def __getitem__(self, step: int) -> Batch:
        indices, size = self.shares[step].tolist(), self.view.preprocessing
        pixels = np.empty((len(indices), size.height, size.width, 3), np.uint8)
        labels, unreadable = np.full(len(indices), -1, np.int64), {}

        def read(part: slice) -> None:
            for row in range(part.start, part.stop):
                example = self.examples[indices[row]]
                random = None if self.seed is None else Random(f"{self.seed} {indices[row]}")
                for _ in range(_STAND_INS):
                    try:
                        image = self.decoder(example.path)
                    except InputError as error:
                        unreadable[str(example.path)] = str(error)
                        if random is None:
                            break
                        example = random.choice(self.examples)
                    else:
                        pixels[row] = np.asarray(self.view(image, random))
                        labels[row] = self.positions[example.label]
                        break

        if get_worker_info() is None:
            spread(read, len(indices), 4 * pixels[0].size)
        else:
            read(slice(0, len(indices)))
        present = labels >= 0
        return Batch(
            torch.from_numpy(pixels[present]), torch.from_numpy(labels[present]), len(indices), unreadable
        )
