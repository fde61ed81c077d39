import csv
import shutil

import numpy as np
import pytest
import torch
from PIL import Image

from brainlike.cli import main
from brainlike.core.errors import BrainlikeWarning, InputError
from brainlike.networks.checkpoints import read_checkpoint
from brainlike.networks.loading import load_network
from brainlike.networks.resnets import resnet
from brainlike.networks.training import jobs, loop
from brainlike.networks.training.recipes import recipe_for
from brainlike.networks.training.runs import train
from brainlike.stimuli.images import open_image


def same_weights(*paths):
    first, second = (read_checkpoint(path).module.state_dict() for path in paths)
    return all(torch.equal(first[name], second[name]) for name in first)


def test_recipes_are_the_papers_and_their_steps_scale():
    for job, epochs, step in [("classify", 150, 30), ("finetune", 40, 7)]:
        recipe = recipe_for(job)
        optimiser = torch.optim.SGD([torch.zeros(1)], {"classify": 0.1, "finetune": 0.001}[job])
        schedule = torch.optim.lr_scheduler.StepLR(optimiser, step)
        assert recipe.epochs == epochs
        for epoch in range(epochs):
            assert recipe.rate_at(epoch + 0.99) == pytest.approx(schedule.get_last_lr()[0])
            assert recipe_for(job, epochs=3).rate_at(epoch * 3 / epochs) == recipe.rate_at(epoch)
            optimiser.step()
            schedule.step()
    assert recipe_for("inpaint", epochs=50).rate_at(49) == 2e-4


def test_a_checkpoint_classifies_by_its_path_alone(pictures, tiny, tmp_path):
    state = torch.get_rng_state()
    [path] = train(
        "classify", pictures, tmp_path / "out", **tiny["classify"] | {"epochs": 12, "rate_step": 9}
    )
    assert torch.equal(state, torch.get_rng_state())
    network = load_network(path)
    assert list(network.classes) == ["blue", "green", "red"]
    files = sorted(pictures.glob("val/*/*.png"))
    logits = network.module(torch.stack([network.preprocess(open_image(file)) for file in files]))
    assert [network.classes[i] for i in logits.argmax(1)] == [file.parent.name for file in files]
    rows = list(csv.DictReader((path.with_suffix("") / "curves.csv").read_text().splitlines()))
    assert len(rows) == 12 and float(rows[-1]["validation_accuracy"]) == 1


def test_the_command_trains_every_depth_and_seed_once(pictures, tiny, tmp_path, capsys):
    out = tmp_path / "out"
    options = tiny["classify"] | {"depths": [4, 6], "tied_steps": 2, "seeds": [0, 1], "epochs": 1}
    paths = train("classify", pictures, out, **options)
    assert [path.stem for path in paths] == [
        f"{n}-seed{s}" for n in ("resnet4", "resnet6", "tied2") for s in (0, 1)
    ]
    assert not same_weights(*paths[:2])
    [alone] = train(
        "classify", pictures, tmp_path / "b", **options | {"depths": 6, "tied_steps": None, "seeds": 1}
    )
    assert same_weights(alone, paths[3])

    flags = "--depths 4 --seeds 0-2 --width 4 --size 16 --epochs 1 --batch-size 8"
    flags += " --device cpu --precision float32"
    with pytest.raises(SystemExit, match="0"):
        main(["train", "classify", "--data", str(pictures), "--out", str(out), *flags.split()])
    assert capsys.readouterr().out.count("already trained") == 2
    assert (out / "resnet4-seed2" / "curves.svg").is_file()


def test_other_settings_or_images_never_replace_a_run(pictures, tiny, tmp_path):
    [path] = train("classify", pictures, tmp_path / "out", **tiny["classify"])
    with pytest.raises(InputError, match="epochs 2, not 3"):
        train("classify", pictures, tmp_path / "out", **tiny["classify"] | {"epochs": 3})
    moved = shutil.move(pictures, tmp_path / "moved")
    assert train("classify", moved, tmp_path / "out", **tiny["classify"]) == [path]
    Image.new("RGB", (40, 36)).save(moved / "train/red/3.png")
    with pytest.raises(InputError, match="other images"):
        train("classify", moved, tmp_path / "out", **tiny["classify"])


