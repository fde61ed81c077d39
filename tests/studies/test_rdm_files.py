import pandas as pd

import brainlike as bl


def test_a_glob_of_tables_scores_as_one_file_does(lab, rng):
    brain = bl.RDMs(lab.squares(3), lab.conditions, {"subject": ["01", "02", "03"]})
    brain.save("group.h5")
    for subject in brain.coords["subject"]:
        brain.sel(subject=subject, condition=rng.permutation(brain.conditions)).save(f"sub-{subject}.csv")
    scores = []
    for name in "group.h5", "sub-*.csv":
        assert lab.compare(brain=[name])[0] == 0
        scores.append(pd.read_csv(lab.out / "scores.csv", dtype={"subject": str}).drop(columns="region"))
    pd.testing.assert_frame_equal(*scores)
    assert set(scores[1]["subject"]) == {"01", "02", "03"}
