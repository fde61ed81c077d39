import numpy as np
import pandas as pd
import pytest
import timm
import torch
from matplotlib.figure import Figure
from networks.plain import draw, outputs, to_tensor
from PIL import Image
from torch import nn

from brainlike.core.errors import InputError
from brainlike.networks.behaviour import classify
from brainlike.networks.class_names import ClassNames
from brainlike.networks.completions import inpaint
from brainlike.networks.inpainting import VGG16_LAYERS, inpainter
from brainlike.networks.loading import load_network
from brainlike.networks.patches import top_patches
from brainlike.networks.receptive_fields import receptive_fields
from brainlike.networks.resnets import resnet, tied_resnet


def sizes(network, **options):
    return [field.size[0] for field in receptive_fields(network, **options).values()]


def test_published_sizes():
    assert sizes(inpainter(width=1), layers="encoder_?") == [4, 10, 22, 46, 94, 190, 382, 766]
    stages = timm.models.vgg.cfgs["vgg16"]
    narrow = timm.models.vgg.VGG([s if s == "M" else 2 for s in stages], num_classes=2, mlp_ratio=0.001)
    assert sizes(narrow, layers=VGG16_LAYERS, preprocess=to_tensor) == [5, 14, 40, 92, 196]
    assert sizes(timm.create_model("resnet18")) == [11, 43, 99, 211, 435, 224]


class Tangle(nn.Module):
    def __init__(self):
        super().__init__()
        self.down = nn.Conv2d(3, 2, (3, 5), (2, 2), (2, 2), (2, 1))
        self.again = nn.Conv2d(2, 2, 4, padding="same")
        self.up = nn.ConvTranspose2d(2, 2, 3, 2, 1, 1)
        self.smooth = nn.Upsample(scale_factor=2, mode="bilinear")
        self.pool = nn.Sequential(nn.ZeroPad2d((2, 0, 1, 0)), nn.AvgPool2d(3), nn.Upsample(scale_factor=3))
        self.mix = nn.Linear(7, 2)

    def forward(self, x):
        y = self.down(x)
        y += self.again(self.again(y))
        y = torch.cat([x, self.up(y), self.smooth(y)], dim=1)
        return self.mix(self.pool(y[:, :, 1:]).permute(0, 2, 3, 1))


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize(
    ("build", "layers", "side"),
    [
        (Tangle, ["down", "again", "up", "smooth", "pool", "mix"], 64),
        (lambda: inpainter(width=2, size=32), None, 256),
        (lambda: resnet(10, width=2), ["maxpool", "layer?"], 256),
        (lambda: tied_resnet(2, width=2), ["layer1*", "layer2*"], 256),
    ],
)
def test_boxes_are_the_support_of_the_gradient(build, layers, side):
    module = build().double().eval()
    fields = receptive_fields(module, layers=layers, preprocess=lambda _: torch.zeros(3, side, side))
    # With positive weights and every window averaged, nothing that a unit can see has zero gradient.
    for parameter in module.parameters():
        parameter.data.fill_(0.1)
    if hasattr(module, "maxpool"):
        module.maxpool = nn.AvgPool2d(3, 2, 1)
    kept = {}
    for name in {label.partition("@")[0] for label in fields}:
        module.get_submodule(name).register_forward_hook(
            lambda _, __, out, calls=kept.setdefault(name, []): calls.append(out.clone())  # noqa: B008
        )
    image = torch.ones(1, 3, side, side, dtype=torch.float64, requires_grad=True)
    module(image)
    for label, field in fields.items():
        name, _, number = label.partition("@")
        maps = kept[name][int(number or 1) - 1].movedim(field.axes, (2, 3))
        assert maps.shape[2:] == field.shape
        for row, column in np.array(field.shape) // 2 - [[0, 1], [1, 0]]:
            (gradient,) = torch.autograd.grad(maps[0, :, row, column].sum(), image, retain_graph=True)
            y, x = np.nonzero(gradient[0].sum(0).numpy())
            assert field.box(row, column, clip=True) == (x.min(), y.min(), x.max() + 1, y.max() + 1), label


def test_global_operations_and_transformers():
    module = nn.Sequential(nn.Conv2d(3, 16, 3, 8), timm.layers.SEModule(16), nn.Conv2d(16, 2, 1))
    fields = receptive_fields(module, layers=["0", "2"], preprocess=to_tensor)
    assert [field.is_global for field in fields.values()] == [False, True]
    assert (fields["0"].stride, fields["0"].centre(1, 2)) == ((8, 8), (9.5, 17.5))
    transformer = timm.create_model("vit_tiny_patch16_224", depth=1)
    assert sizes(transformer, layers="patch_embed.proj") == [16]
    with pytest.raises(InputError, match="'blocks.0'.*lost at the operation 'flatten'"):
        receptive_fields(transformer)


