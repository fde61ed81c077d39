"""The setting in which a simulation trains its networks."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from ..core.threads import thread_limit


@contextmanager
def training_room(parent: Path) -> Iterator[Path]:
    """Yield a passing folder in `parent` for the training images, and keep to one thread meanwhile.

    More threads do not speed up such small networks, and would make their weights depend on the cores.
    """
    with TemporaryDirectory(dir=parent) as folder, thread_limit(1), ExitStack() as restore:
        restore.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(1)
        yield Path(folder)
