"""What each page takes its reader to have. A function writes one page's files into the working folder, and
returns its variables; `STUDY` among them is the study that the page's TOML blocks are laid over."""

import shutil
import tomllib
from itertools import product
from pathlib import Path

import h5py
import mne
import nibabel
import numpy as np
import pandas as pd
import xarray as xr
from brain.plain_eeg import write_biosemi
from brain.planted_bold import blocks, save, series
from drawn import draw_shapes, untrained_network
from PIL import Image
from scipy.io import savemat
from studies.experiment import IMAGES

import brainlike as bl

GRID = 4, 3, 3
VOXELS = 36
SUBJECTS = [f"{number:02d}" for number in range(1, 7)]
TIMES = np.linspace(0, 0.4, 5)
LAYERS = ["layer1", "layer2", "layer3", "layer4"]


def _rdms(rng, **dims):
    values = rng.uniform(size=(*map(len, dims.values()), 66))
    return bl.RDMs(values + np.linspace(0, 1, 66), IMAGES, dims)


def _shapes(rng, *folders, count=12):
    for folder in folders:
        draw_shapes(Path(folder), count, rng)


def _table(name, **columns):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(columns).to_csv(name, index=False, sep="\t" if name.endswith(".tsv") else ",")


def _volumes(name, values):
    return save(Path(name), values, GRID, tr=1.0)


def _masks(*names):
    for name in names:
        save(Path(name), np.ones(GRID))


def _bold(rng, stem, names, column="trial_type", ending="bold"):
    events = blocks(names, rng, every=4.0, duration=2.0)
    patterns = {name: rng.normal(size=VOXELS) for name in names}
    _volumes(f"{stem}_{ending}.nii.gz", series(events, patterns, np.arange(70.0), rng))
    _table(f"{stem.partition('_space')[0]}_events.tsv", **events.rename(columns={"trial_type": column}))


def _checkpoint(name, module, classes=None):
    bl.networks.Checkpoint(module, module.preprocessing, classes).save(name)


def _comparison(rng):
    _shapes(rng, "images")
    np.savez("features.npz", images=IMAGES, early=rng.normal(size=(12, 8)), late=rng.normal(size=(12, 8)))
    return {"study": "compare", "images": "images", "networks": "features.npz", "n_boot": 20}


def _simulated(folder, *left_out):
    shutil.copytree(folder, ".", dirs_exist_ok=True, ignore=shutil.ignore_patterns(*left_out))
    study = tomllib.loads(Path("study.toml").read_text())
    Path("study.toml").unlink()
    return study


def rdms_alone(rng, fixture=None):
    brain, eeg = _rdms(rng, subject=SUBJECTS), _rdms(rng, subject=SUBJECTS, time=TIMES)
    return {"layers": _rdms(rng, layer=LAYERS), "brain": brain, "eeg": eeg}


def readme(rng, fixture):
    _shapes(rng, "data/images")
    _rdms(rng, subject=SUBJECTS, session=[1, 2]).save("data/hIT.nc")


def your_data(rng, fixture):
    _shapes(rng, "images")
    _table("stimuli.csv", image=IMAGES, category=list("ab") * 6)
    for subject in SUBJECTS[:4]:
        _table(f"data/sub-{subject}.csv", stimulus=IMAGES * 4, run=np.repeat([1, 2], 24))
        np.save(f"data/sub-{subject}.npy", rng.normal(size=(48, 10)))


def architectures(rng, fixture):
    _shapes(rng, "images", count=4)
    _checkpoint("runs/resnet10.safetensors", bl.networks.resnet(10, classes=2, width=8))


def classical_tests(rng, fixture):
    def table(value, **levels):
        rows = pd.DataFrame(product(*levels.values()), columns=list(levels))
        return rows.assign(**{value: rng.uniform(size=len(rows))})

    return {
        "scores": table("score", network="ab", seed=range(5), time=TIMES),
        "accuracy": table("score", network="ab", background="xy", seed=range(5)),
        "means": table("accuracy", subject=SUBJECTS, background="xy", mask="mu"),
    }


def compare(rng, fixture):
    _shapes(rng, "images")
    savemat("fmri.mat", {"IT": _rdms(rng, subject=SUBJECTS[:2]).square()})
    _rdms(rng, subject=SUBJECTS[:2], time=TIMES).save("meg.nc")


def components(rng, fixture):
    _shapes(rng, "scenes", count=4)
    _shapes(rng, "other-scenes", count=66)
    features, others = rng.normal(size=(2, 110, 120))
    return {
        "features": features,
        "other_features": others,
        "network": bl.networks.inpainter(width=4, size=32),
    }


