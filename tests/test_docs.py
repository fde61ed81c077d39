"""The manual is true: its examples run, its links resolve, and its references are complete.

manual/examples.py lists the examples that are only parsed.
"""

import inspect
import re
from importlib import import_module
from typing import get_args

import pytest
from manual.examples import PARSED_ONLY, public, run_page, subcommand
from manual.pages import PAGES, ROOT, anchors, blocks, links, prose, spans, text
from pydantic import BaseModel

import brainlike as bl
from brainlike.studies.kinds import KINDS

BESIDE_THEIR_STUDIES = ("masking", "occlusion", "retinotopy")
"""These run from manual/, on the worker that has their session fixture."""
WITH_EXAMPLES = [name for name, path in PAGES.items() if any(kind != "text" for kind, _ in blocks(path))]


def options_of(command):
    own = {name for parameter in command.params for name in parameter.opts + parameter.secondary_opts}
    return own.union(["--help"], *map(options_of, getattr(command, "commands", {}).values()))


@pytest.mark.parametrize("page", [page for page in WITH_EXAMPLES if page not in BESIDE_THEIR_STUDIES])
def test_examples_run(page, request):
    run_page(page, request)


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
