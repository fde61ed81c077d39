"""The files of one run."""

import csv
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from ...core.atomic import remove_scratch, replacing_file, replacing_in
from ...core.errors import InputError
from ..checkpoints import SUFFIX, read_checkpoint
from .batches import Batches
from .jobs import Inpainting, Job

_PICTURES = 8


@dataclass(frozen=True)
class RunFiles:
    out: Path
    name: str
    figures: bool

    @property
    def result(self) -> Path:
        """It exists only once the run is complete, so a half-trained network is never analysed by mistake."""
        return self.out / f"{self.name}{SUFFIX}"

    @property
    def folder(self) -> Path:
        return self.out / self.name

    @property
    def state(self) -> Path:
        return self.folder / f"unfinished{SUFFIX}"

    @property
    def unreadable(self) -> Path:
        return self.folder / "unreadable.txt"

    def check(self, settings: dict[str, Any]) -> None:
        """Refuse to replace or continue a run that had other settings."""
        path = self.result if self.result.exists() else self.state
        if not path.exists():
            return
        stored = read_checkpoint(path, state=False).record.get("settings", {})
        if differing := [key for key, value in settings.items() if stored.get(key) != value]:
            key = differing[0]
            cause = {"images": "other images", "start": "other starting weights"}.get(
                key, f"{key} {stored.get(key)}, not {settings[key]}"
            )
            raise InputError(f"{path}: was trained with {cause}; give another output folder, or delete it.")

    def tidy(self) -> None:
        """Remove what only served to resume, and drafts that a kill cut short."""
        self.state.unlink()
        remove_scratch(self.folder)

    def write_logs(self, curves: list[dict[str, float]], unreadable: dict[str, str]) -> None:
        if curves:
            with replacing_file(self.folder / "curves.csv") as draft, draft.open("w", newline="") as file:
                table = csv.DictWriter(file, curves[0])
                table.writeheader()
                table.writerows(curves)
        if unreadable:
            with replacing_file(self.unreadable) as draft:
                lines = "".join(f"{unreadable[path]}\n" for path in sorted(unreadable))
                draft.write_text(lines, "utf-8", "backslashreplace")
        else:
            self.unreadable.unlink(missing_ok=True)

    @torch.no_grad()
    def draw(self, job: Job, curves: list[dict[str, float]], batches: Batches) -> None:
        if not self.figures:
            return
        from matplotlib.figure import Figure

        from ...plot.curves import plot_curves
        from ...plot.export import export

        panels = {
            title: {label: [row[column] for row in curves] for label, column in lines.items()}
            for title, lines in job.CURVES.items()
        }
        with replacing_in(self.folder) as folder:
            export(plot_curves(panels, self.name, Figure()), folder, "curves")
            if isinstance(job, Inpainting) and len(targets := batches.sample(_PICTURES).pixels):
                from ...plot.inpainting import plot_inpainting

                job.network.module.eval()
                outputs = job.painted(targets.to(job.devices.device)).round().byte().cpu()
                figure = plot_inpainting(
                    job.occluded(targets).numpy(), outputs.numpy(), targets.numpy(), figure=Figure()
                )
                export(figure, folder, "pictures")
