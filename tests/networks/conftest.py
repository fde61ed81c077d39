import pytest
import torch
from networks.plain import draw, small_net


@pytest.fixture(autouse=True)
def seeded_torch():
    """Also one thread, since small tensors are slower on more."""
    threads = torch.get_num_threads()
    torch.manual_seed(0)
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture
def paths(tmp_path):
    return draw(tmp_path / "stimuli", 11)


@pytest.fixture
def net(seeded_torch):
    return small_net()
