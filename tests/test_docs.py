"""The manual is true: its examples run, its links resolve, and its references are complete."""

import ast
import inspect
import re
import shlex
import tomllib
from functools import reduce
from importlib import import_module
from pathlib import Path
from typing import get_args

import pytest
import typer
from manual import given
from manual.networks import stand_in
from manual.pages import PAGES, ROOT, anchors, blocks, commands, links, prose, spans, text
from pydantic import BaseModel

import brainlike as bl
from brainlike.cli import app, main
from brainlike.studies import runner
from brainlike.studies.kinds import KINDS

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
WITH_EXAMPLES = [name for name, path in PAGES.items() if any(kind != "text" for kind, _ in blocks(path))]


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


def options_of(command):
    own = {name for parameter in command.params for name in parameter.opts + parameter.secondary_opts}
    return own.union(["--help"], *map(options_of, getattr(command, "commands", {}).values()))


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


@pytest.mark.filterwarnings("ignore::brainlike.BrainlikeWarning")
@pytest.mark.parametrize("page", WITH_EXAMPLES)
def test_examples_run(page, tmp_path, monkeypatch, rng, request):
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


def test_every_exemption_is_used():
    code = "".join(code for path in PAGES.values() for _, code in blocks(path))
    assert [mark for mark in PARSED_ONLY if mark not in code] == []


@pytest.mark.parametrize("page", PAGES)
def test_links_and_anchors_resolve(page):
    for link in links(prose(PAGES[page])):
        file, _, anchor = link.partition("#")
        target = PAGES[page].parent / file if file else PAGES[page]
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


@pytest.mark.parametrize("page", PAGES)
def test_names_options_and_paths_in_the_text_exist(page):
    for span in spans(PAGES[page]):
        if name := re.match(r"bl(\.\w+)+", span):
            public(name[0])
        if span.startswith(("brainlike ", "--")):
            command, rest = subcommand(span.removeprefix("brainlike ").split())
            assert set(re.findall(r"--[a-z][\w-]*", " ".join(rest))) <= options_of(command), span
        for path in re.findall(r"\b(?:tests|benchmarks|core|rdm|fit|stats|studies)/[\w/]+\.py", span):
            assert (ROOT / path).exists() or (ROOT / "src/brainlike" / path).exists(), span


def test_the_readme_lists_every_page():
    listed = set(links(text(PAGES["README"]).partition("## Manual")[2]))
    assert {f"docs/{name}.md" for name in PAGES if name != "README"} <= listed


def test_the_api_page_has_every_public_name_once():
    names = [f"bl.{name}" for name in bl.__all__ if name not in ("networks", "__version__")]
    names += [f"bl.networks.{name}" for name in bl.networks.__all__]
    assert sorted(re.findall(r"^\| \[`([\w.]+)`\]\(.+\) \| \w", text(PAGES["api"]), re.M)) == sorted(names)


def tables_of(model, name="top"):
    """The keys of a settings class and of all the tables within it."""

    def sections(kind):
        own = [kind] if inspect.isclass(kind) and issubclass(kind, BaseModel) else []
        return own + [one for part in get_args(kind) for one in sections(part)]

    found = {name: set(model.model_fields) - {"features_by_part"}}  # Users write that one as `features`.
    for key, field in model.model_fields.items():
        for section in sections(field.annotation):
            found |= tables_of(section, f"{name}.{key}".removeprefix("top."))
    return found


def key_rows():
    """The heading, table, keys and pages of each row of the study-file reference."""
    for section in text(PAGES["study-keys"]).split("\n## ")[1:]:
        heading, _, _, _, *rows = section.strip().splitlines()
        for row in rows:
            _, table, keys, pages, _ = row.split("|")
            yield heading, table.strip(" `"), set(re.findall(r"`([\w.]+)`", keys)), links(pages)


@pytest.mark.parametrize("kind", KINDS)
def test_the_key_reference_equals_the_settings(kind):
    shared = {table: keys for heading, table, keys, _ in key_rows() if table.startswith("brain.")}
    listed = {}
    for heading, table, keys, _ in key_rows():
        if heading in ("Every study", kind):
            listed.setdefault(table, set()).update(*(shared.get(key, {key}) for key in keys))
    assert listed == tables_of(import_module(f"brainlike.studies.{kind}.plan").Settings)


def test_every_key_is_on_the_page_that_the_reference_names():
    missing = []
    for heading, table, keys, pages in key_rows():
        paths = [ROOT / "docs" / page.partition("#")[0] for page in pages]
        code = " ".join(one for path in paths for one in spans(path) + [code for _, code in blocks(path)])
        words = set(re.findall(r"\w+", code))
        missing += [f"{heading} {table} {key}" for key in keys if "." not in key and key not in words]
    assert missing == []
