"""Labels full of markup and path syntax, through the masking and occlusion studies to every output."""

import html

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from studies import test_masking as masking
from studies import test_occlusion as occlusion

from brainlike.studies.masking.network_settings import NetworkEntry
from brainlike.studies.runner import run_settings

pytestmark = pytest.mark.filterwarnings("ignore::brainlike.core.errors.BrainlikeWarning")


def odd(name, start="="):
    return f"{start}{name}$^$<b>/../é"


@pytest.fixture
def shown(monkeypatch):
    """The texts of all figures. Rendering them would take most of the time."""
    texts, set_text = set(), Text.set_text

    def export(figure, folder, name):
        (folder / f"{name}.svg").touch()
        return folder / f"{name}.svg"

    monkeypatch.setattr(Text, "set_text", lambda self, text: texts.add(str(text)) or set_text(self, text))
    monkeypatch.setattr("brainlike.report.page.export", export)
    return texts


def check(results, shown, in_report, in_figures):
    page = results.report.read_text("utf-8")
    assert "$<b>" not in page and all(html.escape(label) in page for label in in_report)
    assert not [text for text in shown if "$" in text.replace(r"\$", "")]
    drawn = "".join(shown).replace("\n", "").replace(r"\$", "$")
    assert all(label in drawn for label in in_figures)
    for table in results.folder.glob("*.csv"):
        cells = pd.read_csv(table, header=None, dtype=str, keep_default_na=False).to_numpy().astype(str)
        assert not np.char.startswith(cells, "=").any(), table


def test_masking(tmp_path, shown):
    own = masking.OwnDesign(tmp_path)
    table = own.stimuli.assign(kind=[odd(name) for name in np.repeat(list("xyz"), 8)])
    table.assign(scene=[odd("p"), odd("q", "_")] * 12).to_csv(tmp_path / "pictures.csv", index=False)
    networks = [
        {"features": f"{name}.npz", "depth": depth, "name": odd(name, start)}
        for name, depth, start in (("deep", 9, "="), ("shallow", 2, "_"))
    ]
    for name, layers in own.layers.items():
        named = {odd(layer): values for layer, values in layers.items()}
        np.savez(tmp_path / f"{name}.npz", images=table["picture"].tolist(), **named)
    states = {odd(name, "_"): code for name, code in masking.STATES.items()}
    timing = masking.TIMING | {"gaps": {odd("early", "_"): 0, odd("late", "_"): 0.1}}
    study = own.study(
        stimuli={"background": "scene"}, design={"states": states, "timing": timing}, networks=networks
    )
    results = run_settings(study)
    labels = [odd("deep"), odd("shallow", "_"), *states]
    check(results, shown, labels, [*labels, odd("q", "_")])
    assert set(labels) <= set(results.scores.to_numpy().ravel())


def test_occlusion(tmp_path, shown):
    own = occlusion.OwnDesign(tmp_path)
    for subject, label in {"a": "..", "b": "=$^$<b>"}.items():
        for path in list(tmp_path.glob(f"{subject}-*")):
            path.rename(tmp_path / f"s{label}{path.name[1:]}")
    for path in list(tmp_path.glob("[c-g]-*")):
        path.rename(tmp_path / f"s{path.name}")
    parts = {odd(name, "_"): box for name, box in occlusion.PARTS.items()}
    files = dict(zip(parts, occlusion.PARTS, strict=True))
    study = own.study(
        fmri={"betas": "s{subject}-{run}.nii", "trials": "s{subject}-{run}.csv"},
        field={"size": [10, 10], "occluder": "upper-left", "parts": parts},
        regions={"masks": {odd("V3", "../"): {part: f"{name}.nii" for part, name in files.items()}}},
        networks=[{"name": odd("net"), "features": {part: f"{name}.npz" for part, name in files.items()}}],
    )
    results = run_settings(study)
    labels = [odd("net"), odd("V3", "../"), *parts]
    check(results, shown, labels, labels)
    assert {"..", "=$^$<b>", odd("net")} <= set(results.scores.to_numpy().ravel())
    maps = list(tmp_path.rglob("*.nii.gz"))
    assert len(maps) == 7 * 2 and {path.parents[1] for path in maps} == {results.folder / "maps"}


def test_brackets_in_a_folders_name_are_no_wildcard(tmp_path):
    for name in ("a", "b"):
        (tmp_path / "nets [v2]" / name).mkdir(parents=True)
        (tmp_path / "nets [v2]" / name / "model.pt").touch()
    for pattern in ("nets [v2]/*/model.pt", "nets [v2]/[ab]/*.pt", f"{tmp_path}/nets [v2]/*/*.pt"):
        entry = NetworkEntry.model_validate(
            {"checkpoints": pattern}, context={"folder": tmp_path, "choices": {}}
        )
        assert [one.name for one in entry.each(tmp_path, 5, None)] == ["a/model", "b/model"]
