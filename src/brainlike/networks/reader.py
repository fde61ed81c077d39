"""Reading taps from image files, on all cores."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from math import prod
from pathlib import Path

import numpy as np
import torch
from torch import nn

from ..core.errors import InputError
from ..core.threads import spread, thread_count
from ..stimuli.images import open_image
from .batch_statistics import batches, use_batch_statistics
from .forms import UnevenBatchError, among_noise, check_products, forms, is_stock
from .loading import Network
from .preprocessing import network_input
from .running import Probe, evaluating, precision, probe, replicate
from .taps import Layers, Tap, choose_taps
from .trace import agree, sample, trace

# Arrays the size of the largest input or output that a forward pass holds at once.
_LIVE_OUTPUTS = 4

Receive = Callable[[Tap, slice, torch.Tensor], None]
"""Sees a tap's units for some of the images, which are on the first axis."""
_Observe = Callable[[Tap, torch.Tensor], None]


class Reader:
    """A network with its taps chosen, for some image files, of which `resized` may hold the pixels.

    It runs in the fastest form that gives what the plain forward pass gave for the first image. With
    `any_order`, a tap's units come in the order in which its first output lay in memory.
    """

    def __init__(
        self,
        network: Network,
        layers: Layers,
        tokens: str,
        paths: Sequence[Path],
        resized: Mapping[Path, np.ndarray] | None = None,
        any_order: bool = False,
    ) -> None:
        self.network, self.paths, self._resized, self._any_order = network, paths, resized or {}, any_order
        self.dtype = np.dtype(np.float64 if precision(network.module) == torch.float64 else np.float32)
        with evaluating(network.module):
            traced = trace(network, open_image(paths[0]))
            self.taps = choose_taps(network, traced, layers, tokens)
        self.input_shape = traced.input_shape
        self.seconds = {tap: thread_count() * tap.call.seconds for tap in self.taps}
        """How long one thread takes over one image, up to each tap. Until `check`, it is a high guess."""
        self._calls = traced.calls[: 1 + max(tap.call.depth for tap in self.taps)]
        largest = max(prod(traced.input_shape), *(prod(call.shape) for call in traced.calls))
        self._image_bytes = _LIVE_OUTPUTS * self.dtype.itemsize * largest
        stock = is_stock(network)
        self._forms = forms(network, traced, [tap.call for tap in self.taps], stock)
        self._checked, self._repeats = False, not stock
        self._sets: Sequence[range] = [range(len(paths))]
        self._template: nn.Module | None = None
        self._axes: dict[Tap, list[int]] = {}
        # Recurrent modules often keep their state on themselves, so no two threads share a replica.
        self._idle: list[Probe] = []

    @property
    def working_bytes(self) -> int:
        passing = thread_count() * self._forms[0].batch * self._image_bytes
        return passing + sum(pixels.nbytes for pixels in self._resized.values())

    def read(self, taps: Sequence[Tap], receive: Receive, advance: Callable[[int], None]) -> None:
        """Show `receive` the taps for all images, from several threads and in no order.

        The check runs beside the first images. If a form fails it, they are shown again: unless `check`
        was called before, what `receive` sees later must replace what it saw earlier.
        """
        self._read(self._sets, taps, receive, advance)

    def check(self) -> None:
        """Settle on a form now, or raise the error that every form gives."""
        if not self._checked:
            self._repeats = True  # Only a second run gives the times, free of setting up.
            self._read([range(1)], [], lambda *_: None, lambda _: None)

    def use_batch_statistics(self, sets: Sequence[range], size: int) -> None:
        """From now on, batch normalisation uses the statistics of batches from within each of the sets."""
        self._forms = [form for form in self._forms if form.batch == 1 and not form.folds]
        self.check()
        use_batch_statistics(self._built(), self.network.name)
        self._forms, self._sets = [replace(self._forms[0], batch=size)], sets
        self._idle.clear()

    def as_array(self, tap: Tap, units: torch.Tensor) -> np.ndarray:
        """(image, unit), in `dtype`."""
        if self._any_order:
            if tap not in self._axes:  # setdefault, so that two threads agree.
                self._axes.setdefault(tap, sorted(range(1, units.ndim), key=units.stride, reverse=True))
            units = units.permute(0, *self._axes[tap])
        return units.reshape(len(units), -1).to("cpu", getattr(torch, self.dtype.name)).numpy(force=True)

    def check_finite(self, tap: Tap, rows: slice, units: np.ndarray) -> None:
        if not (finite := np.isfinite(units).all(1)).all():
            path = self.paths[rows.start + int(finite.argmin())]
            raise InputError(f"{path}: layer {tap.label!r} of {self.network.name} gives NaN or infinity.")

    def _read(
        self, sets: Sequence[range], taps: Sequence[Tap], receive: Receive, advance: Callable[[int], None]
    ) -> None:
        def read(some: slice) -> None:
            for rows, new in work[some]:

                def show(tap: Tap, outputs: torch.Tensor, first: int = rows[0], new: int = new) -> None:
                    if tap in taps:
                        receive(tap, slice(first, first + new), tap.reduce(outputs)[:new])

                replica = self._replica()
                if self._checked or rows[0] > 0:
                    self._run(replica, self._pixels(rows), rows[0], taps, show)
                else:
                    self._run_checked(replica, rows, show)
                self._idle.append(replica)
                advance(new)

        # Having freed a block this large, glibc keeps smaller ones instead of faulting them in anew.
        torch.empty(31_000_000, dtype=torch.uint8, device="cpu")
        with evaluating(self.network.module):
            while True:
                size = self._forms[0].batch
                work = [batch for own in sets for batch in batches(own, size)]
                try:
                    self._built()
                    return spread(read, len(work), size * self._image_bytes)
                except Exception:  # Such as `.view` on a channels-last tensor. A real fault recurs.
                    if self._checked or len(self._forms) == 1:
                        raise
                self._forms, self._template, self._idle, self._axes = self._forms[1:], None, [], {}

    def _built(self) -> nn.Module:
        if self._template is None:
            self._template = self._forms[0].build(self.network.module, self._calls)
        return self._template

    def _replica(self) -> Probe:
        try:
            return self._idle.pop()
        except IndexError:
            return probe(replicate(self._built()), {tap.call.module for tap in self.taps})

    def _pixels(self, rows: Sequence[int]) -> torch.Tensor:
        return network_input(self.network.preprocess, [self.paths[row] for row in rows], self._resized)

    def _run(
        self, replica: Probe, pixels: torch.Tensor, row: int, taps: Sequence[Tap], observe: _Observe
    ) -> None:
        """Show `observe` each tap's outputs, as (image, *the shape of a lone image's output)."""
        if torch.get_num_threads() != 1:  # The setting is per thread; the cores are shared out by image.
            torch.set_num_threads(1)
        waiting = {(tap.call.module, tap.call.number): tap for tap in taps}
        path, count = self.paths[row], len(pixels)

        def observer(name: str, number: int, output: torch.Tensor) -> bool:
            if tap := waiting.pop((name, number), None):
                if count > 1 and (tap.call.shape[:1] != (1,) or output.shape[:1] != (count,)):
                    raise InputError(f"batch_statistics needs images on the first axis of {tap.label!r}.")
                outputs = output[:, None] if count > 1 else output[None]
                if outputs.shape[1:] != tap.call.shape:
                    raise InputError(
                        f"{path}: layer {tap.label!r} has shape {tuple(outputs.shape[1:])} for this image "
                        f"and {tap.call.shape} for the first; preprocess must give all images one size."
                    )
                observe(tap, outputs)
            return not waiting

        replica(pixels, observer)
        for tap in waiting.values():
            raise InputError(f"{path}: layer {tap.label!r} ran for the first image, but not for this one.")

    def _run_checked(self, replica: Probe, rows: Sequence[int], observe: _Observe) -> None:
        """Run the first images, then the very first again, which shows any state that they left behind."""
        samples, count = {}, len(rows)

        def first(tap: Tap, outputs: torch.Tensor) -> None:
            samples[tap] = self._as_traced(tap, outputs[0])
            observe(tap, outputs)

        def again(tap: Tap, outputs: torch.Tensor) -> None:
            self.seconds[tap] = (time.perf_counter() - start) / count
            found = self._as_traced(tap, outputs[min(1, count - 1)])
            if count > 1:
                units = tap.reduce(outputs)
                if not (found.equal(samples[tap]) and bool((units[2:] == units[0]).all())):
                    raise UnevenBatchError

        self._run(replica, self._pixels(rows), 0, self.taps, first)
        if count > 1:
            check_products(self._built(), self._calls, count)
        if count > 1 or self._repeats:
            start, pixels = time.perf_counter(), self._pixels([0])
            self._run(replica, among_noise(pixels, count) if count > 1 else pixels, 0, self.taps, again)
        self._checked = True

    def _as_traced(self, tap: Tap, output: torch.Tensor) -> torch.Tensor:
        """A sample of the first image's output, which must be what the plain forward pass gave."""
        found = sample(output)
        if not agree(found, tap.call.sample):
            raise InputError(
                f"Layer {tap.label!r} of {self.network.name} changes when the same image is shown again: "
                "the module or its preprocessing is random, or keeps state from one image to the next."
            )
        return found
