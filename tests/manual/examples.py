"""Runs the Python, shell and TOML blocks of a page of the manual."""

import ast
import inspect
import re
import shlex
import tomllib
import warnings
from functools import reduce
from pathlib import Path

import pytest
import typer
from manual import given
from manual.networks import stand_in
from manual.pages import PAGES, ROOT, blocks, commands, text

import brainlike as bl
from brainlike.cli import app, main
from brainlike.studies import runner

PARSED_ONLY = {
    "make ": "runs this suite, or the demo",
    "pip install": "downloads",
    "brainlike fetch": "downloads",
    "instances_train2017.json --out": "needs COCO",
    "brainlike demo": "takes minutes",
    "brainlike train": "takes minutes to days",
    "bl.networks.train(": "takes minutes",
    "brainlike simulate": "takes a minute; the session's fixtures are its tiny form",
    "bl.simulate_masking(": "the same",
    "bl.simulate_occlusion(": "the same",
    "brainlike run sim/": "needs that simulation",
    "brainlike run mine/": "needs the template filled in",
    "scheduler = ": "needs a cluster",
    "[execution.slurm]": "needs a cluster",
    "ppnDEF": "needs the authors' data",
    "lost = ": "needs recordings with those faults",
}
"""What holds one of these is checked against the real command line, signatures or settings, and not run."""
SMALLER = {
    "stimuli masking": "--size 48 --mask-pool 5 --participants 1",
    "stimuli occlusion": "--width 64",
    "compare": "--n-boot 20",
}
"""Options added to commands, to keep the test short."""
COMMAND_LINE = typer.main.get_command(app)


def is_run(code):
    return not any(mark in code for mark in PARSED_ONLY)


def public(name):
    return reduce(getattr, name.split(".")[1:], bl)


def subcommand(words):
    """The command that the first words name, and the rest of them."""
    command, words = COMMAND_LINE, list(words)
    while words and words[0] in getattr(command, "commands", {}):
        command = command.commands[words.pop(0)]
    return command, words


def try_python(code, variables):
    if is_run(code):
        return exec(code, variables)
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Call) and re.fullmatch(r"bl(\.\w+)+", name := ast.unparse(node.func)):
            inspect.signature(public(name)).bind(*node.args, **{word.arg: word for word in node.keywords})


def try_shell(code, variables):
    for words in commands(code):
        line = " ".join(words)
        if words[0] == "make":
            assert f"\n{words[1]}:" in text(ROOT / "Makefile")
        elif line != "pip install .":
            arguments = words[words.index("brainlike") + 1 :]
            command, rest = subcommand(arguments)
            assert not hasattr(command, "commands"), line
            command.make_context("brainlike", rest)
            if is_run(line):
                more = next((more for start, more in SMALLER.items() if f"brainlike {start}" in line), "")
                with pytest.raises(SystemExit, match=r"^0$"):
                    main([*arguments, *shlex.split(more)])


def try_toml(code, variables):
    """A comparison is run. A paper's study gets a dry run, which checks its files, networks and design."""
    block = tomllib.loads(code)
    base = {} if "study" in block and not is_run(code) else variables.get("STUDY", {})
    table = base | block
    table |= {key: base[key] | one for key, one in block.items() if type(one) is type(base.get(key)) is dict}
    study = runner.settings_from(table, Path())
    if "STUDY" not in variables:  # The page goes on to run it.
        Path("study.toml").write_text(code)
    elif is_run(code):
        assert runner.run_settings(study).answer if table["study"] == "compare" else runner.dry_run(study)


def run_page(page, request):
    """Go through a page's blocks in order, in a folder with what its reader would have."""
    tmp_path, monkeypatch, rng = map(request.getfixturevalue, ["tmp_path", "monkeypatch", "rng"])
    warnings.simplefilter("ignore", bl.BrainlikeWarning)
    monkeypatch.chdir(tmp_path)
    # Before the patches, which must not reach the session's fixtures.
    prepare = getattr(given, page.lower().replace("-", "_"), lambda *_: None)
    variables = {"bl": bl} | (prepare(rng, request.getfixturevalue) or {})
    monkeypatch.setenv("BRAINLIKE_THREADS", "1")
    monkeypatch.setattr("brainlike.studies.engine.store.default_folder", lambda: tmp_path / "steps")
    monkeypatch.setattr("brainlike.networks.pretrained.load_pretrained", stand_in)
    # Other tests draw the reports, which would take most of the time here.
    monkeypatch.setattr("brainlike.studies.rendering.write_page", lambda page, path, _: path.touch())
    for language, code in blocks(PAGES[page]):
        if language != "text":
            {"python": try_python, "sh": try_shell, "toml": try_toml}[language](code, variables)
