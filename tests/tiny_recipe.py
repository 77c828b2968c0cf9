"""The recipe's stages, and settings for a tiny synthetic corpus."""

from frontend.recipe.runner import run_stage

TINY = {
    "synthetic_speakers": 6,
    "synthetic_sentences": 6,
    "array": "respeaker-usb",
    "rt60": [0.5, 0.5],
    "distances": [2],
    "thetas": [0, 180],
    "fit_utterances": 8,
    "test_utterances": 4,
    "hmm_iterations": 8,
    "hmm_components": 2,
    "search_seconds": 10,
    "dnn_width": 64,
    "dnn_states": 120,
    "dnn_epochs": 12,
    "beam": 12,
}


def run_stages(experiment, stages):
    for number in stages:
        run_stage(experiment, number)
