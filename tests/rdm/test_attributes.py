import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import rankdata

import brainlike as bl
from brainlike.rdm.attributes import attribute_rdms

TABLE = pd.DataFrame(
    {
        "image": ["im10", "im2", "im1"],
        "kind": ["cat", "bird", "cat"],
        "animate": [True, True, False],
        "code": np.uint8([1, 5, 3]),
        "size": [4.0, np.nan, 1.5],
        "colour": pd.Categorical([None, 1, 7]),
        "count": pd.array([2, 9, None], "Int64"),
    }
)


def test_categories_numbers_and_missing_values():
    found, nan = attribute_rdms(TABLE, "image"), np.nan
    assert found.conditions == ("im1", "im2", "im10")
    assert found.coords["model"].tolist() == list(TABLE.columns[1:])
    expected = [[1, 0, 1], [1, 1, 0], [2, 2, 4], [nan, 2.5, nan], [1, nan, nan], [nan, nan, 7]]
    np.testing.assert_array_equal(found.values, expected)


def test_numeric_codes_can_be_categories_and_the_index_can_hold_the_labels():
    found = attribute_rdms(TABLE.set_index("image"), "image", ["code", "size"], categories="code")
    np.testing.assert_array_equal(found.values, [[1, 1, 1], [np.nan, 2.5, np.nan]])
    assert found.notes[0] == "'code' is read as 3 categories: same or different."


@pytest.mark.parametrize(
    ("divisor", "offset", "dtype"),
    [(10, 0, "float64"), (10, 1000, "float64"), (3e15, 0, "float64"), (10, 5, "float32"), (10, 0, "Float32")],
)
def test_ties_survive(rng, divisor, offset, dtype):
    steps = rng.integers(0, 30, 60)
    table = pd.DataFrame({"condition": range(60), "level": pd.array(offset + steps / divisor, dtype)})
    (found,), exact = attribute_rdms(table).values, pdist(steps[:, None])
    np.testing.assert_array_equal(rankdata(found), rankdata(exact))
    np.testing.assert_allclose(found, exact / divisor, rtol=1e-10)


def test_small_real_differences_survive_beside_large_values():
    table = pd.DataFrame({"condition": range(5), "level": [1e-20, 2e-20, 4e-20, 1, 1]})
    np.testing.assert_allclose(attribute_rdms(table).values[0], pdist(table[["level"]]))


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (TABLE, {"condition": "images"}, "Did you mean 'image'"),
        (TABLE, {"condition": "image", "categories": ["cod"]}, "Did you mean 'code'"),
        (TABLE, {"condition": "kind"}, "these repeat: 'cat'"),
        (TABLE.assign(size=np.inf), {"condition": "image"}, "infinity"),
        (TABLE[["image"]], {"condition": "image"}, "no attributes"),
        (TABLE[:1], {"condition": "image"}, "at least 2 conditions"),
        (TABLE[:0], {"condition": "image"}, "at least 2 conditions"),
        (TABLE.values, {}, "DataFrame"),
    ],
)
def test_refusals(table, options, message):
    with pytest.raises(bl.InputError, match=message):
        attribute_rdms(table, **options)
