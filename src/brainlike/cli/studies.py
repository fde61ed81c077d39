"""Commands on study files."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..core.errors import check_choice
from ..studies.kinds import KINDS, write_template
from .printing import show


def init(
    kind: Annotated[str, Argument(metavar="STUDY", help=f"One of: {', '.join(KINDS)}.")],
    path: Annotated[Path, Argument(metavar="[PATH]", help="A .toml file or a folder.")] = Path("study.toml"),
) -> None:
    """Write a commented study file to fill in."""
    written = write_template(kind, path)
    show(f"Wrote {written}. Edit it, then: brainlike run {written}")


def run(
    study: Annotated[Path, Argument(metavar="STUDY.toml", help="A study file, such as init writes.")],
    out: Annotated[Path | None, Option(metavar="DIR", help="Instead of the study file's own.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Check it; list the steps and costs.")] = False,
    workers: Annotated[int | None, Option(min=1, help="Cores to use here; by default, all.")] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler.")] = None,
) -> None:
    """Run a study file. What is cached is not computed again."""
    from ..studies import runner

    place = {name: value for name, value in {"workers": workers, "scheduler": scheduler}.items() if value}
    settings = runner.load_study(study, place)
    if dry_run:
        show(runner.dry_run_text(settings, out))
    else:
        show(runner.run_settings(settings, out))


def cache(
    action: Annotated[str, Argument(metavar="[show|clear]", help="What to do with it.")] = "show",
    clear: Annotated[bool, Option("--clear", help="The same as the action clear.")] = False,
    study: Annotated[Path | None, Option(metavar="STUDY.toml", help="The cache that it names.")] = None,
) -> None:
    """Show the size of the cache of steps, or clear it."""
    from ..studies import runner

    check_choice("The action", action, ("show", "clear"))
    store = runner.cache_of(study)
    count, size = store.size()
    if clear or action == "clear":
        store.clear()
    done = "Removed" if clear or action == "clear" else "There are"
    show(f"{done} {count} entries, {size / 1e6:,.1f} MB, in {store.folder}")
