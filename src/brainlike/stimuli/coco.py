"""COCO's instance annotations: which objects each photograph shows, and where."""

import io
import json
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from pycocotools.coco import COCO

from ..core.atomic import PathLike
from ..core.errors import InputError, suggestion
from ..core.labels import as_label, natural_sorted
from ..core.paths import on_disk


@dataclass(frozen=True)
class Instance:
    """One annotated object, or a crowd of them."""

    id: int
    category: str
    crowd: bool
    _annotation: dict[str, Any] = field(repr=False, compare=False)
    _index: COCO = field(repr=False, compare=False)

    @property
    def area(self) -> float:
        """Its number of pixels, without drawing it if the file states that."""
        return float(self._annotation.get("area") or self.mask().sum())

    def mask(self) -> np.ndarray:
        """Its pixels, as booleans of (y, x)."""
        if not self._annotation.get("segmentation"):
            raise InputError(f"COCO annotation {self.id} ({self.category}) has no outline.")
        return self._index.annToMask(self._annotation).astype(bool)


@dataclass(frozen=True)
class Photograph:
    name: str
    """The file's name as the annotations give it."""
    path: Path
    instances: tuple[Instance, ...]


@dataclass(frozen=True)
class Coco:
    categories: tuple[str, ...]
    photographs: tuple[Photograph, ...]
    """In natural order of their names."""


def read_coco(
    file: PathLike, images: PathLike | None = None, categories: Sequence[str] | None = None
) -> Coco:
    """Read a COCO JSON file, keeping only the instances of `categories` if they are given.

    `images` is the folder of photographs, or the one that holds `train2017`, `val2017` and so on.
    By default they are sought where COCO's download puts them.
    """
    path = on_disk(file)
    index = COCO()
    try:
        index.dataset = json.loads(path.read_bytes())
        with redirect_stdout(io.StringIO()):
            index.createIndex()
        names = {entry["id"]: as_label(entry["name"]) for entry in index.dataset["categories"]}
        known = natural_sorted(set(names.values()))
        wanted = dict.fromkeys(known if categories is None else map(as_label, categories))
        instances = {
            entry["file_name"]: tuple(
                Instance(note["id"], names[note["category_id"]], bool(note.get("iscrowd")), note, index)
                for note in index.imgToAnns[entry["id"]]
                if names[note["category_id"]] in wanted
            )
            for entry in index.dataset["images"]
        }
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from error
    except (KeyError, TypeError, ValueError) as error:
        cause = f"found no entry {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path}: is not a COCO file of instances ({cause}).") from error
    for name in wanted:
        if name not in known:
            raise InputError(f"{path}: has no category {name!r}. {suggestion(name, known)}")
    files = natural_sorted(instances)
    folder = _image_folder(path, images, files)
    return Coco(
        tuple(wanted), tuple(Photograph(name, _photograph(folder, name), instances[name]) for name in files)
    )


def _photograph(folder: Path, name: str) -> Path:
    """Annotation tools on Windows write subfolders with backslashes."""
    path = folder / name.replace("\\", "/")
    return path if name.isascii() else on_disk(path)


def _image_folder(file: Path, images: PathLike | None, names: list[str]) -> Path:
    split, beside = file.stem.rpartition("_")[2], file.absolute().parent
    roots = [beside, beside.parent] if images is None else [on_disk(images)]
    for root in roots:
        for folder in (root / split, root / "images" / split, root / "images", root):
            if folder.is_dir() and any(_photograph(folder, name).is_file() for name in names):
                return folder
    raise InputError(f"{file}: none of its {len(names)} photographs is in {roots[0]}; give their folder.")
