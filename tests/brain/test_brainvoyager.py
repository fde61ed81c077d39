import struct

import nibabel
import numpy as np
import pytest

import brainlike as bl
from brainlike.brain.fmri.brainvoyager import read_prt
from brainlike.brain.volumes import masked, read_mask, read_volumes

# An L of anatomical voxels (X, Y, Z), which no swap or flip of the axes maps onto itself.
REGION = [(60, 55, 63), (61, 56, 65), (63, 55, 63), (66, 55, 63), (66, 58, 63), (66, 58, 72)]


def write_voi(path, points, space="BV", offset=0):
    header = {"FileVersion": 4, "ReferenceSpace": space}
    header |= {f"OriginalVMRResolution{axis}": 1 for axis in "XYZ"}
    header |= {f"OriginalVMROffset{axis}": offset for axis in "XYZ"}
    header |= {"OriginalVMRFramingCubeDim": 256, "LeftRightConvention": 1}
    header |= {"SubjectVOINamingConvention": "<VOI>_<SUBJ>", "NrOfVOIs": 1}
    header |= {"NameOfVOI": "V1", "ColorOfVOI": "255 0 0", "NrOfVoxels": len(points)}
    lines = [f"{key}: {value}" for key, value in header.items()] + [" ".join(map(str, one)) for one in points]
    path.write_text("\r\n".join(lines))
    return path


@pytest.fixture
def vtc(tmp_path):
    """3 mm voxels in Talairach space. Each holds 40,000 + its X, Y and Z as three digits, plus the time."""
    z, y, x, time = np.indices((6, 4, 5, 8))
    values = (40_000 + 1000 * x + 100 * y + 10 * z + time).astype("<u2")
    header = struct.pack("<hx11h2Bf", 3, 0, 0, 1, 8, 3, 57, 72, 52, 64, 59, 77, 1, 3, 1500)
    (tmp_path / "run.vtc").write_bytes(header + values.tobytes())
    return tmp_path / "run.vtc"


@pytest.mark.parametrize("space", ["BV", "TAL"])
def test_an_asymmetric_region_picks_its_own_voxels(vtc, space):
    talairach = [(128 - z, 128 - x, 128 - y) for x, y, z in REGION]
    voi = write_voi(vtc.with_name("a.voi"), REGION if space == "BV" else talairach, space)
    scans = bl.read_scans(vtc, mask=voi, label="V1", scale=False)
    (run,) = scans.runs
    assert sorted(run.values[0] - 40_000) == [1110, 1120, 2110, 3110, 3210, 3240]
    assert run.tr == 1.5
    centres = nibabel.affines.apply_affine(scans.mask.affine, np.argwhere(scans.mask.inside))
    assert np.abs(centres[:, None] - talairach).max(2).min(1).max() <= 1
    assert nibabel.aff2axcodes(scans.mask.affine) == ("R", "A", "S")


def test_a_region_that_cannot_be_placed_is_refused(vtc):
    for options, label, message in [
        ({"space": "MNI"}, None, "in MNI space, and the VTC is not"),
        ({"offset": 4}, None, "has an offset"),
        ({"space": "NATIVE"}, None, "save it in BV coordinates"),
        ({"space": "TAL"}, None, "no voxel inside"),
        ({}, "V2", "has 0 regions 'V2'"),
    ]:
        points = REGION if options.get("space") != "TAL" else [(-5, -80, 0)]
        with pytest.raises(bl.InputError, match=message):
            bl.read_scans(vtc, mask=write_voi(vtc.with_name("a.voi"), points, **options), label=label)
    vtc.write_bytes(vtc.read_bytes()[:-2])
    with pytest.raises(bl.InputError, match="run.vtc: cannot be read as a VTC"):
        bl.read_scans(vtc)


def test_the_real_vtc_is_read_through_its_regions(data):
    import gzip

    folder = data / "brainvoyager"
    image = read_volumes(folder / "sub-test03.vtc.gz")
    stored = np.frombuffer(gzip.decompress((folder / "sub-test03.vtc.gz").read_bytes())[31:], "<f4")
    stored = stored.reshape(134, 32, 178, 3)
    for name, (z, x) in {"test voi 1": np.s_[23:26, 84:94], "test_voi_3": np.s_[115:118, 124:127]}.items():
        values = masked(image, read_mask(folder / "sub-test03.voi", name, image))
        np.testing.assert_array_equal(np.sort(values), np.sort(stored[z, 7:10, x].reshape(-1, 3).T))
        assert values.any()


def test_the_real_protocols_are_read(data):
    def first(name, condition):
        events = read_prt(data / "brainvoyager" / f"sub-test05{name}.prt", 2.0)
        return events[events["trial_type"] == condition].iloc[0].tolist()[:2]

    assert first("", "fixation") == [0, 16]
    assert first("", "faces") == [16, 48]
    assert first("_v3_vols", "Houses_RVF") == [38, 16]
    assert first("_v2_msec", "condition1") == pytest.approx([40.016, 1.984])
