from manual.examples import run_page


def test_examples_run(masking_study, request):
    run_page("masking", request)
