"""The manual's pages, cut into code blocks, commands, code spans, links and anchors."""

import re
import shlex
from pathlib import Path
from string import Template

ROOT = Path(__file__).parents[2]
PAGES = {path.stem: path for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.S | re.M)


def text(path):
    return path.read_text(encoding="utf-8")


def blocks(path):
    """Each block's language and code."""
    return _BLOCK.findall(text(path))


def prose(path):
    return _BLOCK.sub("", text(path))


def spans(path):
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose(path))]


def links(markdown):
    """The targets inside the repository."""
    found = re.findall(r'(?:\]\(|src=")([^)"\s]+)', re.sub(r"`[^`]+`", "", markdown))
    return [target for target in found if "://" not in target]


def anchors(path):
    """As GitHub makes them from headings."""
    titles = re.findall(r"^#+ (.*)$", prose(path), re.M)
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def commands(code):
    """The words of each command in a shell block, with its variables filled in."""
    variables = {}
    for line in code.replace("\\\n", " ").replace("&&", "\n").splitlines():
        words = shlex.split(Template(line).substitute(variables), comments=True)
        if len(words) == 1 and "=" in words[0]:
            variables.update([words[0].split("=", 1)])
        elif words:
            yield words
