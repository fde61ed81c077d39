"""Which images a job learns from and is validated on, and their classes."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path
from typing import NamedTuple

from ...core.atomic import PathLike
from ...core.each import for_each
from ...core.errors import InputError, listing
from ...core.image_files import image_paths
from ...core.labels import as_label, natural_sorted
from ...core.paths import is_hidden, on_disk
from ...stimuli.images import shorter_side

_HELD_OUT = 0.1
_VALIDATION_FOLDERS = ("val", "valid", "validation")
_FILES_IN_DIGEST = 64


class Example(NamedTuple):
    name: str
    """Its place within the data set, which stays when the set is moved."""
    path: Path
    label: str


@dataclass
class Examples:
    sources: list[Path]
    """The folder or file of the training images, and then that of the validation images if there is one."""
    training: list[Example] = field(default_factory=list)
    validation: list[Example] = field(default_factory=list)
    classes: tuple[str, ...] = ()
    notes: list[str] = field(default_factory=list)
    """What was left out or set aside, for the user."""

    def digest(self) -> str:
        """Of all names and labels and of a sample of the files, so that a run resumes on the same data."""
        digest = hashlib.sha256()
        for part in (self.training, self.validation):
            digest.update(ascii([(example.name, example.label) for example in part]).encode())
            for example in part[:: -(-len(part) // _FILES_IN_DIGEST)]:
                with suppress(OSError):  # The loop names unreadable files.
                    digest.update(example.path.read_bytes())
        return digest.hexdigest()[:16]


def labelled_examples(
    data: PathLike, validation: PathLike | None, images: PathLike | None, classes: Sequence[str] | None
) -> Examples:
    """From class folders or COCO JSON files."""
    sources = _sources(data, validation)
    found = Examples(sources)
    if images is not None and not any(map(_is_coco, sources)):
        raise InputError("images names the photographs of a COCO JSON file, but no such file was given.")
    wanted = None if classes is None else list(dict.fromkeys(map(as_label, classes)))
    parts = [
        _from_coco(source, images, wanted, found.notes) if _is_coco(source) else _from_folders(source, wanted)
        for source in sources
    ]
    present = {example.label for example in parts[0]}
    if missing := [name for name in wanted or () if name not in present]:
        raise InputError(f"{sources[0]}: has no training image of {listing(missing)}.")
    if wanted is None and not _is_coco(sources[0]):
        empty = natural_sorted({as_label(folder.name) for folder in _subfolders(sources[0])} - present)
        if empty:  # Such as a class whose archive was never unpacked.
            found.notes.append(f"{sources[0]}: {listing(empty)} hold no images, and so are not classes.")
    if len(present) < 2:
        raise InputError(f"{sources[0]}: a classifier needs at least two classes; found {listing(present)}.")
    if unknown := natural_sorted({example.label for example in parts[-1]} - present):
        raise InputError(f"{sources[-1]}: has classes with no training image: {listing(unknown)}.")
    found.classes = tuple(wanted or natural_sorted(present))
    return _split(found, parts)


def unlabelled_examples(data: PathLike, validation: PathLike | None, min_size: int) -> Examples:
    """From any folder of images, less those with a side under `min_size` pixels."""
    found, parts = Examples(_sources(data, validation)), []
    for source in found.sources:
        paths = image_paths(source)
        small = _too_small(paths, min_size)
        if len(small) == len(paths):
            raise InputError(f"{source}: every image has a side under {min_size} pixels; lower min_size.")
        if small:
            found.notes.append(f"{source}: left out {len(small)} images with a side under {min_size} pixels.")
        parts.append([Example(_name(path, source), path, "") for path in paths if path not in small])
    return _split(found, parts)


def _is_coco(source: Path) -> bool:
    return source.suffix.lower() == ".json"


def _name(path: Path, folder: Path) -> str:
    return as_label("/".join(path.parts[len(folder.parts) :]))


def _sources(data: PathLike, validation: PathLike | None) -> list[Path]:
    root = on_disk(data)
    given = [] if validation is None else [on_disk(validation)]
    if not (root / "train").is_dir():
        return [root, *given]
    beside = [root / name for name in _VALIDATION_FOLDERS if (root / name).is_dir()]
    # 'train' may also be a class, beside 'bus' and 'car'.
    is_split = beside or (root / "test").is_dir() or _subfolders(root) == [root / "train"]
    return [root / "train", *(given or beside[:1])] if is_split else [root, *given]


def _subfolders(folder: Path) -> list[Path]:
    return [entry for entry in folder.iterdir() if entry.is_dir() and not is_hidden(entry.name)]


def _from_folders(folder: Path, wanted: list[str] | None) -> list[Example]:
    examples = []
    for path in image_paths(folder):
        name = _name(path, folder)
        label, inside, _ = name.partition("/")
        if not inside:
            raise InputError(f"{path}: has no class; each image belongs in a folder named after its class.")
        examples.append(Example(name, path, label))
    chosen = [example for example in examples if wanted is None or example.label in wanted]
    if not chosen:
        known = natural_sorted({example.label for example in examples})
        raise InputError(f"{folder}: has none of the classes asked for. Choose from {listing(known)}.")
    return chosen


def _from_coco(
    file: Path, images: PathLike | None, wanted: list[str] | None, notes: list[str]
) -> list[Example]:
    """A photograph is an example of a class if it shows that class and none of the others."""
    from ...stimuli.coco import read_coco

    examples, mixed = [], 0
    for photograph in read_coco(file, images, wanted).photographs:
        shown = {instance.category for instance in photograph.instances}
        mixed += len(shown) > 1
        if len(shown) == 1:
            examples.append(Example(photograph.name, photograph.path, *shown))
    if not examples:
        raise InputError(f"{file}: no photograph shows exactly one of the classes.")
    if mixed:
        notes.append(f"{file}: left out {mixed} photographs that show several of the classes.")
    return examples


def _too_small(paths: list[Path], min_size: int) -> set[Path]:
    def is_small(path: Path) -> bool:
        try:
            return shorter_side(path) < min_size
        except InputError:  # The loop names unreadable files.
            return False

    return set(compress(paths, for_each("Measuring images", is_small, paths, 4096))) if min_size else set()


def _split(found: Examples, parts: list[list[Example]]) -> Examples:
    if len(parts) == 2:
        found.training, found.validation = map(sorted, parts)
        if shared := _files(found.training) & _files(found.validation):
            raise InputError(f"These are both training and validation images: {listing(sorted(shared), 3)}.")
        return found
    by_class = defaultdict(list)
    # The choice depends on the names alone, so that all depths and seeds are validated alike.
    for example in sorted(parts[0], key=lambda one: hashlib.sha256(ascii(one.name).encode()).digest()):
        by_class[example.label].append(example)
    for members in by_class.values():
        count = min(max(1, round(_HELD_OUT * len(members))), len(members) - 1)
        found.validation += members[:count]
        found.training += members[count:]
    if not found.validation:
        raise InputError(f"{found.sources[0]}: has too few images to hold any out for validation.")
    found.training.sort()
    found.validation.sort()
    found.notes.append(f"{found.sources[0]}: held out {len(found.validation)} images for validation.")
    return found


def _files(examples: Iterable[Example]) -> set[str]:
    folders: dict[Path, Path] = {}
    files = set()
    for example in examples:
        folder = example.path.parent
        if folder not in folders:
            folders[folder] = folder.resolve()
        files.add(str(folders[folder] / example.path.name))
    return files
