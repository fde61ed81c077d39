"""What a classifier's outputs are called."""

from collections import Counter
from collections.abc import Sequence

from ..core.errors import InputError, listing, suggestion
from ..core.labels import as_labels, check_unique
from ..core.table_header import name_key
from .loading import Network


class ClassNames:
    """Each output's name, and the other words that stand for it: ImageNet's synonyms and WordNet IDs."""

    def __init__(self, network: Network, count: int, given: Sequence[str] | None) -> None:
        self._network = network.name
        stated = network.classes if given is None else given
        words = _timm_words(network) if stated is None else [[name] for name in as_labels(stated, "classes")]
        if len(words) != count:
            raise InputError(f"{network.name} has {count} outputs, but {len(words)} class names.")
        firsts = Counter(names[0] for names in words)
        # ImageNet has two cranes.
        self.names = tuple(w[0] if firsts[w[0]] == 1 or len(w) == 1 else f"{w[0]} ({w[-1]})" for w in words)
        check_unique(self.names, "Class names")
        self._exact = {name: index for index, name in enumerate(self.names)}
        self._loose: dict[str, set[int]] = {}
        for index, names in enumerate(words):
            for name in (self.names[index], *names):
                self._loose.setdefault(name_key(name), set()).add(index)

    def index(self, name: str, where: str) -> int:
        """The output that a name stands for. `where` begins the error if there is none."""
        found = {self._exact[name]} if name in self._exact else self._loose.get(name_key(name), set())
        if not found:
            raise InputError(
                f"{where}: {self._network} has no class {name!r}. {suggestion(name, self.names)}"
            )
        if len(found) > 1:
            raise InputError(
                f"{where}: {name!r} could be any of {listing(self.names[i] for i in sorted(found))}."
            )
        return min(found)


def _timm_words(network: Network) -> list[list[str]]:
    config = getattr(network.module, "pretrained_cfg", None) or {}
    if config.get("label_names"):
        return [[name] for name in as_labels(config["label_names"], "label_names")]
    if config and config.get("num_classes") == getattr(network.module, "num_classes", None):
        from timm.data import ImageNetInfo, infer_imagenet_subset

        if subset := infer_imagenet_subset(config):
            info = ImageNetInfo(subset)
            texts = {name: info.label_name_to_description(name) for name in info.label_names()}
            return [[*text.split(", "), text, name] for name, text in texts.items()]
    raise InputError(f"{network.name} does not record its classes; give classes=, a name for each output.")
