import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import brainlike as bl
from brainlike.core.errors import InputError

rsatoolbox = pytest.importorskip("rsatoolbox")


@pytest.fixture(params=["file", "memory"])
def ours(request, tmp_path):
    def convert(theirs, **options):
        if request.param == "memory":
            return bl.RDMs.from_rsatoolbox(theirs, **options)
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.hdf5"
        for descriptors in theirs.rdm_descriptors, theirs.pattern_descriptors:
            for name, labels in descriptors.items():
                if not str(labels).isascii():  # rsatoolbox cannot save these as a list.
                    descriptors[name] = np.array(labels, dtype=object)
        theirs.save(str(path), file_type="hdf5")
        return bl.read_rdms(path, **options)

    return convert


def toolbox(values, patterns=None, **per_rdm):
    return rsatoolbox.rdm.RDMs(values, "crossnobis", {}, per_rdm, patterns or {"conds": list("abc")})


@pytest.mark.parametrize("conditions", [["b", "007", "NA"], ["é", "顔", "a"]])
def test_rsatoolbox_takes_ours(tmp_path, make_rdms, conditions):
    condensed, square = make_rdms(3, 2, 2)
    rdms = bl.RDMs(condensed, conditions, {"subject": ["Zoë", "Al"], "time": [0, 0.1]}, metric="sqeuclidean")
    rdms.save(tmp_path / "x.h5")
    for theirs in rsatoolbox.rdm.load_rdm(str(tmp_path / "x.h5")), rdms.to_rsatoolbox():
        assert list(theirs.pattern_descriptors["conds"]) == conditions
        assert theirs.dissimilarity_measure == "squared euclidean"
        one = theirs.subset("subject", "Zoë").subset("time", 0.1)
        assert_array_equal(one.get_matrices(), [square[0, 1]])
        theirs.sort_by(conds="alpha")
        back = bl.RDMs.from_rsatoolbox(theirs, conditions=conditions)
        assert (back.sizes, back.metric) == (rdms.sizes, "sqeuclidean")
        assert_array_equal(back.values, condensed)


def test_many_labels_that_are_not_ascii(tmp_path):
    subjects = [f"é{number}" for number in range(5000)]
    bl.RDMs(np.ones((5000, 1)), ["a", "b"], {"subject": subjects}).save(tmp_path / "x.h5")
    assert list(rsatoolbox.rdm.load_rdm(str(tmp_path / "x.h5")).rdm_descriptors["subject"]) == subjects


def test_descriptors_become_axes(ours, make_rdms):
    values = make_rdms(3, 4)[0]
    patterns = {"category": ["x", "x", "y"], "stimulus": ["é.png", "顔.png", "a.png"]}
    rdms = ours(
        toolbox(values, patterns, age=[20, 30, 30, 20], sess=[1, 2, 1, 2], subj=["Zoë", "Al", "Al", "Zoë"])
    )
    assert (rdms.conditions, rdms.metric) == (("é", "顔", "a"), "crossnobis")
    assert {dim: own.tolist() for dim, own in rdms.coords.items()} == {
        "subject": ["Zoë", "Al"],
        "session": [1, 2],
    }
    assert_array_equal(rdms.values, values[[[0, 3], [2, 1]]])


def test_a_movie_that_rsatoolbox_computed(ours, rng):
    patterns, times = rng.normal(size=(3, 5, 4)), np.arange(4) / 10
    data = rsatoolbox.data.TemporalDataset(
        patterns, obs_descriptors={"conds": list("cab")}, time_descriptors={"time": times}
    )
    rdms = ours(
        rsatoolbox.rdm.calc_rdm_movie(data, "correlation", descriptor="conds"), conditions=list("abc")
    )
    assert_array_equal(rdms.coords["time"], times)
    assert_allclose(rdms.values, bl.compute_rdms(patterns, list("cab")).values, atol=1e-12)


def test_gaps_and_doubts(ours, make_rdms):
    values = make_rdms(3, 3)[0]
    rdms = ours(toolbox(values, subject=[1, 1, 2], session=[1, 2, 2]))
    assert_array_equal(rdms.values, [values[:2], [[np.nan] * 3, values[2]]])
    assert "lacks 1 RDMs" in rdms.notes[0]
    assert ours(rsatoolbox.rdm.RDMs(values), conditions=list("xyz")).sizes == {"subject": 3}
    for theirs, cause in [
        (toolbox(values, subject=[1, 1, 2]), "same 'subject'"),
        (toolbox(values, subject=[1, 1, 1]), "same 'subject'"),
        (toolbox(values, subject=[1, 1, 2], roi=["V1", "IT", "V1"]), "do not fill"),
        (toolbox(values, {"index": [2, 0, 1]}), "reordered"),
        (toolbox(values, {"p": list("abc"), "q": list("cba")}), "different orders"),
    ]:
        with pytest.raises(InputError, match=cause):
            ours(theirs, conditions=list("abc"))


def test_its_data_frame_as_a_table(tmp_path, make_rdms):
    values = make_rdms(3, 2)[0]
    toolbox(values, subj=["01", "02"]).to_df().to_csv(tmp_path / "x.csv")
    rdms = bl.read_rdms(tmp_path / "x.csv")
    assert (rdms.conditions, rdms.coords["subject"].tolist()) == (tuple("abc"), ["01", "02"])
    assert_array_equal(rdms.values, values)


def test_other_hdf5_files(tmp_path, make_rdms, refused):
    condensed, square = make_rdms(4, 2)
    rsatoolbox.data.Dataset(square[0]).save(str(tmp_path / "data.h5"))
    refused(tmp_path / "data.h5", "not of RDMs")
    with h5py.File(tmp_path / "plain.h5", "w") as file:
        file["brain/IT"], file["conditions"] = square, list("éabc")
    rdms = bl.read_rdms(tmp_path / "plain.h5", key="brain.IT")
    assert rdms.conditions == tuple("éabc")
    assert_array_equal(rdms.values, condensed)


def test_meadows_as_rsatoolbox_reads_it(data):
    from rsatoolbox.io.meadows import load_rdms

    path = next(data.glob("rdm-formats/Meadows*.mat"))
    theirs = bl.RDMs.from_rsatoolbox(load_rdms(str(path)))
    assert_array_equal(bl.read_rdms(path, conditions=theirs.conditions).values, theirs.values[0])
