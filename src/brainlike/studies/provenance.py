"""The digests of what a study read, for its report and `results.nc`."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from .engine.engine import Engine
from .engine.steps import Step
from .network_plan import NetworkFacts
from .study_file import Study


def input_hashes(
    study: Study,
    engine: Engine,
    steps: Sequence[Step],
    *,
    images: Path,
    pixels: str,
    networks: Iterable[NetworkFacts],
    tables: Iterable[Path | None] = (),
) -> dict[str, str]:
    """SHA-256, by input. `pixels` is that of the `images`; `tables` were read before the `steps`."""
    read = {path: engine.digests.of(path)[0] for path in tables if path} | engine.inputs(steps)
    return {
        f"names and pixels of the images in {study.as_written(images)}": pixels,
        **{study.as_written(path): digest for path, digest in read.items() if path != images},
        **{f"weights of {one.name}": one.weights_sha256 for one in networks},
    }