def test_top_patches_are_what_drives_the_channel(paths):
    module = nn.Sequential(nn.Conv2d(3, 4, 4, 2, 1))
    result = top_patches(module, paths, "0", count=3, preprocess=to_tensor)
    (maps,) = outputs(module, paths, "0")
    for channel, rows in result.table.groupby("channel"):
        best = maps[:, channel].max((1, 2))
        order = np.argsort(-best)[:3]
        assert list(rows["path"]) == [str(paths[index]) for index in order]
        np.testing.assert_allclose(rows["activation"], best[order], atol=1e-5)
        for patch, row in zip(result.pictures(channel), rows.itertuples(), strict=True):
            canvas = Image.new("RGB", (18, 18), (128,) * 3)
            canvas.paste(Image.open(row.path), (1, 1))
            expected = np.asarray(canvas)[2 * row.row :, 2 * row.column :][:4, :4]
            np.testing.assert_allclose(patch, expected.astype(int), atol=2)
            assert maps[order[row.rank - 1], channel, row.row, row.column] == best[order[row.rank - 1]]
    assert len(result.plot(figure=Figure()).axes[0].images) == 12
    with pytest.raises(InputError, match="channels 0 to 3"):
        result.pictures(4)


def test_inpaint_occludes_and_completes(tmp_path):
    paths, module = draw(tmp_path / "scenes", 11, size=32), inpainter(width=2, size=32).eval()
    result = inpaint(module, tmp_path / "scenes")
    scenes = np.array([np.asarray(Image.open(path)) for path in paths])
    np.testing.assert_array_equal(result.targets, scenes)
    scenes[:, 16:, 16:] = 128
    np.testing.assert_array_equal(result.inputs, scenes)
    painted = module(torch.from_numpy(scenes).permute(0, 3, 1, 2) / 127.5 - 1).detach().permute(0, 2, 3, 1)
    np.testing.assert_allclose(result.outputs, (painted.numpy() + 1) * 127.5, atol=0.501)
    assert len(result.plot(figure=Figure()).axes[0].images) == 33
    with pytest.raises(InputError, match="not an inpainter"):
        inpaint(resnet(4, width=2), paths)


@pytest.fixture
def colours(tmp_path):
    """Classify three plain pictures with a network whose logits are their red, green and blue."""
    for name, colour in {"007": (255, 0, 0), "7": (0, 255, 0), "NA": (150, 150, 200)}.items():
        Image.new("RGB", (4, 4), colour).save(tmp_path / f"{name}.png")
    module = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten())

    def run(labels, classes=("red", "green", "blue"), **options):
        table = {"Image": ["NA", "007.png", "x/7", "007"], "category": labels, "correct": [10, 2, 2, 10]}
        return classify(
            module, tmp_path, pd.DataFrame(table), classes=classes, preprocess=to_tensor, **options
        )

    return run


def test_accuracy_by_any_column(colours):
    result = colours(["blue", "Red", "green", "blue"])
    assert list(result.predictions["prediction"]) == ["blue", "red", "green", "red"]
    assert list(result.predictions["correct"]) == [True, True, True, False]
    assert result.predictions["confidence"][1] == pytest.approx(np.e / (np.e + 2))
    assert result.accuracy().to_numpy().tolist() == [[4, 3, 0.75]]
    assert result.accuracy("correct").to_numpy().tolist() == [["2", 2, 2, 1], ["10", 2, 1, 0.5]]
    assert len(result.accuracy(["correct", "image"])) == 4
    with pytest.raises(InputError, match="row 3, column 'category'.*no class 'bleu'. Did you mean 'blue'"):
        colours(["blue", "red", "green", "bleu"])
    with pytest.raises(InputError, match="give classes="):
        colours(["red"] * 4, classes=None)


def test_categories_pool_their_classes(colours):
    categories = {"warm": ["red", "green"], "cold": "blue"}
    labels = ["cold", "warm", "warm", "warm"]
    assert list(colours(labels, categories=categories).predictions["prediction"]) == labels
    assert list(colours(labels, categories=categories, pool="sum").predictions["prediction"]) == ["warm"] * 4
    with pytest.raises(InputError, match="repeat: 'red'"):
        colours(labels, categories={"warm": "red", "cold": ["red", "blue"]})
    with pytest.raises(InputError, match="categories has no 'red'"):
        colours(["red"] * 4, categories=categories)


def test_imagenet_names():
    names = ClassNames(load_network(timm.create_model("test_resnet")), 1000, None)
    assert [names.index(name, "") for name in ("tench", "Tabby cat", "n02123045", "golden_retriever")] == [
        0,
        281,
        281,
        207,
    ]
    with pytest.raises(InputError, match="could be any of"):
        names.index("crane", "")
