"""The complexity of one image, beside the same steps with SciPy's separable filters."""

import sys
from dataclasses import astuple
from pathlib import Path

import numpy as np
from scipy import ndimage
from timing import Row, best_of

from brainlike.stimuli.complexity import image_complexity

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import reference_complexity


def rows():
    noise = np.random.default_rng(0).normal(size=(512, 512))
    image = np.clip(128 + 300 * ndimage.gaussian_filter(noise, 2), 0, 255).astype(np.uint8)
    ours_s, ours = best_of(lambda: image_complexity(image))
    theirs_s, theirs = best_of(lambda: reference_complexity.complexity(image / image.max()), 3)
    np.testing.assert_allclose(astuple(ours), theirs, rtol=1e-8)
    yield Row("Complexity of a 512 px image", "the same steps with `scipy.ndimage`", ours_s, theirs_s)


if __name__ == "__main__":
    print(Row.HEADER)
    for result in rows():
        print(result)