@pytest.mark.parametrize("job", ["classify", "inpaint"])
@pytest.mark.parametrize("last_step", [4, 6])
def test_a_stopped_run_ends_as_an_unbroken_one(job, last_step, pictures, tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_STEPS_PER_CHECK", 2)
    options = tiny[job] | {"checkpoint_minutes": 0, "keep": "best" if last_step == 4 else "last"}
    [unbroken] = train(job, pictures, tmp_path / "a", **options)
    kind, steps = {"classify": jobs.Classification, "inpaint": jobs.Inpainting}[job], []
    step = kind.step

    def stopping(*arguments):
        steps.append(step(*arguments))
        if len(steps) == last_step:
            raise KeyboardInterrupt
        return steps[-1]

    monkeypatch.setattr(kind, "step", stopping)
    with pytest.raises(KeyboardInterrupt):
        train(job, pictures, tmp_path / "b", **options)
    assert not list((tmp_path / "b").glob("*.safetensors"))
    [resumed] = train(job, pictures, tmp_path / "b", **options)
    assert len(steps) == 6 + 1  # Only the interrupted step is repeated.
    assert same_weights(unbroken, resumed)
    assert read_checkpoint(unbroken).record == read_checkpoint(resumed).record


@pytest.mark.filterwarnings("ignore:This DataLoader", "ignore:.*multi-threaded")
def test_workers_change_nothing(pictures, tiny, tmp_path):
    options = tiny["classify"] | {"epochs": 1}
    assert same_weights(
        *(train("classify", pictures, tmp_path / f"{n}", workers=n, **options)[0] for n in (0, 1))
    )


def test_finetuning_starts_from_the_weights_and_keeps_the_best_epoch(pictures, tiny, tmp_path, monkeypatch):
    start = resnet(6, width=4)
    torch.save({f"module.{name}": value for name, value in start.state_dict().items()}, tmp_path / "lab.pth")
    options = tiny["finetune"] | {"start": tmp_path / "lab.pth", "size": 16, "classes": ["red", "blue"]}
    options |= {"rate_step": 9}
    monkeypatch.setattr(jobs.Classification, "merit", lambda job, scores: -abs(scores["epoch"] - 2))
    lines = []
    [best] = train("finetune", pictures, tmp_path / "a", **options | {"epochs": 3}, log=lines.append)
    assert same_weights(best, *train("finetune", pictures, tmp_path / "b", **options, keep="last"))
    assert any("kept epoch 2" in line and "optimistic" in line for line in lines)
    tuned = read_checkpoint(best)
    assert tuned.classes == ["red", "blue"] and tuned.preprocessing.width == 16
    assert 0 < (tuned.module.conv1.weight - start.conv1.weight).norm() < 0.1 * start.conv1.weight.norm()


def test_the_inpainter_reports_its_true_error_and_always_hides_the_same_place(pictures, tiny, tmp_path):
    Image.new("RGB", (24, 99)).save(pictures / "train/narrow.png")
    seen, lines = [], []

    def watch(module, inputs):
        if type(module).__name__ == "Inpainter" and module.training:
            seen.append(inputs[0])

    with torch.nn.modules.module.register_module_forward_pre_hook(watch):
        [path] = train(
            "inpaint", pictures, tmp_path / "out", **tiny["inpaint"] | {"figures": True}, log=lines.append
        )
    inputs = (torch.cat(seen) + 1) * 127.5
    assert len(inputs) == 48 and "left out 1 images with a side under 25" in lines[0]
    assert (inputs[..., 16:, 16:] - 128).abs().max() < 1e-3 and (inputs[..., 15, 16:] - 128).abs().mean() > 30
    assert (path.with_suffix("") / "pictures.png").is_file()

    network, errors = load_network(path), []
    for file in pictures.glob("val/*/*.png"):
        picture = open_image(file).resize((32, 32), Image.Resampling.BOX)
        output = network.module(network.preprocess(network.occluder.apply(picture))[None])[0]
        output, truth = (output.detach().permute(1, 2, 0).numpy() + 1) * 127.5, np.asarray(picture, float)
        fill = (truth.sum((0, 1)) - truth[16:, 16:].sum((0, 1))) / 768
        errors.append([np.abs(guess - truth)[16:, 16:].mean() for guess in (output, fill)])
    last = read_checkpoint(path).record["curves"][-1]
    assert [last["hidden_error"], last["mean_fill_error"]] == pytest.approx(np.mean(errors, 0), rel=1e-4)


@pytest.mark.parametrize("job", ["classify", "inpaint"])
def test_unreadable_images_are_named_and_counted(job, pictures, tiny, tmp_path):
    broken = [pictures / "train/red/2.png", pictures / "val/blue/0.png"]
    broken[0].write_bytes(broken[0].read_bytes()[:200])
    broken[1].write_text("not a picture")
    with pytest.warns(BrainlikeWarning, match="cannot be read") as caught:
        [path] = train(job, pictures, tmp_path / "out", **tiny[job])
    assert sum(warning.category is BrainlikeWarning for warning in caught) == 2
    record = read_checkpoint(path).record
    assert record["unreadable"] == list(map(str, broken)) and record["curves"][-1]["validation_images"] == 5
    assert str(broken[1]) in (path.with_suffix("") / "unreadable.txt").read_text()


@pytest.mark.filterwarnings("ignore::brainlike.core.errors.BrainlikeWarning")
@pytest.mark.parametrize(("part", "message"), [("train", "in a row"), ("val", "No validation image")])
def test_nothing_readable_is_an_error(part, message, pictures, tiny, tmp_path):
    for file in pictures.glob(f"{part}/*/*.png"):
        file.write_bytes(b"")
    with pytest.raises(InputError, match=message):
        train("classify", pictures, tmp_path / "out", **tiny["classify"])


@pytest.mark.parametrize(
    ("job", "options", "message"),
    [
        ("classify", {"depths": [4, 50]}, "depth must be"),
        ("classify", {"depths": None}, "which networks"),
        ("classify", {"seeds": [0, -1]}, "seed"),
        ("classify", {"rate": float("nan")}, "rate must be"),
        ("classify", {"rate": 1e30}, "no longer finite"),
        ("classify", {"classes": ["red", "rde"]}, "no training image of 'rde'"),
        ("classify", {"classes": ["red"]}, "at least two"),
        ("classify", {"min_size": 3}, "does not apply"),
        ("finetune", {}, "checkpoint to start from"),
        ("inpaint", {"size": 48}, "power of two"),
        ("inpaint", {"min_size": 200}, "lower min_size"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(job, options, message, pictures, tiny, tmp_path):
    with pytest.raises(InputError, match=message):
        train(job, pictures, tmp_path / "out", **tiny[job] | options)
    assert not list(tmp_path.glob("out/**/*.*"))


@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
def test_mixed_precision_follows_float32(precision, pictures, tiny, tmp_path):
    losses = []
    for kind in ("float32", precision):
        [path] = train("classify", pictures, tmp_path / kind, **tiny["classify"] | {"precision": kind})
        losses.append([row["training_loss"] for row in read_checkpoint(path).record["curves"]])
    assert losses[0] != losses[1] and losses[0] == pytest.approx(losses[1], rel=0.1)
