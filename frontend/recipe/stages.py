"""The stages of a corpus recipe. This imports nothing slow, as `--help` lists them."""

from dataclasses import dataclass
from pathlib import Path

CONF = Path(__file__).parent / "conf"
"""A folder for each recipe, with its `default.yaml` and any further settings."""


@dataclass(frozen=True)
class Stage:
    """Its outputs depend on the `settings` named here and on all of those of earlier stages."""

    folder: str
    title: str
    settings: str = ""


STAGES = {
    1: Stage(
        "corpus",
        "prepare the corpus",
        "format corpus language encoding jnas_ librispeech_ synthetic_",
    ),
    2: Stage(
        "rooms",
        "simulate rooms",
        "array rt60 snr smallest_room largest_room distances thetas test_thetas directivity "
        "one_microphone_share train_utterances fit_utterances evaluate test_utterances seed "
        "lexicon",
    ),
    3: Stage("beams", "locate and beamform", "localizer"),
    4: Stage("hmm", "train the HMM and align", "hmm_"),
    5: Stage("model", "fit the model", "response blind search_seconds kaldi_"),
    6: Stage(
        "enhanced",
        "dereverberate and extract features",
        "rows estimator external train_at_all_thetas trains_recognizer",
    ),
    7: Stage("recognizers", "train the recognisers", "recognizer dnn_"),
    8: Stage("decoded", "decode", "detail_thetas arpa lm_ vocabulary acoustic_scale beam"),
    9: Stage("results", "score and report", "compare_with report_"),
}
