import pytest
from manual.examples import run_page


@pytest.mark.parametrize("page", ["occlusion", "retinotopy"])
def test_examples_run(page, occlusion_files, request):
    run_page(page, request)
