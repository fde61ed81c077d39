"""The command line. It only parses arguments; each command imports its work when it runs."""

import sys
import warnings
from collections.abc import Sequence
from typing import Annotated, Any

import typer
from typer import Option

from .. import __version__
from ..core.errors import InputError, StudyError, cause
from ..core.memory import collect_garbage_rarely
from .compare import compare
from .examples import demo, fetch
from .prf import prf
from .simulate import simulate
from .stimuli import stimuli
from .studies import cache, init, run
from .train import train

app = typer.Typer(
    add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False
)
for _command in (compare, init, run, cache, train, prf, fetch, demo):
    app.command()(_command)
app.add_typer(simulate, name="simulate")
app.add_typer(stimuli, name="stimuli")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"brainlike {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Does a neural network see as the brain does?

    To see it work: brainlike demo. For your own data: brainlike init compare.
    """


def _say(kind: str, message: object) -> None:
    print(f"{kind}: {' '.join(str(message).splitlines())}", file=sys.stderr)


def _show_warning(message: Warning | str, *where: Any, **more: Any) -> None:
    _say("Warning", message)


def main(arguments: Sequence[str] | None = None) -> None:
    collect_garbage_rarely()
    with warnings.catch_warnings():
        warnings.showwarning = _show_warning
        try:
            app(arguments, prog_name="brainlike")
        except (InputError, OSError) as error:
            for problem in error.problems if isinstance(error, StudyError) else [cause(error)]:
                _say("Error", problem)
            sys.exit(1)
