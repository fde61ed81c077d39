"""The further files that opening one file reads."""

import re
from glob import escape
from pathlib import Path

from ...brain.eeg.bids import sidecars
from ...brain.fmri.bids import sidecars as run_sidecars

_SAME_STEM = {".set": [".fdt"], ".hdr": [".img"], ".img": [".hdr"], ".vhdr": [".vmrk", ".eeg", ".dat"]}


def companions(path: Path) -> list[Path]:
    suffix = path.suffix.lower()
    found = [path.with_suffix(other) for other in _SAME_STEM.get(suffix, [])] + sidecars(path)
    found += run_sidecars(path)
    if suffix == ".vhdr":
        names = re.findall(r"(?im)^(?:Data|Marker)File=(.+?)\s*$", path.read_text("utf-8", "replace"))
        found += [path.with_name(Path(name).name) for name in names]
    if suffix == ".fif":  # MNE cuts files of over 2 GB into numbered parts.
        for pattern in (
            f"{escape(path.stem)}-[0-9]*.fif",
            re.sub(r"split-\d+", "split-*", escape(path.name)),
        ):
            found += path.parent.glob(pattern)
    return sorted({file for file in found if file != path and file.is_file()})
