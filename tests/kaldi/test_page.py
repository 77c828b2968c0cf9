from examples import ROOT, run_examples


def test_the_examples_on_the_kaldi_page_run(tmp_path, distant):
    assert run_examples(ROOT / "docs/kaldi.md", tmp_path, distant)
