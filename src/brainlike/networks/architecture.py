"""What the package's own networks know about themselves."""

from typing import Any

from torch import nn

from .preprocessing import Preprocessing


class Architecture(nn.Module):
    name: str
    preprocessing: Preprocessing
    default_layers: tuple[str, ...]
    """Names or patterns of the taps that its paper analyses."""

    def arguments(self) -> dict[str, Any]:
        """What its class needs to build it again, as JSON values."""
        raise NotImplementedError
