import gc
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
gc.set_threshold(100_000)  # The libraries make a million lasting objects, not worth searching for garbage.

_STUDY_OF_FIXTURE = {"masking_study": "masking", "occlusion_files": "occlusion"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep a file's tests on one worker, and all of one study's too, so that each fixture is built once."""
    groups = {item.path: item.path.stem for item in items}
    for fixture, study in _STUDY_OF_FIXTURE.items():
        groups |= {item.path: study for item in items if fixture in item.fixturenames}
    for item in items:
        item.add_marker(pytest.mark.xdist_group(groups[item.path]))
    gc.freeze()


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings, which are not ours to ship."""
    folder = os.environ.get("BRAINLIKE_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("BRAINLIKE_TEST_DATA does not name the folder of real data")
    return Path(folder)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(autouse=True, scope="session")
def _cache_outside_the_users(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        folder = tmp_path_factory.mktemp("steps")
        patch.setattr("brainlike.studies.engine.store.default_folder", lambda: folder)
        yield


@pytest.fixture(scope="session")
def masking_study(tmp_path_factory, _cache_outside_the_users):
    """The one run from raw files: a tiny simulated experiment's folder, and its results. Change neither."""
    import brainlike as bl
    from brainlike.simulate.masking.files import simulate_masking

    study = simulate_masking(tmp_path_factory.mktemp("masking"), size="tiny")
    return study.parent, bl.run(study, out=tmp_path_factory.mktemp("masking-results"))


@pytest.fixture(scope="session")
def occlusion_files(tmp_path_factory):
    """The folder of a tiny simulated occlusion experiment. Do not change it."""
    from brainlike.simulate.occlusion.files import simulate_occlusion

    # At this size, the default layers' RDMs correlate at 0.99 with their neighbours'.
    layers = {"occluded": "encoder_3", "visible": "decoder_3"}
    return simulate_occlusion(tmp_path_factory.mktemp("occlusion"), size="tiny", **layers).parent


@pytest.fixture(scope="session")
def occlusion_study(occlusion_files, tmp_path_factory, _cache_outside_the_users):
    """The one run from raw BOLD: that folder, and its results. Change neither."""
    import brainlike as bl

    out = tmp_path_factory.mktemp("occlusion-results")
    return occlusion_files, bl.run(occlusion_files / "study.toml", out=out)
