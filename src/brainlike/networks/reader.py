"""Reading taps from image files, from any number of threads."""

import time
from collections.abc import Callable, Sequence
from math import prod
from pathlib import Path

import numpy as np
import torch
from torch import nn

from ..core.errors import InputError
from ..stimuli.images import open_image
from .batch_statistics import use_batch_statistics
from .convolutions import speed_up_convolutions
from .loading import Network
from .running import Probe, device, evaluating, precision, probe, replicate
from .taps import Layers, Tap, choose_taps
from .trace import sample, trace

# Of a layer's largest value: far above float32 rounding, far below any change in what is computed.
_AGREEMENT = 1e-4
# Arrays the size of the largest output that a forward pass holds at once.
_LIVE_OUTPUTS = 4

Receive = Callable[[Tap, Sequence[torch.Tensor]], None]


class Reader:
    """A network with its taps chosen, and tried on the `example` image.

    With `any_order`, a tap's units come in the order in which its first output lay in memory.
    """

    def __init__(
        self, network: Network, layers: Layers, tokens: str, example: Path, any_order: bool = False
    ) -> None:
        self._any_order = any_order
        self._axes: dict[Tap, list[int]] = {}
        self.network = network
        self.seconds: dict[Tap, float] = {}
        """How long one thread took from the example's file to each tap."""
        self.dtype = np.dtype(np.float64 if precision(network.module) == torch.float64 else np.float32)
        # Recurrent modules often keep their state on themselves, so no two threads share a replica.
        self._idle: list[Probe] = []
        with evaluating(network.module):
            traced = trace(network, open_image(example))
            self.taps = choose_taps(network, traced, layers, tokens)
            self._template = self._checked_replica(example)
        self.input_shape = traced.input_shape
        self.image_bytes = _LIVE_OUTPUTS * self.dtype.itemsize * max(prod(c.shape) for c in traced.calls)

    def read(self, path: Path, taps: Sequence[Tap], receive: Callable[[Tap, torch.Tensor], None]) -> None:
        """Show `receive` each tap's units for one image, as a flat tensor. Call it inside `evaluating`."""
        self.read_batch([path], taps, lambda tap, outputs: receive(tap, self.flat(tap, outputs[0])))

    def read_batch(self, paths: Sequence[Path], taps: Sequence[Tap], receive: Receive) -> None:
        """Run images through together, and show `receive` each tap's units for each, not yet flat."""
        try:
            replica = self._idle.pop()
        except IndexError:
            replica = self._probe(self._template)
        self._run(replica, paths, taps, lambda tap, outputs: receive(tap, [*map(tap.reduce, outputs)]))
        self._idle.append(replica)

    def flat(self, tap: Tap, units: torch.Tensor) -> torch.Tensor:
        if self._any_order:
            if tap not in self._axes:  # setdefault, so that two threads agree.
                self._axes.setdefault(tap, sorted(range(units.ndim), key=units.stride, reverse=True))
            units = units.permute(self._axes[tap])
        return units.reshape(-1)

    def use_batch_statistics(self) -> None:
        """From now on, batch normalisation uses the statistics of the images that are read together."""
        use_batch_statistics(self._template, self.network.name)
        self._idle.clear()

    def _probe(self, template: nn.Module) -> Probe:
        return probe(replicate(template), {tap.call.module for tap in self.taps})

    def _run(self, replica: Probe, paths: Sequence[Path], taps: Sequence[Tap], receive: Receive) -> None:
        if torch.get_num_threads() != 1:  # The setting is per thread; the cores are shared out by image.
            torch.set_num_threads(1)
        waiting = {(tap.call.module, tap.call.number): tap for tap in taps}
        path = paths[0]

        def observer(name: str, number: int, output: torch.Tensor) -> bool:
            if tap := waiting.pop((name, number), None):
                if len(paths) > 1 and (tap.call.shape[:1] != (1,) or output.shape[:1] != (len(paths),)):
                    raise InputError(f"batch_statistics needs images on the first axis of {tap.label!r}.")
                outputs = output.split(1) if len(paths) > 1 else (output,)
                if outputs[0].shape != tap.call.shape:
                    raise InputError(
                        f"{path}: layer {tap.label!r} has shape {tuple(outputs[0].shape)} for this image and "
                        f"{tap.call.shape} for the first; preprocess must give all images one size."
                    )
                receive(tap, outputs)
            return not waiting

        replica(self._pixels(paths), observer)
        for tap in waiting.values():
            raise InputError(f"{path}: layer {tap.label!r} ran for the first image, but not for this one.")

    def _pixels(self, paths: Sequence[Path]) -> torch.Tensor:
        images = [torch.as_tensor(self.network.preprocess(open_image(path))) for path in paths]
        for path, image in zip(paths, images, strict=True):
            if image.shape != images[0].shape:
                raise InputError(f"{path}: unlike {paths[0]}; preprocess must give all images one size.")
        return torch.stack(images) if len(images) > 1 else images[0][None]

    def _checked_replica(self, example: Path) -> nn.Module:
        """The fastest form of the module that gives what its plain forward pass gave."""
        if device().type == "cpu" and self.dtype == np.float32:
            fast = replicate(self.network.module)
            speed_up_convolutions(fast)
            try:
                self._check_repeatable(fast, example)
                return fast
            except Exception:  # Such as `.view` on a channels-last tensor. A real fault recurs below.
                pass
        plain = replicate(self.network.module)
        self._check_repeatable(plain, example)
        return plain

    def _check_repeatable(self, template: nn.Module, example: Path) -> None:
        def compare(tap: Tap, outputs: Sequence[torch.Tensor]) -> None:
            self.seconds[tap] = time.perf_counter() - start
            expected, found = tap.call.sample.double(), sample(outputs[0]).double()
            slack = _AGREEMENT * float(expected.nan_to_num(0, 0, 0).abs().max())
            if not torch.allclose(found, expected, rtol=0, atol=slack, equal_nan=True):
                raise InputError(
                    f"Layer {tap.label!r} of {self.network.name} changes when the same image is shown again: "
                    "the module or its preprocessing is random, or keeps state from one image to the next."
                )

        replica = self._probe(template)
        for _ in range(2):  # Only a second run shows state that the first left behind.
            start = time.perf_counter()
            self._run(replica, [example], self.taps, compare)
        self._idle.append(replica)
