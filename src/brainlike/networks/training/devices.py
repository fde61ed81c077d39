"""The hardware and the processes that share one model, through accelerate."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from accelerate.utils import broadcast, gather_object
from torch import nn

from ...core.errors import InputError, check_choice, check_count
from ...core.threads import thread_count
from .speed import reusing_memory

_MOST_WORKERS = 16


class Devices:
    def __init__(self, device: str = "auto", precision: str = "auto", workers: int | None = None) -> None:
        check_choice("device", device, ("auto", "cpu", "cuda"))
        check_choice("precision", precision, ("auto", "float32", "bfloat16", "float16"))
        if device == "cuda" and not torch.cuda.is_available():
            raise InputError("device is 'cuda', but PyTorch finds no CUDA device here.")
        cuda = device != "cpu" and torch.cuda.is_available()
        # Without cpu=True, each process of torchrun would train a model of its own. Precision is set
        # here and not there, where the first call would fix it for the life of the process.
        self._accelerator = Accelerator(
            cpu=not cuda,
            mixed_precision="no",
            kwargs_handlers=[DistributedDataParallelKwargs(broadcast_buffers=False)],
        )
        self.device: torch.device = self._accelerator.device
        if (self.device.type == "cuda") != cuda:
            raise InputError(f"accelerate has bound this process to {self.device}; start another to change.")
        self.rank: int = self._accelerator.process_index
        self.count: int = self._accelerator.num_processes
        self.precision = _fastest_precision(cuda) if precision == "auto" else precision
        if workers is None:  # On the CPU, threads decode between steps, when the cores are free.
            neighbours = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
            workers = min(thread_count() // neighbours, _MOST_WORKERS) if cuda else 0
        check_count("workers", workers, 0)
        self.workers = workers

    def place(self, module: nn.Module) -> nn.Module:
        """Move it to the device. Returns what to call in training, which pools the gradients."""
        module.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        return self._accelerator.prepare_model(module)

    def autocast(self) -> AbstractContextManager[Any]:
        if self.precision == "float32":
            return torch.autocast(self.device.type, enabled=False)
        return torch.autocast(self.device.type, getattr(torch, self.precision))

    def scaler(self) -> torch.amp.GradScaler:
        return torch.amp.GradScaler(self.device.type, enabled=self.precision == "float16")

    def seed(self, value: int) -> None:
        """Only the generators in use: `torch.manual_seed` would queue work for every absent back end."""
        torch.default_generator.manual_seed(value)
        if self.device.type == "cuda":
            torch.cuda.manual_seed(value)

    def total(self, values: torch.Tensor) -> torch.Tensor:
        return self._accelerator.reduce(values, "sum")

    def from_all(self, value: Any) -> list[Any]:
        return gather_object([value])

    def share_buffers(self, module: nn.Module) -> None:
        """Give every process the first one's batch-norm statistics, which are the ones saved."""
        broadcast(list(module.buffers()))

    @contextmanager
    def session(self) -> Iterator[None]:
        """One model's training, which leaves the caller's random state and settings as they were."""
        tuning, torch.backends.cudnn.benchmark = torch.backends.cudnn.benchmark, True
        try:
            own_devices = [self.device] if self.device.type == "cuda" else []
            with torch.random.fork_rng(own_devices), torch.enable_grad(), reusing_memory():
                yield
        finally:
            torch.backends.cudnn.benchmark = tuning
            self._accelerator._models.clear()
        self.wait()

    def wait(self) -> None:
        self._accelerator.wait_for_everyone()


def _fastest_precision(cuda: bool) -> str:
    if cuda:
        return "bfloat16" if torch.cuda.is_bf16_supported(including_emulation=False) else "float16"
    return "bfloat16" if torch.cpu._is_avx512_bf16_supported() else "float32"
