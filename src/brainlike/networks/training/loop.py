"""The one training loop."""

import math
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from random import Random
from typing import Any

import torch

from ...core.errors import InputError, listing, warn
from ...core.progress import progress
from .batches import Batch, Batches
from .jobs import Job
from .outputs import RunFiles
from .recipes import Recipe
from .state import Position, restore_state, save_state

_STEPS_PER_CHECK = 10
"""Looking at the loss makes the devices wait for each other."""


class Run:
    """One network, from its first step or its last checkpoint to its result."""

    def __init__(
        self,
        job: Job,
        batches: Batches,
        recipe: Recipe,
        settings: dict[str, Any],
        files: RunFiles,
        checkpoint_minutes: float,
        log: Callable[[str], object],
    ) -> None:
        self.job, self.batches, self.recipe, self.settings, self.files = job, batches, recipe, settings, files
        self.devices, self.log, self.interval = job.devices, log, 60 * checkpoint_minutes
        self.position, self.best = (
            restore_state(files.state, job) if files.state.exists() else (Position(), {})
        )
        self.unreadable: dict[str, str] = {}
        self.saved_at = self.drawn_at = time.monotonic()

    def complete(self) -> None:
        position = self.position
        if position.epoch or position.step:
            self._say(f"resuming after {position.epoch} epochs and {position.step} steps")
        while position.epoch < self.recipe.epochs:
            scores = self._train_epoch() | self._validate()
            self._check_finite(list(scores.values()))
            rate = self.recipe.rate_at(position.epoch)
            position.epoch, position.step, position.sums = position.epoch + 1, 0, []
            position.curves.append({"epoch": position.epoch, "rate": rate, **scores})
            if self.recipe.keep == "best" and self._kept() is position.curves[-1]:
                weights = self.job.network.module.state_dict()
                self.best = {name: value.to("cpu", copy=True) for name, value in weights.items()}
            self._save()
            self._say(f"epoch {position.epoch}/{self.recipe.epochs}: {self.job.summary(scores)}")
            if position.epoch < self.recipe.epochs and time.monotonic() - self.drawn_at > self.interval:
                self._draw()
        self._finish()

    def _train_epoch(self) -> dict[str, float]:
        job, position, steps, device = self.job, self.position, self.batches.steps, self.devices.device
        for module in job.modules.values():
            module.train()
        position.sums = position.sums or [0.0] * len(job.TRAINING)
        recent = torch.zeros(len(job.TRAINING), device=device)
        bar = progress(f"{self.files.name}, epoch {position.epoch + 1}", steps)
        with bar if self.devices.rank == 0 else nullcontext(lambda amount: None) as advance:
            advance(position.step)
            for batch, weight in self.batches.training(position.epoch, position.step):
                for optimiser in job.optimisers.values():
                    optimiser.param_groups[0]["lr"] = self.recipe.rate_at(
                        position.epoch + position.step / steps
                    )
                place = f"{self.settings['seed']} {position.epoch} {position.step} {self.devices.rank}"
                self.devices.seed(Random(place).getrandbits(63))
                recent += weight * job.step(*self._received(batch), weight)
                position.step += 1
                advance(1)
                if position.step % _STEPS_PER_CHECK == 0 or position.step == steps:
                    self._check(recent)
                    recent.zero_()
        return {name: total / steps for name, total in zip(job.TRAINING, position.sums, strict=True)}

    def _check(self, recent: torch.Tensor) -> None:
        """Pool the scores since the last check, and save if that is due in any process."""
        position, overdue = self.position, time.monotonic() - self.saved_at >= self.interval
        *sums, due = self.devices.total(torch.cat([recent, recent.new_tensor([overdue])])).tolist()
        self._check_finite(sums)
        position.sums = [old + new / self.devices.count for old, new in zip(position.sums, sums, strict=True)]
        if due and position.step < self.batches.steps:
            self._save()

    @torch.no_grad()
    def _validate(self) -> dict[str, float]:
        job = self.job
        self.devices.share_buffers(job.network.module.eval())
        sums = torch.zeros(len(job.VALIDATION) + 1, dtype=torch.float64, device=self.devices.device)
        for batch in self.batches.validation():
            pixels, labels = self._received(batch)
            if len(labels):
                sums[:-1] += len(labels) * job.validate(pixels, labels).double()
                sums[-1] += len(labels)
        *totals, count = self.devices.total(sums).tolist()
        if count == 0:
            raise InputError(f"No validation image can be read. {next(iter(self.unreadable.values()), '')}")
        scores = {name: total / count for name, total in zip(job.VALIDATION, totals, strict=True)}
        return scores | {"validation_images": int(count)}

    def _received(self, batch: Batch) -> tuple[torch.Tensor, torch.Tensor]:
        for path, cause in batch.unreadable.items():
            if path not in self.unreadable and path not in self.position.unreadable:
                self.unreadable[path] = cause
                warn(f"{cause} Training goes on without it.")
        device = self.devices.device
        return batch.pixels.to(device, non_blocking=True), batch.labels.to(device, non_blocking=True)

    def _check_finite(self, scores: list[float]) -> None:
        if not all(map(math.isfinite, scores)):
            raise InputError(
                f"{self.files.name}: the loss is no longer finite in epoch {self.position.epoch + 1}; "
                f"try a rate below {self.recipe.rate:g}."
            )

    def _kept(self) -> dict[str, float]:
        curves = self.position.curves
        return max(curves, key=self.job.merit) if self.recipe.keep == "best" else curves[-1]

    def _save(self) -> None:
        for found in self.devices.from_all(self.unreadable):
            self.position.unreadable |= found
        if self.devices.rank == 0:
            save_state(self.files.state, self.job, self.settings, self.position, self.best)
            self.files.write_logs(self.position.curves, self.position.unreadable)
        self.saved_at = time.monotonic()

    def _draw(self) -> None:
        if self.devices.rank == 0:
            self.files.draw(self.job, self.position.curves, self.batches)
        self.drawn_at = time.monotonic()

    def _finish(self) -> None:
        job, position, kept = self.job, self.position, self._kept()
        if self.best:
            job.network.module.load_state_dict(self.best)
        record = {
            "settings": self.settings,
            "kept_epoch": kept["epoch"],
            "curves": position.curves,
            "unreadable": sorted(position.unreadable),
            "processes": self.devices.count,
            "device": self.devices.device.type,
            "precision": self.devices.precision,
        }
        self._draw()
        if self.devices.rank > 0:
            return
        self.files.write_logs(position.curves, position.unreadable)
        replace(job.network, record=record).save(self.files.result)
        self.files.tidy()
        if self.recipe.keep == "best":
            self._say(
                f"kept epoch {kept['epoch']}: {job.summary(kept)}. It was chosen on the validation images, "
                "so that score is optimistic."
            )
        if position.unreadable:
            names = listing(sorted(position.unreadable), 3)
            self._say(f"{len(position.unreadable)} unreadable: {names}; see {self.files.unreadable}")
        self._say(f"wrote {self.files.result}")

    def _say(self, message: str) -> None:
        self.log(f"{self.files.name}: {message}")
