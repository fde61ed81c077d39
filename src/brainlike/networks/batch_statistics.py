"""Batch normalisation by the statistics of the current batch, as the released pix2pix code has it."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import nn
from torch.nn.modules.batchnorm import _BatchNorm

from ..core.errors import InputError


def use_batch_statistics(replica: nn.Module, name: str) -> None:
    """Drop the stored statistics, in place; evaluation mode then uses the batch's. Dropout stays off."""
    norms = [part for part in replica.modules() if isinstance(part, _BatchNorm)]
    if not norms:
        raise InputError(f"{name} has no batch normalisation, so batch_statistics would change nothing.")
    for norm in norms:
        norm.running_mean = norm.running_var = None
        norm.register_forward_pre_hook(_double_lone_value)
        norm.register_forward_hook(_undo_doubling, prepend=True)


def _double_lone_value(norm: Any, inputs: tuple[torch.Tensor, ...]) -> tuple[torch.Tensor, ...]:
    """PyTorch refuses one value per channel. Less its own mean it is zero, as two zeros are."""
    values = inputs[0]
    norm.doubled = values.numel() == values.shape[1]
    return (values.new_zeros(2, *values.shape[1:]), *inputs[1:]) if norm.doubled else inputs


def _undo_doubling(norm: Any, inputs: Any, output: torch.Tensor) -> torch.Tensor:
    return output[:1] if norm.doubled else output


def batches(rows: range, size: int) -> Iterator[tuple[list[int], int]]:
    """Each batch's rows, and how many of them are new: the first rows fill up a short last batch."""
    for start in range(0, len(rows), size):
        yield [rows[(start + i) % len(rows)] for i in range(size)], min(size, len(rows) - start)


def batch_note(size: int) -> str:
    if size == 1:
        return "Batch normalisation used each image's own statistics (batch size 1)."
    return (
        f"Batch normalisation used the statistics of batches of {size} images in order, so an image's "
        "features depend on the others in its batch."
    )
