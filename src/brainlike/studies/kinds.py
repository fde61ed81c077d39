"""The kinds of study. Each is a package with `plan.Settings`, `plan.plan` and a file in `templates`."""

from pathlib import Path

from ..core.atomic import replacing_file
from ..core.errors import InputError, check_choice

KINDS = ("compare", "masking", "occlusion")


def write_template(kind: str, path: Path) -> Path:
    """Write a commented study file to `path`, or to `study.toml` in that folder."""
    check_choice("The study", kind, KINDS)
    target = path if path.suffix.lower() == ".toml" else path / "study.toml"
    if target.exists():
        raise InputError(f"{target}: exists already; give another name.")
    with replacing_file(target) as draft:
        draft.write_bytes((Path(__file__).with_name("templates") / f"{kind}.toml").read_bytes())
    return target
