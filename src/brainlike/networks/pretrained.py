"""Trained weights by their timm name."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import timm
import torch
from huggingface_hub import try_to_load_from_cache
from torch import nn
from torch.overrides import TorchFunctionMode

from ..core.errors import InputError, suggestion
from .failures import one_line

_RANDOM_FILLS = ("uniform_", "normal_", "kaiming_uniform_", "trunc_normal_")


def load_pretrained(name: str) -> tuple[str, nn.Module]:
    """The full name, with the tag of its weights, and the trained module."""
    name = _full_name(name)
    config: Any = timm.get_pretrained_cfg(name)
    overlay = {}
    if config.hf_hub_id and not config.hf_hub_filename:
        # Left to itself, the hub's client asks the server about weights that it already has.
        cached = try_to_load_from_cache(config.hf_hub_id, "model.safetensors")
        overlay = {"file": cached, "custom_load": False} if isinstance(cached, str) else {}
    try:
        with torch.random.fork_rng(devices=[]), _NoRandomWeights():
            return name, timm.create_model(name, pretrained=True, pretrained_cfg_overlay=overlay).eval()
    except Exception as error:  # The hub, its HTTP client and the file readers share no error class.
        raise InputError(
            f"{name}: its weights could not be downloaded or read ({one_line(error)})."
        ) from error


def _full_name(name: str) -> str:
    trained = timm.list_pretrained()
    if name in trained:
        return name
    if timm.is_model(name) and "." not in name:
        config = timm.get_pretrained_cfg(name)
        if config is None or not config.has_weights:
            raise InputError(f"timm has no trained weights for {name!r}. {suggestion(name, trained)}")
        return f"{name}.{config.tag}" if config.tag else name
    if Path(name).is_file():
        raise InputError(f"Unknown network {name!r}. To load the file of that name, write ./{name}.")
    architecture = name.partition(".")[0]
    near = [known for known in trained if known.partition(".")[0] == architecture]
    known = near or (trained if "." in name else timm.list_models(pretrained=True, include_tags=False))
    raise InputError(f"Unknown network {name!r}. {suggestion(name, known)}")


class _NoRandomWeights(TorchFunctionMode):
    """Fill parameters with NaN in place of random values.

    That saves seconds, and a layer that the weights leave out cannot pass for a trained one.
    """

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if getattr(func, "__name__", "") in _RANDOM_FILLS:
            target = args[0] if args else kwargs["tensor"]
            if isinstance(target, nn.Parameter):
                target.detach().fill_(torch.nan)
                return target
        return func(*args, **kwargs)