def eeg(rng, fixture):
    log = pd.DataFrame(write_biosemi(Path("sub-01.bdf"), 24, 4))
    _table("sub-01.csv", trigger=log["trigger"], image=log["trigger"], block=np.arange(len(log)) // 12)
    channels = mne.create_info(["Fz", "Cz", "Pz", "Oz", "T7", "T8", "C3", "C4"], 250, "eeg")
    for subject in ("07", "08"):
        stem = f"bids/sub-{subject}/eeg/sub-{subject}_task-rsvp"
        shown = [*IMAGES, "n/a"] * 2
        _table(f"{stem}_events.tsv", onset=1 + np.arange(26) / 5, duration=0.1, value=1, stim_file=shown)
        raw = mne.io.RawArray(1e-5 * rng.normal(size=(8, 10_000)), channels, verbose="error")
        raw.export(f"{stem}_eeg.edf", verbose="error")
    return {"STUDY": _comparison(rng) | {"brain": {"raw": "bids"}}}


def files(rng, fixture):
    _shapes(rng, "images", "data/images")
    group = _rdms(rng, subject=SUBJECTS)
    savemat("target_fmri_92.mat", {"IT_RDMs": group.square()})
    group.save("data/hIT.nc")
    for subject in SUBJECTS:
        group.sel(subject=subject).save(f"rdms/sub-{subject}.csv")


def fitting(rng, fixture):
    _shapes(rng, "images")
    _shapes(rng, "other_images", count=102)
    made = bl.simulate_epochs(participants=17, objects=4, depths=[4], seeds=2, channels=6, times=TIMES)
    log = made.trials.merge(made.stimuli)
    coords = {"time": TIMES} | {name: ("trial", made.trials[name].tolist()) for name in made.trials}
    epochs = {name: xr.DataArray(one, coords, ("trial", "channel", "time")) for name, one in made.epochs()}
    return rdms_alone(rng) | {
        "controls": _rdms(rng, model=["category", "size"]),
        "stimuli": made.stimuli,
        "epochs_by_participant": epochs,
        "log_by_participant": dict.fromkeys(epochs, log),
        "features_by_layer": made.networks[0].layers,
        "features_by_seed": [network.layers for network in made.networks],
    }


def fmri(rng, fixture):
    _masks("V1.nii.gz", "sub-01/atlas.nii.gz")
    for run in (1, 2):
        _bold(rng, f"run-{run}", ["face", "house", "chair"])
        stem = f"bids/derivatives/fmriprep/sub-01/func/sub-01_task-objects_run-{run}"
        _bold(rng, f"{stem}_space-T1w", [*IMAGES, "button"], "stim_file", "desc-preproc_bold")
        confounds = dict(zip(["trans_x", "rot_x", "a_comp_cor_00"], rng.normal(size=(3, 70)), strict=True))
        _table(f"{stem}_desc-confounds_timeseries.tsv", **confounds)
    with h5py.File("TYPED_FITHRF_GLMDENOISE_RR.hdf5", "w") as file:
        file["betasmd"] = rng.normal(size=(*GRID, 24))
    _table("trials.csv", stimulus=IMAGES * 2, run=np.repeat([1, 2], 12))
    return {"STUDY": _comparison(rng)}


def inspection(rng, fixture):
    _shapes(rng, "photographs", "scenes", "images", count=5)
    _checkpoint("inpainter.safetensors", bl.networks.inpainter(width=4, size=32))
    _checkpoint("classifier.safetensors", bl.networks.resnet(4, classes=2, width=8), ["cat", "bear"])
    _table("trials.csv", image=["shape_1", "shape_2"], category=["cat", "bear"], background="low", mask="no")


def masking(rng, fixture):
    study = _simulated(fixture("masking_study")[0], "sub-0[56]*", "*seed1*")
    for name in ("stimuli/a.png", "models/a.pth", "eeg/1-epo.fif", "logs/1.txt", "behavioral_40/ppnDEF1.txt"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).touch()  # In place of the authors' data.
    return {"STUDY": study | {"headline": {"untrained": False}}}


def masking_statistics(rng, fixture):
    sizes = {"participants": 4, "objects": 4, "depths": (4, 6), "seeds": 1, "times": TIMES}
    others = bl.simulate_epochs(**sizes, seed=1).networks
    untrained = [bl.LayerScores(one.layers, one.family, one.depth) for one in others]
    return {"experiment": bl.simulate_epochs(**sizes).experiment(), "untrained_layer_scores": untrained}


def networks(rng, fixture):
    _comparison(rng)
    _shapes(rng, "coco", count=102)
    mine = untrained_network("mine", (4, 4), 0)
    return {"my_module": mine.module, "my_transform": mine.preprocess}


def occlusion(rng, fixture):
    study = _simulated(fixture("occlusion_files"), "sub-0[34]")
    for areas in Path().glob("sub-*/areas.nii.gz"):
        image = nibabel.load(areas)
        labels = np.asarray(image.dataobj)
        for name, values in {
            "V1_occluded": labels == 1,
            "V1_visible": labels == 2,
            "regions": labels,
        }.items():
            save(areas.with_name(f"{name}.nii.gz"), values, affine=image.affine)
    del study["regions"]
    return {"STUDY": study | {"headline": {"controls": False}}}


def occlusion_statistics(rng, fixture):
    inpainter = bl.networks.inpainter(width=4, size=32)
    taps = {"inpainter": list(inpainter.groups), "vgg16": LAYERS, "pixels": ["pixels"]}
    return {
        "betas": list(rng.normal(size=(4, 12, 10))),
        "residuals": list(rng.normal(size=(4, 30, 10))),
        "dof": 25,
        "scenes": IMAGES,
        "features": {
            "layer1": xr.DataArray(rng.normal(size=(12, 9)), {"image": IMAGES}, ("image", "component"))
        },
        "inpainter": inpainter,
        "layers": LAYERS,
        "models": {"V1": {name: _rdms(rng, layer=layers) for name, layers in taps.items()}},
        "brain": {"V1": _rdms(rng, subject=SUBJECTS)},
    }


def rdms(rng, fixture):
    return rdms_alone(rng) | {
        "values": rng.uniform(size=(2, 5, 66)),
        "conditions": IMAGES,
        "times": TIMES,
        "patterns": rng.normal(size=(48, 10)),
        "labels": IMAGES * 4,
        "runs": np.repeat([1, 2], 24),
        "stimuli": pd.DataFrame({"image": IMAGES, "category": list("ab") * 6, "size": rng.uniform(size=12)}),
    }


def retinotopy(rng, fixture):
    given = occlusion(rng, fixture)
    shutil.move("scenes", "shown")
    given["STUDY"]["images"] = "shown"
    _shapes(rng, "scenes", count=2)
    _masks("occipital.nii.gz")
    for task in ("wedge", "ring"):
        _volumes(f"{task}.nii.gz", 100 + rng.normal(size=(164, VOXELS)))
    frames = np.load("apertures/wedge.npy")
    return given | {"mine": [(rng.normal(size=(len(frames), 3)), frames)]}


def running(rng, fixture):
    _rdms(rng, subject=SUBJECTS).save("brain.nc")
    Path("study.toml").write_text('[execution]\ncache = "cache"\n')
    return {"STUDY": _comparison(rng) | {"brain": "brain.nc"}}


def searchlight(rng, fixture):
    _masks("brain.nii.gz", "sub-01/brain.nii.gz")
    for name in ("betas.nii.gz", "sub-01/betas.nii.gz"):
        _volumes(name, rng.normal(size=(12, VOXELS)))
    _table("sub-01/trials.tsv", stimulus=IMAGES, block=1)
    for run in (1, 2):
        _bold(rng, f"run-{run}", IMAGES)
    return {
        "STUDY": _comparison(rng),
        "labels": IMAGES,
        "models": _rdms(rng, layer=LAYERS),
        "bold_files": ["run-1_bold.nii.gz", "run-2_bold.nii.gz"],
        "event_files": ["run-1_events.tsv", "run-2_events.tsv"],
        "participants_maps": [nibabel.Nifti1Image(one, np.eye(4)) for one in rng.normal(size=(5, *GRID))],
    }


def stimuli(rng, fixture):
    outline = Image.new("L", (64, 64))
    outline.paste(255, (16, 20, 48, 44))
    mine = []
    for kind, number in product(("cat", "bird"), (1, 2)):
        photo = Image.fromarray(rng.integers(256, size=(64, 64, 3), dtype=np.uint8))
        cutout = Image.merge("RGBA", [*photo.split(), outline])
        for folder, picture in {"photos": photo, "outlines": outline, "cutouts": cutout}.items():
            Path(folder, kind).mkdir(parents=True, exist_ok=True)
            picture.save(f"{folder}/{kind}/{number}.png")
        mine.append((photo, outline, f"{kind}_{number}", kind))
    photo.save("scene.png")
    _shapes(rng, "scenes", count=4)
    return {"mine": mine}


def studies(rng, fixture):
    _shapes(rng, "images")
    _rdms(rng, subject=SUBJECTS).save("brain.mat")


def tables(rng, fixture):
    columns = {"Image": ["007", "NA"], "Category": ["a", "b"], "RT": [0.4, None]}
    pd.DataFrame(columns).to_excel("stimuli.xlsx", index=False)
    Path("sub-01.txt").write_text("cat\t1\t0.4\ndog\t2\t0.5\n")


inference = time_courses = rdms_alone
